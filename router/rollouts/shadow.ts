import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Rollout } from '../../contracts/messages/rollout.js';
import type { Logger } from '../../platform/logger.js';
import { type Call, callWith, traceparentOf } from '../pipeline/call.js';
import type { Feature, Handler, Phases } from '../pipeline/feature.js';
import type { Pipeline } from '../pipeline/pipeline.js';
import { readCall } from '../pipeline/read-call.js';
import type { Result } from '../pipeline/result.js';
import { masked } from '../policies/masks.js';
import { secretsToPassOn } from '../secrets/quotes.js';
import { withSecrets } from '../secrets/secrets.js';
import { assignmentOf } from './assignment.js';
import { isInconclusive } from './canary.js';
import type { Trial } from './trial.js';
import type { Trials } from './trials.js';

/** Of one skill, on one router. A shadow that cannot keep up gets fewer calls. */
const MOST_OPEN_COPIES = 64;

export interface ShadowNeeds {
  trials: Trials;
  invoke: Pipeline;
  log: Logger;
}

type TimedResult = Result & { ms: number };

async function timed(handle: Handler, call: Call): Promise<TimedResult> {
  const startedAt = performance.now();
  return { ...(await handle(call)), ms: performance.now() - startedAt };
}

/** A fallback is not copied, since its output is later cut to another skill's contract. */
function shadowOf(call: Call): Rollout | undefined {
  const assignment = assignmentOf(call);
  const isCopied = assignment?.rollout.mode === 'shadow' && assignment.isDrawn;
  return isCopied && !call.op && !call.isFallback ? assignment.rollout : undefined;
}

function copyOf(call: Call, { version, dry_run }: Rollout): Call {
  const { skill, timeout_ms, session_id, task_id } = call.request;
  const input = call.sent.value;
  const traceparent = traceparentOf(call);
  const data = { skill, version, input, timeout_ms, session_id, task_id, dry_run, traceparent };

  const { traceId, parent, depth } = call;
  const copy = withSecrets(readCall({ ok: true, data }, call, call.rights), secretsToPassOn(call));
  const { isCancelled } = parent ?? copy;
  return callWith(copy, { isShadow: true, traceId, parent, depth, isCancelled });
}

/** The comparison keeps the names of the fields that differ, and a name may be what a mask hides. */
const withMaskedOutput = (result: TimedResult, call: Call): TimedResult =>
  result.outcome.ok
    ? { ...result, outcome: { ok: true, data: masked(call, result.outcome.data) } }
    : result;

const foundNoRoom = ({ outcome, attempt }: Result) =>
  !outcome.ok && outcome.error.code === 'OVERLOADED' && !attempt?.started;

/** Sends a copy of a call to the shadow version, and compares the two. The caller waits only for its own. */
export const shadow = {
  name: 'shadow',
  inShadows: false,
  inTests: false,

  phasesFor({ manifest }, { trials, invoke, log }: ShadowNeeds): Phases {
    // Copies take no slot, and must not swamp what the limit protects.
    const mostOpen = Math.min(manifest.max_concurrency ?? Infinity, MOST_OPEN_COPIES);

    async function compare(call: Call, real: Promise<TimedResult>, trial: Trial) {
      // The real call leaves first, and is answered before anything is compared.
      await nextTurn();
      const copied = timed(async (it) => (await invoke(it)).result, copyOf(call, trial.rollout));
      const [candidate, stable] = await Promise.all([copied, real]);
      await nextTurn();

      // A policy that has come since the rollout began may have turned the copy into a dry run.
      const isUnlike = candidate.call.op && !trial.rollout.dry_run;

      if (isUnlike || foundNoRoom(candidate) || isInconclusive(candidate) || isInconclusive(stable))
        trial.noteSkipped();
      else
        trial.notePair(
          withMaskedOutput(stable, call),
          withMaskedOutput(candidate, call),
          call.traceId,
        );
    }

    return {
      wrap(call, next) {
        const rollout = shadowOf(call);
        const trial = rollout && trials.of(manifest.name, rollout);
        if (!trial || trial.openCopies >= mostOpen) {
          trial?.noteSkipped();
          return next(call);
        }

        const real = timed(next, call);
        trial.openCopies++;
        compare(call, real, trial)
          .catch((err) => log.warn({ err, call_id: call.callId }, 'shadow_not_compared'))
          .finally(() => trial.openCopies--);
        return real;
      },
    };
  },
} satisfies Feature;
