import { hasHeldKey } from '../keys/call-key.js';
import { DURABLE_RUN, isResumed, isUnfinished } from '../keys/durable-run.js';
import { isUnasked } from '../meshes/ask-again.js';
import type { Result } from '../pipeline/result.js';
import { wasRefused } from '../policies/refusal.js';
import type { JobRecord } from './job-record.js';

/** How often a job may lose its runner, or ask after one that is silent, before that is its result. */
const MOST_LOSSES = 4;

/** What a run means for its job: that it has ended, or the changes with which it is to come again. */
export function nextStep(result: Result, job: JobRecord): 'end' | Partial<JobRecord> {
  const { call, outcome, started, attempt } = result;
  if (outcome.ok) return 'end';

  const { code, retryable, details } = outcome.error;
  const losses = (job.losses ?? 0) + 1;

  // Another router has it under way, or this one could not even read its key.
  if (!hasHeldKey(call)) return retryable || details?.running ? {} : 'end';

  if (!started || isUnfinished(result)) {
    const approval_id =
      typeof details?.approval_id === 'string' ? details.approval_id : job.approval_id;
    // A workflow that is under way cannot just end, since its steps would not be undone.
    const isUnderWay = isUnfinished(result) && (started || isResumed(call));
    const begun = job.begun || isUnderWay || undefined;

    const isTemporary = retryable || code === 'CONFIRMATION_REQUIRED' || isUnderWay;
    // A person is asked about the plan of one version, which can run whatever is deployed meanwhile.
    const { workflow, version: asked } = call.skill?.manifest ?? {};
    const kept = workflow && code === 'CONFIRMATION_REQUIRED' && { version: asked };

    return isTemporary
      ? { state: 'waiting', waiting_for: code, approval_id, begun, ...kept }
      : 'end';
  }

  // A policy's hook is away, and the result that it is to judge is kept under the job's key.
  if (retryable && wasRefused(call)) return { state: 'waiting', waiting_for: code };

  // A workflow pauses by itself for a passing failure, so this one is final.
  if (DURABLE_RUN.of(call)) return 'end';

  // Another mesh keeps the result under the job's key, and gives it once it can be asked.
  if (isUnasked(result) && !call.isCancelled()) return {};

  if (losses >= MOST_LOSSES) return 'end';

  // A call that has started is retryable only if its skill is safe to run again.
  if (retryable && (code === 'SKILL_UNAVAILABLE' || attempt?.silence))
    return { state: 'waiting', waiting_for: code, losses };

  // The next run will ask the runner for the result, and will not start the skill again.
  return code === 'OUTCOME_UNKNOWN' || attempt?.silence ? { losses } : 'end';
}
