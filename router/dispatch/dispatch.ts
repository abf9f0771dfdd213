import { setTimeout as delay } from 'node:timers/promises';
import type { Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import { randomHex } from '../../contracts/ids.js';
import type { Attempt } from '../../contracts/run-result.js';
import type { RunRequest } from '../../contracts/runner-messages.js';
import type { Runner } from '../fleet/fleet.js';
import { type Call, type Services, timeLeft } from '../pipeline/call.js';
import type { Skill } from '../registry/skill.js';
import type { Balancer } from './balancer.js';
import type { RunChannel } from './run-channel.js';

const FULL_PAUSE_MS = 40;

/** Makes one attempt at a call, on one runner. */
export function dispatcher(
  balancer: Balancer,
  channel: Pick<RunChannel, 'send'>,
): Services['dispatch'] {
  function attemptOn(runner: Runner, call: Call, { manifest }: Skill): Attempt | Promise<Attempt> {
    const timeout_ms = timeLeft(call);
    if (timeout_ms < 1) {
      const outcome = failure(
        'EXECUTION_TIMEOUT',
        'The deadline passed before the call could start.',
      );
      return { outcome, started: false };
    }

    call.runners.push(runner);

    const request: RunRequest = {
      id: randomHex(),
      op: call.request.dry_run ? 'dry_run' : undefined,
      call_id: call.callId,
      trace_id: call.traceId,
      skill: manifest.name,
      version: manifest.version,
      input: call.input,
      timeout_ms,
      attempt: call.runners.length,
      idempotency_key: call.request.idempotency_key,
      depth: call.depth || undefined,
    };
    return channel.send(runner, request, call);
  }

  return async function dispatch(call, skill): Promise<Outcome> {
    const seat = balancer.take(call, skill);
    const runner = seat instanceof Promise ? await seat : seat;
    if ('error' in runner) return runner;

    try {
      const { outcome, started, warnings } = await attemptOn(runner, call, skill);
      call.started = started;
      if (warnings) call.warnings.push(...warnings);

      // For a skill that may be repeated, it does not matter whether a lost call took effect.
      if (!outcome.ok && outcome.error.code === 'OUTCOME_UNKNOWN' && skill.manifest.idempotent) {
        return failure('SKILL_UNAVAILABLE', outcome.error.message);
      }

      const isFull =
        !started &&
        !outcome.ok &&
        outcome.error.code === 'OVERLOADED' &&
        !outcome.error.retry_after_ms;
      if (!isFull || timeLeft(call) < 2 * FULL_PAUSE_MS) return outcome;

      // Other routers hold the runner's seats. That was no attempt, and the call waits on.
      call.runners.pop();
      await delay(FULL_PAUSE_MS * (0.5 + Math.random()));
    } finally {
      balancer.release(runner, call);
    }
    return dispatch(call, skill);
  };
}
