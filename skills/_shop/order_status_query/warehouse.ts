import { DomUtils, parseDocument } from 'htmlparser2';

/** Undefined if there is no such order. It rejects if the warehouse cannot say. */
export type Warehouse = (
  orderId: string,
  signal: AbortSignal,
) => Promise<{ state: string; tracking_number: string } | undefined>;

const [FOUND, NOT_FOUND] = ['0', '404'];

export const warehouseAt =
  (base: URL): Warehouse =>
  async (orderId, signal) => {
    const response = await fetch(new URL('query', base), {
      method: 'POST',
      headers: { 'content-type': 'text/xml' },
      // The schema lets only digits through, so there is nothing to escape.
      body: `<Query><OrderNo>${orderId}</OrderNo></Query>`,
      signal,
    });

    const xml = parseDocument(await response.text(), { xmlMode: true });
    const field = (name: string) =>
      DomUtils.textContent(DomUtils.getElementsByTagName(name, xml, true, 1)).trim();

    const code = field('Code');
    if (code === NOT_FOUND) return undefined;
    if (code !== FOUND) throw new Error(`HTTP ${response.status}, with the code "${code}"`);

    return { state: field('State').toLowerCase(), tracking_number: field('TrackingNo') };
  };
