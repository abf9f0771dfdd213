import { once } from 'node:events';
import { createServer, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { pipeline } from 'node:stream';

/** Sends each request to the next of `targets`, which a test may change. */
export async function startBalancer() {
  const targets: string[] = [];
  let turn = 0;

  const server = createServer((incoming, outgoing) => {
    const { method, headers, url } = incoming;
    const forwarded = request(targets[turn++ % targets.length] + url, { method, headers });

    forwarded.on('response', (response) => {
      outgoing.writeHead(response.statusCode as number, response.headers).flushHeaders();
      pipeline(response, outgoing, () => {});
    });
    forwarded.on('error', () => outgoing.destroy());
    outgoing.on('close', () => outgoing.writableFinished || forwarded.destroy());
    incoming.pipe(forwarded);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { url, targets, close: () => server.close().closeAllConnections() };
}
