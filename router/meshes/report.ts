import type { EffectReport } from '../../contracts/answer.js';
import { hasHeldKey } from '../keys/call-key.js';
import { isUnfinished } from '../keys/durable-run.js';
import type { Result } from '../pipeline/result.js';

/** What the mesh that forwarded a call must know of its failure, to retry and keep keys safely. */
export function effectReportOf(result: Result): EffectReport | undefined {
  const { call, outcome, started, effect } = result;
  if (outcome.ok) return undefined;

  // A policy's hook is away, and a repeat will get the result that is kept under the key.
  const isWithheld = effect === 'done' && outcome.error.retryable;
  const unfinished = isUnfinished(result) || isWithheld;
  return { started, effect, unfinished, held_key: hasHeldKey(call) };
}
