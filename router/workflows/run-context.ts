import type { Failure, Outcome } from '../../contracts/answer.js';
import { readTimestamp } from '../../contracts/cel/time.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { type Caller, callerOf } from '../../contracts/messages/user.js';
import type { Workflow } from '../../contracts/workflow/workflow.js';
import type { JsonObject } from '../../util/json.js';
import { jsonCopy } from '../../util/json-text.js';
import type { Journal, Ports, RecordedCall } from '../../workflows/ports.js';
import { readsOf } from '../../workflows/reads.js';
import type { Scope } from '../../workflows/scope.js';
import { mayWrite } from '../context/context.js';
import { readUser } from '../context/reading.js';
import { userKeysOf } from '../context/reads.js';
import { snapshotOf, type ZoneServices } from '../context/snapshot.js';
import { accessTask, type Origin, TASK_ACCESS } from '../context/task-access.js';
import { isResumed } from '../keys/durable-run.js';
import type { Call } from '../pipeline/call.js';
import { REPLACED_INPUT } from '../policies/hook-call.js';
import { stepIdsOf, writesResults } from './step-results.js';

/** `caller` and `now` are there only for a workflow that reads them. `now` is an ISO 8601 time. */
type Context = { user: JsonObject; task: JsonObject; caller?: Caller; now?: string };

export interface ContextNeeds extends ZoneServices {
  /** Replaces the clock, for the replay of a recording. */
  now?: string | undefined;
}

/** What the expressions of a run read. */
export const scopeOf = (input: unknown, { now, ...context }: Context): Scope =>
  now ? { input, ...context, now: readTimestamp(now) } : { input, ...context };

/** Entries of a run's journal. No step has these labels. */
const CONTEXT_LABEL = '';
const INPUT_LABEL = '(input)';
const ORIGIN_LABEL = '(visit)';

/** How the runs of one workflow read context, and write their steps' results to the task. */
export function runContext(manifest: Manifest, workflow: Workflow, needs: ContextNeeds) {
  const ids = stepIdsOf(workflow);
  const userKeys = userKeysOf(manifest).inWorkflow;
  const variables = new Set(readsOf(workflow).map(([name]) => name));
  const readsContext =
    manifest.context || ['user', 'caller', 'now'].some((it) => variables.has(it));

  /** A run that is resumed reads what it read at first. */
  async function readContext(call: Call, journal: Journal | undefined): Promise<Outcome<Context>> {
    const user = await readUser(call, userKeys, needs);
    if (!user.ok) return user;

    const data: Context = { user: user.data, task: { ...TASK_ACCESS.of(call)?.task } };
    if (variables.has('caller')) data.caller = callerOf(call);
    if (variables.has('now')) data.now = needs.now ?? new Date().toISOString();

    const outcome = { ok: true, data } as const;
    if (!journal || !readsContext) return outcome;

    const first = await journal.put(CONTEXT_LABEL, { outcome, effect: 'none' });
    return first.ok ? (first.data.outcome as Outcome<Context>) : first;
  }

  /** A policy's hook may have changed the input, and is not asked again when the run is resumed. */
  async function readInput(call: Call, journal: Journal | undefined): Promise<Outcome> {
    const outcome = { ok: true, data: call.input } as const;
    if (!journal || !(isResumed(call) || REPLACED_INPUT.of(call))) return outcome;

    const first = await (isResumed(call)
      ? journal.get(INPUT_LABEL)
      : journal.put(INPUT_LABEL, { outcome, effect: 'none' }));
    return first.ok ? (first.data?.outcome ?? outcome) : first;
  }

  /** A run that is resumed writes as it did at first: nothing twice, and over no one else's change. */
  async function resumeWrites(call: Call, journal: Journal | undefined): Promise<Call | Failure> {
    const access = TASK_ACCESS.of(call);
    if (!journal || !access || !mayWrite(call)) return call;

    const outcome = { ok: true, data: access.origin(ids) } as const;
    const first = await journal.put(ORIGIN_LABEL, { outcome, effect: 'none' });
    if (!first.ok) return first;

    // A job may wait until its task has expired. It then writes its results to the new one.
    const { epoch, stamps, stamp } = (first.data.outcome as { data: Origin }).data;
    if (epoch !== access.seen.epoch) return call;

    const atFirst = { task_id: access.place.id, seen: { ...access.seen, stamps }, stamp };
    return TASK_ACCESS.attach(call, accessTask(call, manifest, atFirst, needs));
  }

  /** Of two runs at once, the task gets the results of the one that wrote first, and never a mix. */
  function taskPorts(call: Call, context: Context): Partial<Ports> | undefined {
    const access = TASK_ACCESS.of(call);
    if (!access) return undefined;

    const { warnings } = call.history;
    const steps: Record<string, RecordedCall> = {};
    access.notes = { context: jsonCopy(context), steps };

    return {
      onCall(label, made) {
        steps[label] = jsonCopy(made);
      },

      async onResult(id, result) {
        if (!writesResults(call)) return;

        const warning = await access.write({ [id]: result }, snapshotOf(call), ids);
        if (warning && warnings.every(({ code }) => code !== warning.code)) warnings.push(warning);
      },
    };
  }

  return { readContext, readInput, resumeWrites, taskPorts };
}
