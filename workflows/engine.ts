import type { Failure } from '../contracts/answer.js';
import { failure } from '../contracts/errors.js';
import type { Workflow } from '../contracts/workflow/workflow.js';
import { Calls } from './calls.js';
import { Evaluator } from './evaluate.js';
import { asHalt, Halt } from './halt.js';
import type { Ending, Ports } from './ports.js';
import { detailsWithoutReport, warningOf, withReport } from './report.js';
import { type Frame, Run } from './run.js';
import type { Scope } from './scope.js';

/** The step's own error, with its name. */
function causeOf({ label, failed }: Halt): Failure {
  const { error } = failed;
  // A `fail` step without an id is named after its code, which the caller has already.
  const message = label === error.code ? error.message : `Step ${label}: ${error.message}`;
  const step = error.details?.step ? `${label}/${error.details.step}` : label;

  // A skill may pass on the report of a workflow that it has called. It must not be taken for this run's.
  const details = { ...detailsWithoutReport(failed), step };
  return failure(error.code, message, { ...error, details });
}

/**
 * Replaces a request for approval with an error. An agent would repeat the approved call, and so
 * repeat the effects of the earlier steps.
 */
function withoutApproval(failed: Failure): Failure {
  const { step } = failed.error.details ?? {};
  const message = `Step ${step} needs a person's approval, but comes after a step with an effect.`;
  const suggestion = 'Call it with async: true, so that it can wait for the approval.';

  return failure('WORKFLOW_FAILED', message, { suggestion, details: failed.error.details });
}

/** The same goes for a missing credential, unless every effect has been undone. */
function withoutAuthorization({ error: { message, details } }: Failure): Failure {
  const suggestion = 'Tell the user to connect their account, and what has already taken effect.';
  return failure('WORKFLOW_FAILED', message, { suggestion, details });
}

function failureOf(halt: Halt, calls: Calls): Failure {
  const cause = causeOf(halt);
  const report = calls.report();

  // If the report lists only undone steps, the call may run again under its key. That is unsafe
  // when a step failed partway, which the report does not list.
  const fates = Object.keys(report.counts);
  const hasLeftEffects = calls.hadPartialEffect
    ? fates.length > 0
    : fates.some((it) => it !== 'undone');
  if (hasLeftEffects && cause.error.code === 'AUTHORIZATION_REQUIRED')
    return withReport(withoutAuthorization(cause), report);

  const isTooLate =
    calls.hadEffect && !halt.isPause && cause.error.code === 'CONFIRMATION_REQUIRED';

  return withReport(isTooLate ? withoutApproval(cause) : cause, report);
}

/** Made once for a workflow. What it returns carries out one run, and never rejects for a step. */
export function engine({ steps, output }: Workflow) {
  const evaluator = new Evaluator();

  return async (scope: Scope, ports: Ports): Promise<Ending> => {
    const calls = new Calls(ports, evaluator);
    const { isCancelled, abort } = ports;
    const frame: Frame = {
      scope,
      within: undefined,
      effects: [],
      isCancelled,
      abort,
      isHandled: () => false,
    };
    let halt: Halt;

    function undo(labels: string[], cause: Halt): Promise<boolean> {
      if (labels.length > 0) ports.onUndo?.(() => failureOf(cause, calls));
      return calls.undo(labels);
    }

    try {
      const last = await new Run(evaluator, calls, ports, undo).sequence(steps, frame);
      const data = (output === undefined ? last : evaluator.fill(output, scope, 'output')) ?? null;

      const refusal = ports.refuseOutput(data);
      if (refusal) throw new Halt('failed', 'output', refusal);

      const warning = warningOf(calls.report(true));
      return { outcome: { ok: true, data }, warning, hadEffect: calls.hadEffect };
    } catch (thrown) {
      halt = asHalt(thrown);
    }

    if (!halt.isPause) await undo(frame.effects, halt).catch((thrown) => (halt = asHalt(thrown)));

    const { hadEffect } = calls;
    return { outcome: failureOf(halt, calls), hadEffect, isUnfinished: halt.isPause };
  };
}
