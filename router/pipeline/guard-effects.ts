import type { Outcome } from '../../contracts/answer.js';
import { failure, unsafeToRepeat } from '../../contracts/errors.js';
import type { Stage } from './call.js';

/** For a skill that may be repeated, it does not matter whether a lost call took effect. */
const asHarmless = (outcome: Outcome): Outcome =>
  !outcome.ok && outcome.error.code === 'OUTCOME_UNKNOWN'
    ? failure('SKILL_UNAVAILABLE', outcome.error.message)
    : outcome;

/** Whatever a skill says, a call that may have had its effect is never marked `retryable`. */
export const guardEffects: Stage = (next, { manifest }) => {
  return (call) =>
    next(call).then((outcome) =>
      outcome.ok || manifest.idempotent || !call.started
        ? asHarmless(outcome)
        : unsafeToRepeat(outcome),
    );
};
