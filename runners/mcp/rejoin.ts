// A task of 2025-11-25 belongs to its session. The runner gives up a session as soon as a check
// fails, but after a short outage the service still has it, and the task can be reached only there.
// The same holds once a user's token has been renewed.
import {
  Client,
  StreamableHTTPClientTransport,
  type Transport,
} from '@modelcontextprotocol/client';
import { MCP_NAME } from '../../contracts/manifest/mcp.js';
import { VERSION } from '../../platform/package.js';
import type { Service } from './file/address.js';
import { streamableTransport } from './transports/http.js';
import type { Pause } from './transports/pause.js';

const transportsBack = new WeakMap<Client, (headers?: Service['headers']) => Transport>();

/** Remembers the way back into a client's session, if the service has given it one. */
export function noteSession(client: Client, service: Service, pause: Pause): void {
  if (!(client.transport instanceof StreamableHTTPClientTransport)) return;

  const { sessionId, protocolVersion } = client.transport;
  if (!sessionId) return;

  transportsBack.set(client, (headers = service.headers) =>
    streamableTransport({ ...service, headers }, pause, { sessionId, protocolVersion }),
  );
}

/**
 * A new client in another's session, with other headers if they are given. It sends no handshake.
 * The caller closes it.
 */
export async function rejoin(
  first: Client,
  headers?: Service['headers'],
): Promise<Client | undefined> {
  const transport = transportsBack.get(first)?.(headers);
  if (!transport) return undefined;

  const client = new Client({ name: MCP_NAME, version: VERSION }, { logger: {} });
  await client.connect(transport);
  return client;
}
