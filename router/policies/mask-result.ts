import type { Failure } from '../../contracts/answer.js';
import { afterEffect, asInterrupted, unsafeToRepeat } from '../../contracts/errors.js';
import type { Masking } from '../../contracts/policies/mask.js';
import { type Result, withOutcome } from '../pipeline/result.js';
import { isMaskWarning, warnOfMask } from './mask-warnings.js';
import { maskOutcome, searchesForAnswer, tryMasking } from './masks.js';
import { noteActed, refuse } from './refusal.js';

const MAY_HAVE_HAPPENED = 'The skill ran and failed, and may have had its effect.';

/** Puts a policy's refusal in place of a result, and says so if the call has had its effect. */
export function withheld(result: Result, refusal: Failure): Result {
  if (result.effect === 'none') return withOutcome(result, refusal);
  if (result.effect === 'done') return withOutcome(result, afterEffect(refusal));

  const message = `${MAY_HAVE_HAPPENED} ${refusal.error.message}`;
  const error = { ...refusal.error, message, retryable: true };
  return withOutcome(result, asInterrupted(unsafeToRepeat({ ok: false, error })));
}

/** Masks a result's output or error, and its call's warnings. */
export function maskResult(result: Result): Result {
  const { call } = result;
  const { warnings } = call.history;

  function mask(masking: Masking): Result {
    const outcome = maskOutcome(result.outcome, masking);

    for (const [at, it] of warnings.entries())
      if (!isMaskWarning(it)) warnings[at] = { code: it.code, message: masking.text(it.message) };

    for (const policy of masking.acted) {
      warnOfMask(call, `The policy ${policy} has put *** in place of some values.`);
      noteActed(call, policy);
    }
    return withOutcome(result, outcome);
  }

  return (
    tryMasking(searchesForAnswer(call, result.outcome), mask, ({ policy, message }) => {
      warnings.length = 0;
      return withheld(result, refuse(call, policy, message));
    }) ?? result
  );
}
