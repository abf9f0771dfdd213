import type { Outcome } from '../../contracts/answer.js';
import { cancelled, failure } from '../../contracts/errors.js';
import { type Call, isCancelled, type Stage } from '../pipeline/call.js';
import type { Catalogue } from '../registry/catalogue.js';
import type { Slots } from './slots.js';

/** The limit is the serving version's and holds for all, so a rolling deploy does not double it. */
export const concurrency: Stage<{ slots: Slots; catalogue: Catalogue }> = (
  next,
  { manifest: { name } },
  { slots, catalogue },
) => {
  async function limited(call: Call, limit: number): Promise<Outcome> {
    const release = await slots.take(name, limit, call);
    if (release) return next(call).finally(release);
    if (isCancelled(call)) return cancelled();

    const message = `${name} runs at most ${limit} calls at a time, and this one never started.`;
    return failure('OVERLOADED', message, { retry_after_ms: 1000 });
  }

  return (call) => {
    const limit = catalogue.current(name)?.manifest.max_concurrency;
    return limit ? limited(call, limit) : next(call);
  };
};
