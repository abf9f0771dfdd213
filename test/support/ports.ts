import { randomInt } from 'node:crypto';
import { createServer, type Server } from 'node:net';

/**
 * A loopback port that stays free while the test's server is down.
 *
 * The system hands out ports from 32768 up, to listeners and outgoing connections alike, so these
 * lie below. Among tests, listening on an odd port reserves the even one before it.
 */
export async function reservePort(): Promise<{ port: number; release(): void }> {
  for (let attempt = 0; attempt < 100; attempt++) {
    const port = 2 * randomInt(10_000, 16_000);
    const marker = await listen(port + 1);
    const probe = marker && (await listen(port));
    if (marker && probe) {
      await new Promise((closed) => probe.close(closed));
      return { port, release: () => void marker.close() };
    }
    marker?.close();
  }
  throw new Error('Found no free port on 127.0.0.1.');
}

function listen(port: number): Promise<Server | undefined> {
  return new Promise((resolve) => {
    const server = createServer().unref();
    server.once('error', () => resolve(undefined));
    server.listen(port, '127.0.0.1', () => resolve(server));
  });
}
