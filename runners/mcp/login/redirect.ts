import { on, once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { randomHex } from '../../../util/ids.js';

const WAIT_MINUTES = 10;

/** Listens on loopback for the browser that a provider sends back. */
export async function listenForRedirect(port: number) {
  const server = createServer();
  await once(server.listen(port, '127.0.0.1'), 'listening');

  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/callback`;
  const state = randomHex();

  /** The parameters of the first request that has our `state`. Any page can send one without it. */
  async function answer(): Promise<URLSearchParams> {
    const timer = setTimeout(() => server.close().closeAllConnections(), WAIT_MINUTES * 60_000);
    const requests = on(server, 'request', { close: ['close'] });

    for await (const [request, response] of requests as AsyncIterable<
      [IncomingMessage, ServerResponse]
    >) {
      const parameters = URL.parse(request.url ?? '', url)?.searchParams;
      const isOurs = parameters?.get('state') === state;

      response.writeHead(isOurs ? 200 : 404, { 'content-type': 'text/plain', connection: 'close' });
      response.end(isOurs ? 'Go back to the terminal. You can close this page.\n' : '');
      if (!isOurs) continue;

      clearTimeout(timer);
      return parameters;
    }
    throw new Error(`nobody signed in within ${WAIT_MINUTES} minutes`);
  }

  return { url, state, answer, close: () => void server.close() };
}
