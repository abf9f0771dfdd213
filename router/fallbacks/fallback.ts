import type { Failure } from '../../contracts/answer.js';
import { afterEffect, failure } from '../../contracts/errors.js';
import { outputCheck } from '../../contracts/output.js';
import { refuseIfDisabled } from '../checks/check-state.js';
import { isUnfinished } from '../keys/durable-run.js';
import { ancestryOf, type Call, callWith } from '../pipeline/call.js';
import type { Feature, Phases } from '../pipeline/feature.js';
import type { Pipeline } from '../pipeline/pipeline.js';
import { readCall } from '../pipeline/read-call.js';
import { notStarted, type Result, withOutcome } from '../pipeline/result.js';
import type { Resolver } from '../registry/resolver.js';
import type { Teams } from '../teams/teams.js';
import { fallbackInput } from './fallback-input.js';

export interface FallbackNeeds {
  invoke: Pipeline;
  resolver: Resolver;
  teams: Teams;
}

const OUT_OF_ORDER = [
  'CIRCUIT_OPEN',
  'SKILL_DISABLED',
  'SKILL_UNAVAILABLE',
  'EXECUTION_ERROR',
  'EXECUTION_TIMEOUT',
  'OUTPUT_INVALID',
];

/** If the fallback fails like this, the primary skill's error tells the caller more. */
const FALLBACK_FAULTS = /^(SKILL_|INPUT_|OUTPUT_|EXECUTION_|FORBIDDEN$|POLICY_DENIED$)/;

function needsFallback(result: Result, { error }: Failure): boolean {
  const { call, effect, attempt } = result;

  // A shadow is there to show its own faults.
  if (effect !== 'none' || isUnfinished(result) || call.isShadow || call.deadline.msLeft < 1)
    return false;

  // Another skill must be no way round a policy that has refused a nested call or a step.
  if (error.code === 'POLICY_DENIED') return false;

  // Bad input, the skill's limits and its own errors are answers, unless it marks one retryable.
  return OUT_OF_ORDER.includes(error.code) || (error.retryable && attempt?.started === true);
}

/** Lets another skill answer for one that is out of order, unless the call may have had an effect. */
export const fallback = {
  name: 'fallback',
  inShadows: true,
  inTests: false,

  phasesFor({ manifest }, { invoke, resolver, teams }: FallbackNeeds): Phases | undefined {
    const { name, owner, fallback: skill } = manifest;
    if (!skill) return undefined;

    // Callers rely on this skill's contract, whoever answers.
    const checkOutput = outputCheck(manifest);
    const { inputFor, refusalOf } = fallbackInput(manifest);

    function fallbackCall(primary: Call): Call {
      const { idempotency_key, dry_run, session_id, task_id } = primary.request;
      const requests = ancestryOf(primary).map(({ request }) => request);
      // A resent call was judged safe for the primary skill. Its fallback may have effects, so check again.
      const resent = requests.some((it) => it.resent);
      const input = inputFor(primary);
      const data = { skill, input, idempotency_key, dry_run, session_id, task_id, resent };

      const body = requests.some((it) => it.skill === skill)
        ? failure('FORBIDDEN', 'The fallbacks form a cycle.')
        : ({ ok: true, data } as const);
      const { traceId, depth, deadline, job, isCancelled } = primary;

      return callWith(readCall(body, primary, teams.ofOwner(owner)), {
        ...{ parent: primary, isFallback: true },
        ...{ traceId, depth, deadline, job, isCancelled },
      });
    }

    async function fallBack(call: Call, first: Result, { error }: Failure): Promise<Result> {
      const { warnings } = call.history;
      const { result: second } = await invoke(fallbackCall(call));
      const { effect, attempt } = second;
      const outcome = second.outcome.ok
        ? checkOutput(second.outcome, warnings, call.op === 'dry_run')
        : second.outcome;

      const isOwnFault =
        !outcome.ok && (outcome.error.retryable || FALLBACK_FAULTS.test(outcome.error.code));
      if (isOwnFault && effect === 'none') {
        const message = `${skill} could not stand in: ${outcome.error.code}.`;
        warnings.push({ code: 'FALLBACK_FAILED', message });
        return first;
      }

      const message = `${skill} answered, since ${name} gave ${error.code}.`;
      warnings.push({ code: 'FALLBACK_USED', message });
      if (effect === 'none') return withOutcome(first, outcome);

      const told = second.outcome.ok && !outcome.ok ? afterEffect(outcome) : outcome;
      return { ...first, outcome: told, effect, started: true, attempt };
    }

    return {
      async wrap(call, next) {
        const disabled = refuseIfDisabled(resolver.record(name), call);
        const result = disabled ? notStarted(call, disabled) : await next(call);
        const { outcome } = result;

        return !outcome.ok && needsFallback(result, outcome)
          ? fallBack(call, result, outcome)
          : result;
      },

      beforeSend: (call, sending) => (sending.call === call ? undefined : refusalOf(call, sending)),
    };
  },
} satisfies Feature;
