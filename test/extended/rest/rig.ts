import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { startRunner } from 'skillmesh';
import { tempFolder } from '../../support/folders.js';
import type { Reply } from '../../support/http.js';
import { startMesh } from '../../support/mesh.js';
import type { Json } from '../../support/wire.js';

export interface RawRequest {
  method: string;
  url: string;
  headers: IncomingHttpHeaders;
  bytes: Buffer;
  text: string;
}

export const variable = (name: string) => `\${${name}}`;

/** A server on loopback that keeps each request's bytes. It gives the `replies` in turn, and then `{}`. */
export async function startRecorder() {
  const requests: RawRequest[] = [];
  const replies: Reply[] = [];

  const server = createServer(async (request, response) => {
    const { method = '', url = '', headers } = request;
    const bytes = await buffer(request);
    requests.push({ method, url, headers, bytes, text: bytes.toString() });

    const { status = 200, headers: sent, body } = replies.shift() ?? { body: {} };
    const isRaw = typeof body === 'string' || body instanceof Uint8Array;
    response.writeHead(status, sent).end(isRaw ? body : JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  const { port } = server.address() as AddressInfo;
  const close = () => server.close().closeAllConnections();
  return { server, port, url: `http://127.0.0.1:${port}`, requests, replies, close };
}

/** A mesh, and a service for its HTTP skills to call. */
export async function startRig() {
  const [mesh, service] = await Promise.all([startMesh(), startRecorder()]);
  const runners: { close(): Promise<void> }[] = [];

  /** Hosts an endpoint whose input has these fields, of any type. A `url` that starts with / is the service's. */
  async function host(endpoint: Json, fields: string[] = [], more = {}) {
    const name = `rest_${runners.length}`;
    const manifest = {
      name,
      description: 'A service.',
      endpoint: { ...endpoint, url: (endpoint.url ?? '/').replace(/^\//, `${service.url}/`) },
      input_schema: { properties: Object.fromEntries(fields.map((field) => [field, {}])) },
      breaker: false,
      ...more,
    };
    const dirs = [tempFolder({ 'skill.json': JSON.stringify(manifest) })];
    runners.push(await startRunner({ server: mesh.server, log: mesh.log, dirs }));

    /** Gives the answer, with the requests that the call made and the first of them. */
    async function call(input = {}, options = {}): Promise<Json> {
      const before = service.requests.length;
      const answer = await mesh.invoke(name, input, options);
      const requests = service.requests.slice(before);

      return { ...answer, requests, sent: requests[0] };
    }
    return call;
  }

  async function close() {
    await Promise.all(runners.map((runner) => runner.close()));
    service.close();
    await mesh.close();
  }
  return { mesh, service, host, close };
}

export type Rig = Awaited<ReturnType<typeof startRig>>;
