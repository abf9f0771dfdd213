import { setTimeout as delay } from 'node:timers/promises';
import { aboutCall, type Stage, timeLeft } from './call.js';

const MOST_ATTEMPTS = 3;
const PAUSE_MS = 25;

/** A call that a runner turned away unstarted is safe to send again, to another if there is one. */
export const retry: Stage = (next, _skill, { emit }) => {
  return async (call) => {
    for (let attempt = 1; ; attempt++) {
      const outcome = await next(call);
      if (outcome.ok || attempt === MOST_ATTEMPTS) return outcome;

      const turnedAway = call.runners.length === attempt && !call.started;
      const pause = outcome.error.retry_after_ms ?? PAUSE_MS * attempt;
      if (!turnedAway || !outcome.error.retryable || pause >= timeLeft(call)) return outcome;

      emit({ type: 'call.retried', ...aboutCall(call), attempt, error_code: outcome.error.code });
      await delay(pause);
    }
  };
};
