import { expression } from '../../contracts/cel/expression.js';
import { inputContract } from '../../contracts/input/contract.js';
import { asCallersSee } from '../../contracts/manifest/bind.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { shapeOf } from '../../contracts/schema/shape.js';
import { parseTemplate } from '../../contracts/workflow/template.js';
import {
  callOf,
  type Step,
  type StepCall,
  type Workflow,
} from '../../contracts/workflow/workflow.js';
import { ANYTHING, described, eitherOf, type Known, listOf, objectOf, plain } from './known.js';
import { misfits } from './misfits.js';
import { deadReferences, deadReferencesIn, knownOf } from './references.js';

/** The manifest that a call would reach. */
export type Lookup = (call: StepCall) => Manifest | undefined;

/** What a step can read: the task's keys, which each step adds to, and the other variables. */
interface Place {
  task: Map<string, Known>;
  variables: Record<string, Known>;
}

const ERROR = objectOf(
  new Map(
    Object.entries({
      code: plain('string'),
      message: plain('string'),
      step: plain('string'),
      details: ANYTHING,
    }),
  ),
);

const CALLER = objectOf(
  new Map(
    Object.entries({
      agent: plain('string'),
      user: plain('string'),
      groups: listOf([plain('string')]),
    }),
  ),
);

const scopeOf = ({ task, variables }: Place) =>
  objectOf(new Map(Object.entries({ ...variables, task: objectOf(task) })));

const apart = ({ task, variables }: Place, more = {}): Place => ({
  task: new Map(task),
  variables: { ...variables, ...more },
});

/** Afterwards, a key holds what any of the branches gave it. */
function join(place: Place, branches: Place[]): void {
  for (const key of new Set(branches.flatMap(({ task }) => [...task.keys()]))) {
    place.task.set(
      key,
      eitherOf([...new Set(branches.flatMap(({ task }) => task.get(key) ?? []))]),
    );
  }
}

/** Follows each value from the schema that gives it to the schema that takes it. */
export function dataFlowFaults(manifest: Manifest, workflow: Workflow, lookup: Lookup): string[] {
  const faults: string[] = [];
  const note = (where: string, found: string[]) =>
    faults.push(...found.map((it) => `${where}: ${it}`));

  function value(source: unknown, place: Place, where: string): Known {
    const [template, scope] = [parseTemplate(source), scopeOf(place)];

    note(where, deadReferencesIn(template, scope));
    return knownOf(template, scope);
  }

  function call(it: StepCall, place: Place, where: string): Known {
    const input = value(it.input ?? {}, place, where);
    const skill = lookup(it);
    if (!skill) return ANYTHING;

    const { schema, leniency } = inputContract(asCallersSee(skill));
    note(where, misfits(input, shapeOf(schema), [`${it.skill}'s input`], leniency));

    // An external service may give more than its schema says.
    return skill.external_schemas ? ANYTHING : described(shapeOf(skill.output_schema ?? {}));
  }

  /** The results that a step may have. Empty if it always fails. */
  function action(step: Step, place: Place, where: string): Known[] {
    const { id = '', steps, parallel, fail, undo } = step;
    const made = callOf(step);

    if (steps) return sequence(steps, place);
    if (parallel) {
      const branches = parallel.map((it) => [it, apart(place)] as const);
      const results = branches.flatMap(([it, branch]) => follow(it, branch));

      join(
        place,
        branches.map(([, branch]) => branch),
      );
      return [listOf(results)];
    }
    if (!made) return [value(fail ?? step.value, place, where)].filter(() => !fail);

    const output = call(made, place, where);
    if (undo) call(undo, { ...place, task: new Map(place.task).set(id, output) }, `${where}, undo`);
    return [output];
  }

  function guarded(step: Step, place: Place, where: string): Known[] {
    const results = action(step, place, where);
    if (!step.on_error) return results;

    const branch = { ...place, variables: { ...place.variables, error: ERROR } };
    return [...results, ...sequence(step.on_error.steps, branch)];
  }

  function forEach(step: Step, place: Place, where: string): Known {
    const list = value(step.for_each, place, where);
    if (list.types && !list.types.has('array')) note(where, ['for_each: expected a list']);

    const inner = apart(place, { item: eitherOf(list.items()), index: plain('number') });
    return listOf(guarded(step, inner, where));
  }

  function follow(step: Step, place: Place): Known[] {
    const { id, when, fail, else: otherwise = [] } = step;
    const where = `step ${id ?? fail?.code ?? `"${when}"`}`;
    const [usual, instead] = [apart(place), apart(place)];

    if (when)
      note(where, deadReferences([expression(when)], scopeOf(apart(place, { now: ANYTHING }))));
    const results = [
      ...('for_each' in step ? [forEach(step, usual, where)] : guarded(step, usual, where)),
      ...sequence(otherwise, instead),
    ];

    join(place, [usual, instead]);
    if (id) place.task.set(id, eitherOf(results));
    return results;
  }

  function sequence(steps: Step[], place: Place): Known[] {
    let last: Known[] = [];

    for (const step of steps) {
      const maySkip = step.when && !step.else;
      last = [...(maySkip ? last : []), ...follow(step, place)];
    }
    return last;
  }

  const place: Place = {
    task: new Map(manifest.context?.reads?.map((key) => [key, ANYTHING])),
    variables: { input: described(shapeOf(manifest.input_schema)), user: ANYTHING, caller: CALLER },
  };

  const last = sequence(workflow.steps, place);
  const output = 'output' in workflow ? value(workflow.output, place, 'output') : eitherOf(last);

  faults.push(...misfits(output, shapeOf(manifest.output_schema ?? {}), ['output']));
  return [...new Set(faults)];
}
