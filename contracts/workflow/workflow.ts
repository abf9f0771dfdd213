import { type Static, Type } from '@sinclair/typebox';
import { Closed, Code, Label, SkillName, Timeout } from '../fields.js';

const Id = Type.String({
  pattern: '^[A-Za-z][A-Za-z0-9_]{0,63}$',
  'x-expected': 'a name of letters, digits and _, such as order_details',
});

/** `stepFaults` reads each of these as a step in turn. */
const Inner = Type.Array(Type.Unsafe<object>({ type: 'object' }), { minItems: 1 });

const call = {
  skill: SkillName,
  version: Type.Optional(Label),
  input: Type.Optional(Type.Unknown({ description: 'A template that gives an object.' })),
  timeout_ms: Type.Optional(Timeout),
};
const StepCall = Closed(call);
export type StepCall = Static<typeof StepCall>;

export const StepSource = Type.Partial(
  Closed({
    id: Id,
    when: Type.String({ minLength: 1, description: 'A condition in CEL.' }),
    else: Inner,
    for_each: Type.Unknown({ description: 'A template that gives a list.' }),
    concurrency: Type.Integer({ minimum: 1, maximum: 256 }),

    ...call,
    undo: StepCall,
    steps: Inner,
    parallel: Inner,
    value: Type.Unknown({ description: 'A template.' }),
    fail: Closed({ code: Code, message: Type.String(), suggestion: Type.Optional(Type.String()) }),

    on_error: Closed({ codes: Type.Optional(Type.Array(Code, { minItems: 1 })), steps: Inner }),
  }),
);

/** A step that `checkManifest` has passed. */
export interface Step
  extends Omit<Static<typeof StepSource>, 'else' | 'steps' | 'parallel' | 'on_error'> {
  else?: Step[];
  steps?: Step[];
  parallel?: Step[];
  on_error?: { codes?: string[]; steps: Step[] };
}

export const Workflow = Closed({
  steps: Type.Array(Type.Unsafe<Step>(StepSource), { minItems: 1 }),
  output: Type.Optional(
    Type.Unknown({ description: "A template. Default: the last step's result." }),
  ),
});
export type Workflow = Static<typeof Workflow>;

/** The lists of steps inside a step, by where they stand. */
export const listsIn = (step: Step): [string, Step[]][] =>
  Object.entries({
    steps: step.steps,
    parallel: step.parallel,
    else: step.else,
    'on_error.steps': step.on_error?.steps,
  }).filter((entry): entry is [string, Step[]] => entry[1] !== undefined);

export const everyStep = (steps: Step[]): Step[] =>
  steps.flatMap((step) => [step, ...listsIn(step).flatMap(([, inner]) => everyStep(inner))]);

/** The steps that every successful run takes, and that nothing catches if they fail. */
export const certainSteps = (steps: Step[]): Step[] =>
  steps
    .filter(({ when, for_each, on_error }) => !when && for_each === undefined && !on_error)
    .flatMap((step) => [step, ...certainSteps(step.steps ?? step.parallel ?? [])]);

export const callOf = ({ skill, version, input, timeout_ms }: Step): StepCall | undefined =>
  skill === undefined ? undefined : { skill, version, input, timeout_ms };

/** Every call that these steps can make, those that undo included. */
export const callsIn = (steps: Step[]): StepCall[] =>
  everyStep(steps).flatMap((step) => [callOf(step) ?? [], step.undo ?? []].flat());
