import { totalmem } from 'node:os';
import { getHeapStatistics } from 'node:v8';
import { failure, messageOf } from '../../contracts/errors.js';
import { tooOld } from '../calls/permit.js';
import { timedOut } from '../calls/timed-run.js';
import { resolveConfig } from '../config/config.js';
import { type Host, type HostServices, type Run, unstarted, type Verdict } from '../host.js';
import { PULSE_MS, type Start } from '../processes/messages.js';
import { Pool } from '../processes/pool.js';
import { isPython } from '../processes/python.js';
import { Worker } from '../processes/worker.js';
import type { CodeFile } from './load-code.js';

const MOST_ALONE = 8;
/** A process whose event loop stands still for this long is taken to be in a loop. */
const STUCK_MS = 1000;
const IDLE_MS = 30_000;

const cannotIsolate = (why: string) =>
  unstarted(failure('CANNOT_ISOLATE', `The skill cannot run in a process of its own: ${why}`));

/** A child's heap limit: the runner's own, but at most half of the memory, so the system kills neither. */
function memoryMb(): number {
  const total = Math.min(totalmem(), process.constrainedMemory() || Infinity);
  const bytes = Math.min(getHeapStatistics().heap_size_limit, total / 2);
  return Math.floor(bytes / 2 ** 20);
}

/** Calls `onStuck` if the worker's pulses stop. It counts ticks, not time, since the runner may stall too. */
function watchForLoop(worker: Worker, isAlone: boolean, leftMs: number, onStuck: () => void) {
  const stuckMs = Math.min(STUCK_MS, Math.max(leftMs / 2, 4 * PULSE_MS));
  // A call with a process to itself may block it until shortly before its deadline.
  const sparedUntil = isAlone ? performance.now() + leftMs - stuckMs / 2 : 0;
  let [pulses, stillMs] = [worker.pulses, 0];

  return setInterval(() => {
    stillMs = worker.pulses === pulses ? stillMs + PULSE_MS : 0;
    pulses = worker.pulses;
    if (stillMs >= stuckMs && performance.now() >= sparedUntil) onStuck();
  }, PULSE_MS);
}

/** The call's verdict, or why its process ended. */
async function runOn(worker: Worker, run: Run, isAlone: boolean, deadline: number) {
  const leftMs = Math.max(Math.ceil(deadline - performance.now()), 1);
  const timer = worker.isPython
    ? undefined
    : watchForLoop(worker, isAlone, leftMs, () => worker.kill('was stuck in a loop'));
  const abort = () =>
    isAlone ? worker.kill('was killed, since its call had ended') : worker.abort(run);

  run.signal.addEventListener('abort', abort);
  const verdict = await worker.run(run, leftMs);
  run.signal.removeEventListener('abort', abort);
  clearInterval(timer);

  const hasDied = !verdict.ok && verdict.error.code === 'EXECUTION_ERROR' && !worker.usable;
  return hasDied && !run.aborted ? verdict.error.message : verdict;
}

/**
 * Lets a skill that shares a process take a request with `isolate` in another. When a runner is lost,
 * many such requests come at once, so they share a child. If it dies, each gets its own.
 */
export function withIsolation(host: Host, code: CodeFile, services: HostServices): Host {
  const { name, config, idempotent } = host.manifest;
  const { log } = services;
  // Blocking is normal in Python, so no pulse could tell a loop, and each call is alone from the start.
  const exclusive = isPython(code.file);

  let pools: Record<'shared' | 'alone', Pool> | undefined;
  let inFlight = 0;
  let idleTimer: NodeJS.Timeout | undefined;

  function startWorker(): Worker {
    const start: Start = {
      ...{ op: 'start', ...code, name, config: resolveConfig(config) },
      ...{ log_level: log.level, report_files: false, exclusive, pulse: !exclusive },
    };
    return new Worker(start, memoryMb(), services);
  }

  async function closePools(): Promise<void> {
    const closing = Object.values(pools ?? {});
    pools = undefined;
    await Promise.all(closing.map((pool) => pool.close()));
  }

  async function inChild(run: Run, isAlone: boolean, deadline: number): Promise<Verdict> {
    pools ??= {
      shared: new Pool({ processes: 1, callsEach: Infinity }, startWorker),
      alone: new Pool({ processes: MOST_ALONE, callsEach: 1 }, startWorker),
    };
    const pool = isAlone ? pools.alone : pools.shared;
    let worker: Worker;

    try {
      worker = await run.queue(pool.acquire(run));
    } catch (error) {
      // Its setup may need something that the runner's own copy holds, such as a port.
      return run.aborted ? unstarted(timedOut()) : cannotIsolate(messageOf(error));
    }

    async function start(): Promise<Verdict> {
      const end = worker.usable ? await runOn(worker, run, isAlone, deadline) : tooOld();
      if (typeof end !== 'string') return end;

      return isAlone
        ? failure('SKILL_CRASHED', `${name} cannot handle this input. ${end}`)
        : inChild(run, true, deadline);
    }
    return run.begin(start).finally(() => pool.release(worker));
  }

  async function isolated(run: Run): Promise<Verdict> {
    // A call in a shared child runs again if that child dies, so only an idempotent one may share.
    const isAlone = inFlight++ === 0 || !idempotent || exclusive;
    clearTimeout(idleTimer);

    const verdict = await inChild(run, isAlone, performance.now() + run.request.timeout_ms);
    if (--inFlight === 0) idleTimer = setTimeout(closePools, IDLE_MS).unref();
    return verdict;
  }

  return {
    ...host,
    run: (run) => (run.request.isolate ? isolated(run) : host.run(run)),

    async close() {
      clearTimeout(idleTimer);
      await Promise.all([host.close(), closePools()]);
    },
  };
}

/** For code that has no file which a child could load. */
export const withoutIsolation = (host: Host): Host => ({
  ...host,
  run: (run) =>
    run.request.isolate
      ? Promise.resolve(cannotIsolate('it was given to its runner as an object, not as a file.'))
      : host.run(run),
});
