import { spawnSync } from 'node:child_process';
import { freePort } from './free-port.js';
import type { StartServer } from './server.js';
import { startServerProcess } from './server-process.js';

const HOST = '127.0.0.1';

const MISSING =
  'bullmq needs redis-server on the PATH. Install it with `sudo apt install redis-server`, or ' +
  'from conda-forge as `redis-server`. Or leave bullmq out with --contenders.';

/** Undefined if Redis is not installed. */
export function redisVersion(): string | undefined {
  const { error, stdout } = spawnSync('redis-server', ['--version'], { encoding: 'utf8' });
  return error ? undefined : /v=(\S+)/.exec(stdout)?.[1];
}

/** As BullMQ's guide to production advises: an append-only file, synced each second, no eviction. */
export const redis: StartServer = async (folder, signal) => {
  if (!redisVersion()) throw new Error(MISSING);

  const port = await freePort();
  const command = [
    'redis-server',
    ...['--bind', HOST, '--port', `${port}`],
    ...['--appendonly', 'yes', '--appendfsync', 'everysec'],
    ...['--maxmemory-policy', 'noeviction'],
    // Snapshots beside the append-only file would only slow it.
    ...['--save', ''],
  ];

  const readyText = 'Ready to accept connections';
  const running = await startServerProcess({ command, folder, readyText, signal });
  return { ...running, url: `redis://${HOST}:${port}` };
};
