import { setTimeout as delay } from 'node:timers/promises';
import { aboutCall, type Stage, timeLeft } from './call.js';

/** A call that a runner turned away unstarted is always safe to send again. */
const MOST_REFUSALS = 3;
const REFUSAL_PAUSE_MS = 25;

const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 10_000;

/** Sends a failed call again, to another runner if there is one, while that is safe and in time. */
export const retry: Stage = (next, { manifest }, { emit }) => {
  const { max_attempts = 1, backoff = 'exponential' } = manifest.retry ?? {};
  const mostRuns = manifest.idempotent ? max_attempts : 1;

  function pauseAfter(attempt: number): number {
    const steps = backoff === 'linear' ? attempt : 2 ** (attempt - 1);
    // Jitter keeps calls that failed together from coming back together.
    return Math.min(FIRST_PAUSE_MS * steps, LONGEST_PAUSE_MS) * (0.5 + Math.random() / 2);
  }

  return async (call) => {
    for (let attempt = 1; ; attempt++) {
      const sent = call.runners.length;
      const outcome = await next(call);
      if (outcome.ok || !outcome.error.retryable || call.runners.length === sent) return outcome;

      const most = call.started ? mostRuns : Math.max(max_attempts, MOST_REFUSALS);
      const usual = call.started ? pauseAfter(attempt) : REFUSAL_PAUSE_MS * attempt;
      const pause = outcome.error.retry_after_ms ?? usual;
      if (attempt >= most || pause >= timeLeft(call)) return outcome;

      emit({ type: 'call.retried', ...aboutCall(call), attempt, error_code: outcome.error.code });
      await delay(pause);
    }
  };
};
