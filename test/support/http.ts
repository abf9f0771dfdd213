import { once } from 'node:events';
import {
  createServer,
  type IncomingHttpHeaders,
  type OutgoingHttpHeaders,
  type Server,
  type ServerResponse,
} from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { afterAll } from 'vitest';
import type { Json } from './wire.js';

export interface Received {
  method: string;
  url: string;
  headers: IncomingHttpHeaders;
  body: Json;
  /** Aborts when the response has ended or the client has gone. */
  signal: AbortSignal;
  response: ServerResponse;
}

/** Text and bytes go as they are, any other body as JSON. */
export interface Reply {
  status?: number;
  headers?: OutgoingHttpHeaders;
  body?: unknown;
}

const servers: Server[] = [];
afterAll(() => {
  for (const server of servers) server.close().closeAllConnections();
});

/** A JSON service on loopback. A handler that returns nothing has the response to itself. */
export async function startService(
  handle: (request: Received) => Reply | undefined | Promise<Reply | undefined>,
  port = 0,
) {
  const requests: Received[] = [];

  const server = createServer(async (request, response) => {
    const gone = new AbortController();
    response.on('close', () => gone.abort());

    const { method = '', url = '', headers } = request;
    const body = await json(request);
    const received = { method, url, headers, body, signal: gone.signal, response };
    requests.push(received);

    const reply = await handle(received);
    if (!reply) return;

    const isRaw = typeof reply.body === 'string' || reply.body instanceof Uint8Array;
    response.writeHead(reply.status ?? 200, reply.headers);
    response.end(isRaw ? reply.body : JSON.stringify(reply.body));
  });

  servers.push(server);
  await once(server.listen(port, '127.0.0.1'), 'listening');

  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { host, url: `http://${host}`, requests };
}
