import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import type { Server } from './server.js';

const START_WITHIN_MS = 60_000;
const LOOK_EVERY_MS = 50;

/**
 * The shell becomes the server, so the pid is the server's own. It leaves a watcher, which kills
 * their process group when descriptor 3 closes. That happens however the benchmark ends.
 */
const TIED_TO_PARENT = '(read -r _ <&3; kill -KILL 0) & exec "$@"';

interface Launch {
  command: string[];
  /** Its working directory, which also gets its output as `server.log`. */
  folder: string;
  /** Text that it prints once it takes connections. */
  readyText: string;
  signal?: AbortSignal;
}

/** Runs a server that is no Node program. Its data is thrown away afterwards, so closing it kills it. */
export async function startServerProcess({
  command,
  folder,
  readyText,
  signal,
}: Launch): Promise<Pick<Server, 'pid' | 'close'>> {
  const logFile = join(folder, 'server.log');
  const log = openSync(logFile, 'a');

  const child = spawn('sh', ['-c', TIED_TO_PARENT, 'sh', ...command], {
    cwd: folder,
    // A process group of its own keeps the watcher from killing the benchmark too.
    detached: true,
    // Settings in the user's environment must not move its ports or its data.
    env: { PATH: process.env.PATH },
    stdio: ['ignore', log, log, 'pipe'],
  });
  const exited = once(child, 'exit');
  closeSync(log);

  async function close() {
    child.stdio[3]?.destroy();
    await exited;
  }

  const output = () => readFileSync(logFile, 'utf8');
  const deadline = performance.now() + START_WITHIN_MS;

  while (!output().includes(readyText)) {
    const hasEnded = child.exitCode !== null || child.signalCode !== null;

    if (hasEnded || signal?.aborted || performance.now() > deadline) {
      await close();
      throw new Error(`A server did not start: ${command.join(' ')}\n${output()}`.trim());
    }
    await delay(LOOK_EVERY_MS);
  }
  return { pid: Number(child.pid), close };
}
