import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { createRequire } from 'node:module';
import { setTimeout as delay } from 'node:timers/promises';
import type { Program } from '../file/address.js';
import { descendantGroups } from './descendant-groups.js';

/** Node's `spawn`, except that on Windows it also finds `npx.cmd` for `npx`. It has no types. */
const spawnProgram: typeof spawn = createRequire(import.meta.url)('cross-spawn');

const HAS_GROUPS = process.platform !== 'win32';

/** How long a server has to end after its input closes, and again after SIGTERM. */
const GRACE_S = 2;

/**
 * A shell script that ends a process group when its stdin closes, which happens however the runner
 * dies.
 */
const WATCHDOG = `read _; kill -s TERM -- "-$1" && sleep ${GRACE_S} && kill -s KILL -- "-$1"`;

function watch(group: number) {
  const watchdog = spawn('/bin/sh', ['-c', WATCHDOG, 'skillmesh-watchdog', `${group}`], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });

  // A system with no shell can still host the server, and ends it on an orderly stop.
  return watchdog.on('error', () => {});
}

function signalGroup(group: number, name: NodeJS.Signals) {
  try {
    process.kill(-group, name);
  } catch {
    // The group has already ended.
  }
}

const withinGrace = (event: Promise<unknown>) =>
  Promise.race([event, delay(GRACE_S * 1000, undefined, { ref: false })]);

export interface ProcessGroup {
  leader: ChildProcessWithoutNullStreams;
  /** Resolves once the program has ended, asked or not, and all that it started with it. */
  ended: Promise<void>;
  end(): void;
}

/** Behind `npx` or `sh -c` the server is a grandchild, so only a signal to the group reaches it. */
export function startGroup({ command, args, env, cwd }: Program): ProcessGroup {
  const leader = spawnProgram(command, args, { env, cwd, detached: HAS_GROUPS, windowsHide: true });
  const group = HAS_GROUPS ? leader.pid : undefined;
  const watchdog = group ? watch(group) : undefined;
  const groups = new Set(group ? [group] : []);

  function signal(name: NodeJS.Signals) {
    if (!group) leader.kill(name);
    for (const id of groups) signalGroup(id, name);
  }

  const closed = new Promise((resolve) => leader.once('close', resolve));
  const exited = new Promise((resolve) => leader.once('exit', resolve).on('error', resolve));
  let end!: () => void;
  const asked = new Promise<void>((resolve) => (end = resolve));

  const ended = Promise.race([exited, asked]).then(async () => {
    // A wrapper such as `timeout` makes a group of its own, which can be traced only while its parents live.
    const isRunning = leader.exitCode === null && leader.signalCode === null;
    if (group && isRunning) for (const id of await descendantGroups(group)) groups.add(id);

    leader.stdin.end();
    await withinGrace(exited);

    signal('SIGTERM');
    await withinGrace(closed);

    signal('SIGKILL');
    await withinGrace(closed);

    watchdog?.kill('SIGKILL');
    for (const stream of leader.stdio) stream?.destroy();
  });

  return { leader, ended, end };
}
