import type { Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import type { Call, Gate, Stage } from '../pipeline/call.js';

/**
 * Nobody waits for a job's answer, so its time begins when it leaves for a runner. Otherwise one that
 * had stood in line for most of its `timeout_ms` would be started, only to be cut short.
 */
export const fullTime: Stage = (next) => {
  async function timed(call: Call): Promise<Outcome> {
    const { gates, parent, startedAt, deadline: waitsUntil } = call;
    const latest = Math.max(parent?.deadline ?? Infinity, waitsUntil);

    const startClock: Gate = async () => {
      const now = performance.now();
      if (now > waitsUntil) return failure('OVERLOADED', 'No runner had room for the call.');

      call.deadline = Math.min(now + waitsUntil - startedAt, latest);
      return undefined;
    };

    call.gates = [...gates, startClock];
    return next(call).finally(() => (call.gates = gates));
  }

  return (call) => (call.job && call.runners.length === 0 ? timed(call) : next(call));
};
