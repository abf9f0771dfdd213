import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';

/** Text goes as XML, and anything else as JSON. */
export type Reply = [status: number, body: string | object];

/** By method and path, such as `POST /labels`. */
export type Routes = Record<string, (body: string, query: URLSearchParams) => Reply>;

const FAULTS = ['error', 'garbage', 'hang_up'] as const;

interface Switches {
  delay_ms?: number;
  fault?: (typeof FAULTS)[number];
}

export const refusal = (status: number, code: string, message: string): Reply => [
  status,
  { error: { code, message } },
];

/** A stand-in for a real service, on loopback. `PUT /switches` makes it slow or faulty. */
export async function startSample(routes: Routes, port: number) {
  let switches: Switches = {};

  function setSwitches(body: string): Reply {
    const { delay_ms = 0, fault }: Switches = JSON.parse(body);

    if (!Number.isInteger(delay_ms) || (fault && !FAULTS.includes(fault))) {
      throw new Error(`Give a whole delay_ms, or a fault: ${FAULTS.join(', ')}.`);
    }
    switches = { delay_ms, fault };
    return [200, switches];
  }

  async function answer(request: IncomingMessage): Promise<Reply | undefined> {
    const { pathname, searchParams } = new URL(request.url ?? '/', 'http://sample');
    const [name, body] = [`${request.method} ${pathname}`, await text(request)];
    if (name === 'PUT /switches') return setSwitches(body);

    const { delay_ms = 0, fault } = switches;
    await delay(delay_ms, undefined, { ref: false });

    if (fault === 'hang_up') return undefined;
    if (fault === 'error') return refusal(503, 'DOWN', 'The sample server is switched to fail.');
    if (fault === 'garbage') return [200, '<html><h1>Down for maintenance'];
    return routes[name]?.(body, searchParams) ?? refusal(404, 'NO_ROUTE', `There is no ${name}.`);
  }

  const server = createServer(async (request, response) => {
    const reply = await answer(request).catch((error) => refusal(400, 'INVALID', error.message));
    if (!reply) return void response.destroy();

    const [status, body] = reply;
    const isXml = typeof body === 'string';

    response.writeHead(status, { 'content-type': isXml ? 'text/xml' : 'application/json' });
    response.end(isXml ? body : JSON.stringify(body));
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: () => server.close().closeAllConnections(),
  };
}
