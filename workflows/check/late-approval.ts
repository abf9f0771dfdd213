import type { Manifest } from '../../contracts/manifest/manifest.js';
import {
  callOf,
  callsIn,
  listsIn,
  type Step,
  type StepCall,
} from '../../contracts/workflow/workflow.js';
import type { Lookup } from './data-flow.js';
import { repeats } from './order.js';

/** A step that may ask for approval when its run can no longer be repeated from the start. */
export interface LateApproval {
  step: Step;
  /** The skill that asks: the step's own, or one in the workflow that the step calls. */
  asking: string;
  /** The skill that has had its effect by then. Undefined if it is the step's undo that asks. */
  effect?: string;
}

/**
 * Gives a search for the first skill that some calls reach and that passes the test. Unlike `reached`,
 * it remembers what it found in each workflow, so asking once for every step stays cheap.
 */
function firstReached(lookup: Lookup, test: (skill: Manifest) => unknown) {
  const known = new Map<Manifest, string | undefined>();

  return function search(calls: StepCall[]): string | undefined {
    for (const skill of calls.flatMap((call) => lookup(call) ?? [])) {
      if (!known.has(skill)) {
        // This ends a cycle, which is refused elsewhere.
        known.set(skill, undefined);
        known.set(skill, test(skill) ? skill.name : search(callsIn(skill.workflow?.steps ?? [])));
      }
      if (known.get(skill)) return known.get(skill);
    }
    return undefined;
  };
}

/**
 * Gives a search for steps that may need approval after an earlier step has had an effect. The caller
 * repeats an approved call from its start, which would repeat that effect. Only a job may do this,
 * since it waits instead.
 */
export function lateApprovalSearch(
  lookup: Lookup,
  needsApproval: (skill: Manifest) => unknown,
): (steps: Step[]) => LateApproval[] {
  const firstEffect = firstReached(lookup, (it) => !it.read_only);
  const firstAsking = firstReached(lookup, needsApproval);

  const effectIn = (step: Step) => firstEffect(callsIn([step]));
  const askingIn = (call: StepCall | undefined) => call && firstAsking([call]);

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

  return (steps) => inSequence(steps, undefined);
}

/** The steps that ask too late because of their skills' own `confirm`. */
export function lateApprovalFaults(steps: Step[], lookup: Lookup): string[] {
  const search = lateApprovalSearch(lookup, (it) => it.confirm);

  return search(steps).map(({ step, effect }) => {
    const when = effect ? `when ${effect} has had its effect` : 'to be undone';
    return `step ${step.id} may need approval ${when}; add "async: true", so that it can wait`;
  });
}
