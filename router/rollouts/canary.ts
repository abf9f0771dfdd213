import type { Outcome } from '../../contracts/answer.js';
import type { Call, Lot, Stage } from '../pipeline/call.js';
import { timed } from './tally.js';
import type { Trials } from './trials.js';

/** It was called off, or goes on to another version since this one's runners have left. */
export function saysNothing({ started, attempt }: Call, outcome: Outcome): boolean {
  const code = outcome.ok ? undefined : outcome.error.code;
  return code === 'CANCELLED' || (code === 'SKILL_UNAVAILABLE' && !started && !attempt?.started);
}

/** Notes how each call fares on its side of a canary. */
export const canary: Stage<{ trials: Trials }> = (next, { manifest }, { trials }) => {
  async function watched(call: Call, lot: Lot): Promise<Outcome> {
    const result = await timed(() => next(call));

    if (!saysNothing(call, result.outcome))
      trials.of(manifest.name, lot.rollout)?.noteCall(lot, result);
    return result.outcome;
  }

  return (call) =>
    call.lot?.rollout.mode === 'canary' && !call.op ? watched(call, call.lot) : next(call);
};
