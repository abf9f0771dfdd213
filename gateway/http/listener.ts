import { once } from 'node:events';
import { createServer, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { failure, messageOf, SetupError } from '../../contracts/errors.js';
import { hostnameOf } from '../../platform/http-guard.js';
import { waitAtMost } from '../../util/wait-at-most.js';
import { respond } from './respond.js';

/** Longer than a load balancer keeps an idle connection, so that it never sends on one being closed. */
const KEEP_ALIVE_MS = 75_000;
/** A token that lists many groups is too long for Node's usual 16 KiB. */
const MAX_HEADER_BYTES = 64 * 1024;
/** How long a stop waits for clients to finish their last requests, and again to read the answers. */
const SLOW_CLIENTS_MS = 5000;

type Fetch = Parameters<typeof getRequestListener>[0];

const isStopping = () => failure('OVERLOADED', 'This gateway is stopping.');

async function bind(server: Server, host: string, [port, ...others]: number[]): Promise<void> {
  try {
    await once(server.listen(port, host), 'listening');
  } catch (error) {
    if (others.length > 0) return bind(server, host, others);
    throw new SetupError(`Cannot serve HTTP (${messageOf(error)}). Choose another port.`);
  }
}

/** Listens on the first of `ports` that is free. 0 means any port. */
export async function listen(host: string, ports: number[]) {
  const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS, maxHeaderSize: MAX_HEADER_BYTES });
  const handlers = new Set<Promise<unknown>>();
  const responses = new Set<ServerResponse>();

  await bind(server, host, ports);

  return {
    url: `http://${hostnameOf(host)}:${(server.address() as AddressInfo).port}`,

    serve(fetch: Fetch): void {
      const tracked: Fetch = (request, env) => {
        if (!server.listening) return respond(isStopping(), { headers: { connection: 'close' } });

        const handler = Promise.resolve(fetch(request, env));
        handlers.add(handler);
        return handler.finally(() => handlers.delete(handler));
      };

      server.on('request', (_request, response) => {
        responses.add(response);
        response.once('close', () => responses.delete(response));
      });
      // Under `dev`, skills run in this process and must keep the real Request and Response.
      server.on('request', getRequestListener(tracked, { overrideGlobalObjects: false }));
    },

    /** Takes no more requests, and answers those that it has. `endStreams` ends the responses that never would. */
    async close(endStreams: () => Promise<void>): Promise<void> {
      server.close();

      // A closed server no longer applies Node's own time limit for a request.
      const cutUploads = setTimeout(() => {
        for (const response of responses) if (!response.req.complete) response.destroy();
      }, SLOW_CLIENTS_MS);

      await Promise.allSettled(handlers);
      clearTimeout(cutUploads);
      await endStreams();

      const sent = Promise.allSettled([...responses].map((it) => once(it, 'close')));
      await waitAtMost(sent, SLOW_CLIENTS_MS);
      server.closeAllConnections();
    },
  };
}
