import type { Manifest } from '../../contracts/manifest/manifest.js';
import { callOf, listsIn, type Step, type StepCall } from '../../contracts/workflow/workflow.js';
import type { Lookup } from './data-flow.js';
import { reached, repeats } from './order.js';

/** A step that may ask for approval when its run can no longer be repeated from the start. */
export interface LateApproval {
  step: Step;
  /** The skill that asks: the step's own, or one in the workflow that the step calls. */
  asking: string;
  /** The skill that has had its effect by then. Undefined if it is the step's undo that asks. */
  effect?: string;
}

/**
 * Finds steps that may need approval after an earlier step has had an effect. The caller repeats an
 * approved call from its start, which would repeat that effect. Only a job may do this, since it
 * waits instead.
 */
export function lateApprovals(
  steps: Step[],
  lookup: Lookup,
  needsApproval: (skill: Manifest) => unknown,
): LateApproval[] {
  const effectIn = (step: Step) => reached([step], lookup).find((it) => !it.read_only)?.name;
  const askingIn = (call: StepCall | undefined) =>
    call && reached([call], lookup).find(needsApproval)?.name;

  function inParallel(branches: Step[], before: string | undefined): LateApproval[] {
    const effects = branches.map(effectIn);
    const besides = (at: number) => effects.find((it, other) => it && other !== at);

    return branches.flatMap((it, at) => within(it, before ?? besides(at)));
  }

  function within(step: Step, before: string | undefined): LateApproval[] {
    const effect = before ?? (repeats(step) ? effectIn(step) : undefined);
    const [asking, askingToUndo] = [effect && askingIn(callOf(step)), askingIn(step.undo)];

    return [
      ...(asking ? [{ step, asking, effect }] : []),
      ...(askingToUndo ? [{ step, asking: askingToUndo }] : []),
      ...listsIn(step).flatMap(([field, inner]) => {
        if (field === 'parallel') return inParallel(inner, effect);

        const failed =
          field === 'on_error.steps' ? effectIn({ ...step, on_error: undefined }) : undefined;
        return inSequence(inner, effect ?? failed);
      }),
    ];
  }

  function inSequence(list: Step[], before: string | undefined): LateApproval[] {
    let effect = before;

    return list.flatMap((step) => {
      const found = within(step, effect);
      effect ??= effectIn(step);
      return found;
    });
  }

  return inSequence(steps, undefined);
}

/** The steps that ask too late because of their skills' own `confirm`. */
export const lateApprovalFaults = (steps: Step[], lookup: Lookup): string[] =>
  lateApprovals(steps, lookup, (it) => it.confirm).map(({ step, effect }) => {
    const when = effect ? `when ${effect} has had its effect` : 'to be undone';
    return `step ${step.id} may need approval ${when}; add "async: true", so that it can wait`;
  });
