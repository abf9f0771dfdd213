import type { Failure, Outcome } from '../../contracts/answer.js';
import { tooSlow } from '../../contracts/cel/expression.js';
import { cancelled } from '../../contracts/errors.js';
import { limited } from '../../contracts/time-limit.js';
import { Effects } from '../../workflows/effects.js';
import { engine } from '../../workflows/engine.js';
import { planOf } from '../../workflows/plan.js';
import type { Ending, Ports } from '../../workflows/ports.js';
import type { Scope } from '../../workflows/scope.js';
import { mayWrite } from '../context/context.js';
import { requestFor } from '../dispatch/run-request.js';
import { DURABLE_RUN, isResumed } from '../keys/durable-run.js';
import { isUnderWay } from '../keys/under-way.js';
import { refuseIfGivenUp } from '../lateness/keepalives.js';
import { isForwardedJob } from '../meshes/forwarded-job.js';
import type { MessageLimit } from '../pipeline/answer.js';
import { type Call, inShadow } from '../pipeline/call.js';
import { afterAttempt, beforeSend, type Feature, type Phases } from '../pipeline/feature.js';
import { notStarted, type Result, started } from '../pipeline/result.js';
import { type VersionsNeed, withUserValues } from '../secrets/user-values.js';
import { type Journals, journalOfCall } from './journal.js';
import { outputRefusal } from './output-refusal.js';
import { RecordedRun } from './recorded-run.js';
import { type ContextNeeds, runContext, scopeOf } from './run-context.js';
import type { Runs } from './runs.js';
import { type StepNeeds, stepCaller } from './step-call.js';
import { undoDeadline } from './undo-deadline.js';

export interface WorkflowNeeds extends StepNeeds, ContextNeeds, VersionsNeed {
  /** Without these two, no run is durable. */
  journals?: Journals;
  runs?: Runs;
  limits: MessageLimit;
  abortCancelled(): void;
}

/** Takes the place of a runner: a workflow runs in the router, and its steps go through the pipeline. */
export const workflow = {
  name: 'workflow',
  inShadows: true,
  inTests: true,

  phasesFor(skill, needs: WorkflowNeeds): Phases | undefined {
    const { manifest } = skill;
    const { workflow } = manifest;
    if (!workflow) return undefined;

    const run = engine(workflow);
    const plan = limited(
      (scope: Scope): Outcome => ({ ok: true, data: planOf(workflow, scope) }),
      tooSlow,
    );
    const callStep = stepCaller(manifest, needs);
    const { readContext, readInput, resumeWrites, taskPorts } = runContext(
      manifest,
      workflow,
      needs,
    );

    /** The other features have the last word before a run begins, as they do before a request leaves. */
    async function refusalToBegin(call: Call): Promise<Failure | undefined> {
      // No runner has this id, so another router that asks about the run is told that nobody knows.
      const runner = { owner: manifest.owner, runner_id: 'of a workflow' };
      const sending = { call, skill, runner, request: requestFor(call, skill) };

      return refuseIfGivenUp(call) ?? (await beforeSend(sending)) ?? refuseIfGivenUp(call);
    }

    /** Runs it with each effect on record before its step is sent. */
    async function runRecorded(
      call: Call,
      scope: Scope,
      ports: Ports,
      runs: Runs,
    ): Promise<Ending> {
      const recorded = new RecordedRun(call, manifest, runs, ports.journal, callStep);
      const earlier = isResumed(call) && (await recorded.open());
      if (earlier) return earlier;

      const { onUndo, overdue, cancel } = undoDeadline(call, recorded);
      const ended = run(scope, {
        ...ports,
        onUndo,
        effects: recorded.effects,
        invoke: (request) => recorded.invoke(request),
        isCancelled: () => recorded.toldFailure !== undefined || ports.isCancelled(),
        refuseOutput: (data) => (recorded.toldFailure ? cancelled() : ports.refuseOutput(data)),
      })
        .finally(cancel)
        .then((ending) => recorded.end(ending))
        .finally(() => recorded.release());

      const ending = await Promise.race([ended, overdue]);
      if (recorded.toldFailure) runs.inBackground(ended);
      return ending;
    }

    async function runWorkflow(admitted: Call): Promise<Result> {
      const runId = DURABLE_RUN.of(admitted)?.id;
      const journal =
        runId && needs.journals ? journalOfCall(needs.journals, runId, admitted) : undefined;

      // A run with effects asks for room before the first of them.
      const isNew = journal && manifest.read_only && !isResumed(admitted) && !isUnderWay(admitted);
      const noRoom = isNew && (await needs.journals?.refusal(admitted.agent));
      if (noRoom) return notStarted(admitted, noRoom);

      const context = await readContext(admitted, journal);
      if (!context.ok) return notStarted(admitted, context);

      const asked = withUserValues(admitted, { manifest, user: context.data.user }, needs);
      const input = await readInput(asked, journal);
      if (!input.ok) return notStarted(asked, input);

      const scope = scopeOf(input.data, context.data);
      if (asked.op) return notStarted(asked, plan(scope));

      const call = (await refusalToBegin(asked)) ?? (await resumeWrites(asked, journal));
      if ('error' in call) return notStarted(asked, call);

      const ports: Ports = {
        invoke: (request) => callStep(call, request, { runId }),
        effects: new Effects(),
        journal,
        mayWait: Boolean((call.job || isForwardedJob(call)) && journal && !call.isFallback),
        isCancelled: call.isCancelled,
        isPastDeadline: () => call.deadline.msLeft < 0,
        abort: needs.abortCancelled,
        refuseOutput: (data) =>
          manifest.read_only ? undefined : outputRefusal(data, call, needs.limits),
        ...(mayWrite(call) && taskPorts(call, context.data)),
      };

      const runs = manifest.read_only || inShadow(call) ? undefined : needs.runs;
      const ending = await (runs ? runRecorded(call, scope, ports, runs) : run(scope, ports));
      const { outcome, warning, hadEffect, isUnfinished: isPaused = false } = ending;
      if (warning) call.history.warnings.push(warning);

      // Even a read-only workflow can have an effect, through a step's fallback.
      const result = hadEffect
        ? started(call, outcome, { hasEffects: true })
        : notStarted(call, outcome);
      return { ...result, isPaused };
    }

    return { wrap: async (call) => afterAttempt(await runWorkflow(call)) };
  },
} satisfies Feature;
