import { failure } from '../../contracts/errors.js';
import type { Stage } from '../pipeline/call.js';
import type { Slots } from './slots.js';

/** The limit belongs to the name, so a rolling deploy does not double it. */
export const concurrency: Stage<{ slots: Slots }> = (next, { manifest }, { slots }) => {
  const { name, max_concurrency } = manifest;
  if (!max_concurrency) return next;

  return async (call) => {
    const release = await slots.take(name, max_concurrency, call.deadline);
    if (release) return next(call).finally(release);

    const message = `${name} runs at most ${max_concurrency} calls at a time, and this one never started.`;
    return failure('OVERLOADED', message, { retry_after_ms: 1000 });
  };
};
