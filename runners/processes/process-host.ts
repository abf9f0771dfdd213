import { once } from 'node:events';
import { failure } from '../../contracts/errors.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { isObject } from '../../util/json.js';
import { tooOld } from '../calls/permit.js';
import { hasTimedOut, timedOut } from '../calls/timed-run.js';
import type { CodeFile } from '../code/load-code.js';
import { cannotStart } from '../code/verdicts.js';
import { resolveConfig } from '../config/config.js';
import { type Host, type HostServices, type Run, unstarted, type Verdict } from '../host.js';
import type { Start } from './messages.js';
import { Pool, type Workers } from './pool.js';
import { isPython } from './python.js';
import { Worker } from './worker.js';

const DEFAULT_MEMORY_MB = 512;
const DEFAULT_PROCESSES = 8;

/**
 * A shared process reports its own timeouts. If it has not done so after this long, it is stuck in
 * a loop.
 */
const STUCK_MS = 2000;
/** A Python thread cannot be interrupted, so it gets longer, and its process is only retired. */
const PYTHON_STUCK_MS = 10_000;
/** A skill that is still at work this long after a cancellation has ignored it. */
const CANCEL_MS = 1000;

/** An isolated skill does, and so does a folder's `execute.py`. */
export const needsOwnProcess = (manifest: Manifest, { file, label }: CodeFile) =>
  Boolean(manifest.isolation) || (isPython(file) && label === undefined);

/** Processes that host this skill alone. */
function ownPool(manifest: Manifest, code: CodeFile, services: HostServices): Pool {
  const { name, isolation } = manifest;
  const { log, onFiles } = services;

  const exclusive = needsOwnProcess(manifest, code);
  const { memory_mb = DEFAULT_MEMORY_MB, processes = DEFAULT_PROCESSES } = isObject(isolation)
    ? isolation
    : {};

  function startWorker() {
    const config = resolveConfig(manifest.config);
    const report_files = onFiles !== undefined;
    const start: Start = {
      op: 'start',
      ...code,
      name,
      config,
      log_level: log.level,
      report_files,
      exclusive,
    };

    return new Worker(start, isolation ? memory_mb : undefined, services);
  }

  return new Pool({ processes, callsEach: exclusive ? 1 : Infinity }, startWorker);
}

/**
 * Hosts a skill in child processes. If it needs its own, each call gets a whole one. Any other skill
 * is here since it is in Python or can be reloaded, and its calls share one process.
 * `onCrash` gets each call that was at work when its process ended.
 */
export function processHost(
  manifest: Manifest,
  code: CodeFile,
  services: HostServices,
  pool: Workers = ownPool(manifest, code, services),
  onCrash?: (run: Run) => void,
): Host {
  const { name } = manifest;
  const { log } = services;
  const exclusive = needsOwnProcess(manifest, code);
  const sharesPython = !exclusive && isPython(code.file);

  /**
   * How long to wait for the work of an aborted call to end. If only the caller's shorter
   * deadline has passed, the skill gets the rest of its own timeout.
   */
  function graceAfterAbort(run: Run, ranMs: number): number {
    const ownTimeLeft = Math.max(manifest.timeout_ms - ranMs, 0);

    if (exclusive) return hasTimedOut(run) ? ownTimeLeft : Math.min(ownTimeLeft, CANCEL_MS);
    return sharesPython ? ownTimeLeft + PYTHON_STUCK_MS : Math.max(ownTimeLeft, STUCK_MS);
  }

  async function runOn(worker: Worker, run: Run, deadline: number): Promise<Verdict> {
    const startedAt = performance.now();
    let timer: NodeJS.Timeout | undefined;

    const giveUp = () =>
      sharesPython ? worker.giveUpOn(run) : worker.kill('was killed, since its call had ended');

    function abandon() {
      const graceMs = graceAfterAbort(run, performance.now() - startedAt);
      timer = setTimeout(giveUp, graceMs);

      worker.abort(run);
      if (exclusive) pool.abandon(worker, run.request.timeout_ms);
    }

    run.signal.addEventListener('abort', abandon);
    const verdict = await worker.run(run, Math.max(Math.ceil(deadline - startedAt), 1));

    run.signal.removeEventListener('abort', abandon);
    clearTimeout(timer);
    if (!worker.usable && !verdict.ok && verdict.error.details?.interrupted) onCrash?.(run);
    return verdict;
  }

  return {
    manifest,

    async start() {
      pool.release(await pool.acquire());
    },

    run(run) {
      const deadline = performance.now() + run.request.timeout_ms;

      const served = run.queue(pool.acquire(run)).then(
        (worker) =>
          run
            .begin(async () => (worker.usable ? runOn(worker, run, deadline) : tooOld()))
            .finally(() => pool.release(worker)),
        (error) => (run.aborted ? unstarted(timedOut()) : cannotStart(name, error, log)),
      );

      // Answer as soon as the call is aborted, although the process stays taken until its work
      // ends.
      return Promise.race([served, once(run.signal, 'abort').then(timedOut)]);
    },

    /** Profiles all of the skill's processes, and returns the busiest one's profile. */
    async profile(durationMs) {
      const profiles = await Promise.all(pool.workers.map((it) => it.profile(durationMs)));
      const taken = profiles.filter((it) => it.ok).sort((a, b) => b.data.busy_ms - a.data.busy_ms);

      return (
        taken[0] ??
        profiles[0] ??
        failure('SKILL_UNAVAILABLE', `No process of ${name} is running on this runner.`, {
          suggestion: 'One starts with the first call. Take the profile while it gets calls.',
        })
      );
    },

    close: () => pool.close(),
  };
}
