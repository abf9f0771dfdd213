import type { MeshError, Outcome } from '../../../dist/index.js';
import type { Act } from './act.js';
import type { Entry } from './ledger.js';
import type { Task } from './task.js';

export interface Evidence {
  acts: Act[];
  receiptsOf(effect: string): string[];
  avoidWithinMs: number;
}

/** Gives a line for each case that it looked at and found wrong, and undefined for each other. */
type Check = (evidence: Evidence) => (string | undefined)[];
type Flaw = string | false | undefined;

const effectsOf = ({ id, work }: Task) => work.effects?.(id) ?? [id];

const eachTask =
  (applies: (task: Task, act: Act) => boolean, flawOf: (task: Task, it: Evidence) => Flaw): Check =>
  (evidence) =>
    evidence.acts
      .flatMap((act) => act.tasks.filter((task) => applies(task, act)))
      .map((task) => {
        const flaw = flawOf(task, evidence);
        return flaw ? `${task.id} (${task.work.name}): ${flaw}` : undefined;
      });

function firstError(outcomes: (Outcome | undefined)[]): Flaw {
  const failed = outcomes.find((it) => it && !it.ok);
  return failed && !failed.ok && `${failed.error.code}: ${failed.error.message}`;
}

const anyError = ({ calls, outcomes }: Task) =>
  firstError([...calls.map(({ answer }) => answer), ...outcomes]);

function falseSuccess(task: Task, { receiptsOf }: Evidence): Flaw {
  const effects = effectsOf(task);

  for (const outcome of task.outcomes) {
    if (!outcome.ok) continue;

    const { effect, receipt } = outcome.data as Entry;
    if (!effects.includes(effect)) return `it got the answer of ${effect}`;
    if (!receiptsOf(effect).includes(receipt)) return 'its receipt is not in the ledger';
    if (effects.some((it) => receiptsOf(it).length === 0)) return 'an effect of it is missing';
  }
  return undefined;
}

function secondStart(task: Task, { receiptsOf }: Evidence): Flaw {
  const receipts = effectsOf(task).map(receiptsOf);
  return receipts.find(({ length }) => length > 1)?.join(', then ');
}

/** An agent that is only ever told "retryable" takes it that nothing has happened. */
function falseRefusal(task: Task, { receiptsOf }: Evidence): Flaw {
  const answers = [...task.calls.map(({ answer }) => answer), ...task.outcomes];
  const told = task.jobs.size > 0 ? task.outcomes : answers;

  const allRetryable = told.every((it) => it && !it.ok && it.error.retryable);
  const hadEffect = effectsOf(task).some((it) => receiptsOf(it).length > 0);
  return allRetryable && hadEffect && `it had its effect, and got ${firstError(told)}`;
}

/** Only a job with effects has an excuse: that its runner went away in the middle of it. */
function lostJob({ jobs, work, outcomes }: Task): Flaw {
  const isUnknown = ({ code, details }: MeshError) =>
    code === 'OUTCOME_UNKNOWN' || details?.unknown;
  const isFine = (result?: Outcome) =>
    result && (result.ok || (!work.idempotent && isUnknown(result.error)));

  return ![...jobs.values()].every(isFine) && firstError(outcomes);
}

export const CHECKS: Record<string, Check> = {
  'every call settles': eachTask(
    () => true,
    ({ calls }) => calls.some(({ answer }) => !answer) && 'no answer came',
  ),

  'a success is its own, and in the ledger': eachTask(
    ({ outcomes }) => outcomes.some(({ ok }) => ok),
    falseSuccess,
  ),

  'no effect starts twice': eachTask(({ work }) => !work.idempotent, secondStart),

  'a retryable error means no effect': eachTask(({ work }) => !work.idempotent, falseRefusal),

  'no accepted job is lost': eachTask(({ jobs }) => jobs.size > 0, lostJob),

  'a rolling restart fails no call': eachTask((_, { fault }) => fault.spares === 'all', anyError),

  'idempotent calls ride out a loss': eachTask(
    ({ work }, { fault }) => work.idempotent && fault.spares === 'idempotent',
    anyError,
  ),

  'no breaker blames a skill': eachTask(
    () => true,
    ({ outcomes }) =>
      outcomes.some((it) => !it.ok && it.error.code === 'CIRCUIT_OPEN') && 'refused',
  ),

  'a lost runner is soon avoided': ({ acts, avoidWithinMs }) =>
    acts.flatMap(({ name, avoidedAfterMs: ms }) => {
      if (ms === undefined) return [];
      return ms > avoidWithinMs ? `${name}: only after ${Math.round(ms)} ms` : undefined;
    }),

  'the registry is right again': ({ acts }) =>
    acts.map(({ name, registryFlaw }) => registryFlaw && `${name}: ${registryFlaw}`),
};
