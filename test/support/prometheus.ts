import type { Json } from './wire.js';

/** Prometheus's HTTP API. An answer that is not a success throws. */
export function prometheusAt(address: string) {
  async function get(path: string, parameters = {}): Promise<Json> {
    const url = `http://${address}/api/v1/${path}?${new URLSearchParams(parameters)}`;
    const answer: Json = await (await fetch(url)).json();

    if (answer.status !== 'success') throw new Error(answer.error);
    return answer.data;
  }

  /** Each series' labels, and its `value`. */
  async function query(query: string): Promise<Json[]> {
    const { result } = await get('query', { query });
    return result.map(({ metric, value }) => ({ ...metric, value: Number(value[1]) }));
  }

  return { get, query };
}

/** So that tests need not wait for a quarter of a minute at a time. */
export const QUICKLY = { scrape_interval: '1s', evaluation_interval: '1s' };
