import type { Failure } from '../contracts/answer.js';
import { failure } from '../contracts/errors.js';
import type { Workflow } from '../contracts/workflow.js';
import { Calls } from './calls.js';
import { Evaluator } from './evaluate.js';
import { asHalt, type Halt } from './halt.js';
import type { Ending, Ports, Scope } from './ports.js';
import { type Frame, Run } from './run.js';

const MOST_NAMED = 20;

const IN_WORDS = {
  undone: 'Undone',
  not_undone: 'Could not be undone',
  unknown: 'May have taken effect',
};

/** The step's own error, with its name and what has become of the effects before it. */
function failureOf({ label, failed: { error } }: Halt, { report }: Calls): Failure {
  const lists = Object.entries(report)
    .filter(([, labels]) => labels.length > 0)
    .map(([what, labels]) => [what as keyof typeof report, labels.slice(0, MOST_NAMED)] as const);

  const message = [
    // A `fail` step without an id is named after its code, which the caller has already.
    label === error.code ? error.message : `Step ${label}: ${error.message}`,
    ...lists.map(([what, labels]) => `${IN_WORDS[what]}: ${labels.join(', ')}.`),
  ].join(' ');

  const step = error.details?.step ? `${label}/${error.details.step}` : label;
  const details = { ...error.details, step, ...Object.fromEntries(lists) };
  return failure(error.code, message, { ...error, details });
}

/** An agent repeats a call that has been approved, which would repeat what came before the step. */
function withoutApproval(failed: Failure): Failure {
  const { step } = failed.error.details ?? {};
  const message = `Step ${step} needs a person's approval, but comes after a step with an effect.`;
  const suggestion = 'Call it with async: true, so that it can wait for the approval.';

  return failure('WORKFLOW_FAILED', message, { suggestion, details: failed.error.details });
}

/** Made once for a workflow. What it returns carries out one run, and never rejects for a step. */
export function engine({ steps, output }: Workflow) {
  const evaluator = new Evaluator();

  return async (scope: Scope, ports: Ports): Promise<Ending> => {
    const calls = new Calls(ports);
    const { isCancelled, abort } = ports;
    const frame: Frame = {
      scope,
      within: undefined,
      undos: [],
      isCancelled,
      abort,
      isHandled: () => false,
    };
    let halt: Halt;

    try {
      const last = await new Run(evaluator, calls, ports).sequence(steps, frame);
      const data = output === undefined ? last : evaluator.fill(output, scope, 'output');

      const outcome = { ok: true, data: data ?? null } as const;
      return { outcome, hadEffect: calls.hadEffect, isUnfinished: false };
    } catch (thrown) {
      halt = asHalt(thrown);
    }

    if (!halt.isPause) await calls.undo(frame.undos).catch((thrown) => (halt = asHalt(thrown)));

    const { hadEffect } = calls;
    const failed = failureOf(halt, calls);
    const isTooLate = hadEffect && !halt.isPause && failed.error.code === 'CONFIRMATION_REQUIRED';

    return {
      outcome: isTooLate ? withoutApproval(failed) : failed,
      hadEffect,
      isUnfinished: halt.isPause,
    };
  };
}
