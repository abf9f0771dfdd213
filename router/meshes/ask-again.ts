// An imported skill runs under an idempotency key of the other mesh too. So a call whose outcome
// is open here can be sent again: that mesh replays its result, joins it or resumes it.
import { cancelled, failure } from '../../contracts/errors.js';
import { isImported } from '../../contracts/manifest/imported.js';
import { Attachment } from '../pipeline/attachment.js';
import type { Call } from '../pipeline/call.js';
import type { Handler } from '../pipeline/feature.js';
import { type Result, started } from '../pipeline/result.js';

/** Set on a call that the other mesh may have run already, to the key that it had there. */
export const IN_DOUBT = new Attachment<string>();

/** After a timeout here, the answer may have been lost on its way back. */
const UNANSWERED = ['OUTCOME_UNKNOWN', 'EXECUTION_TIMEOUT'];

/** Only the other mesh's router knows what a failed call has done there. */
export function withReportedEffect(result: Result): Result {
  const { effect, unfinished } = result.attempt ?? {};
  if (!effect || !result.started) return result;

  return { ...result, effect, isPaused: unfinished || undefined };
}

/** Whether the mesh that an imported skill is from may yet give another result for this call. */
export function isOpenThere({ call, outcome, attempt }: Result): boolean {
  if (outcome.ok || !call.skill || !isImported(call.skill.manifest)) return false;
  return UNANSWERED.includes(outcome.error.code) || attempt?.unfinished === true;
}

/**
 * Whether the outcome is unknown only because the other mesh could not be asked. That mesh reports
 * an `effect` when it does not know either, and a `silence` is our own runner's.
 */
export function isUnasked(result: Result): boolean {
  const { outcome, attempt } = result;
  if (outcome.ok || outcome.error.code !== 'OUTCOME_UNKNOWN') return false;

  return isOpenThere(result) && !attempt?.effect && !attempt?.silence;
}

/**
 * For a key under which a request has left for another mesh. `recovered` is what the runner knows
 * of the last such request. Even if that one never started, an earlier one may have.
 */
export async function askAgain(
  call: Call,
  remoteKey: string,
  recovered: Result | undefined,
  next: Handler,
): Promise<Result> {
  if (recovered && !isOpenThere(recovered)) return withReportedEffect(recovered);

  const again = await next(IN_DOUBT.attach(call, remoteKey));
  const { outcome, attempt } = again;
  if (outcome.ok || again.started) return again;

  // In doubt, the runner passes on a final refusal only if the other mesh has found the key unused.
  if (attempt && !outcome.error.retryable && !call.isCancelled()) return again;

  const facts = { hasEffects: true };

  // A paused workflow is undone there if nobody comes back. Any other call may well have succeeded.
  if (recovered?.attempt?.unfinished)
    return call.isCancelled() ? started(call, cancelled(), facts) : withReportedEffect(recovered);

  const message = `The other mesh may have run the first call with this key, and could not be asked. ${outcome.error.message}`;
  return started(call, failure('OUTCOME_UNKNOWN', message), facts);
}
