import { type Static, Type } from '@sinclair/typebox';
import { Code, Label, OneOf, SkillName, Time, Token, Version } from '../fields.js';

/** The states of an effect that has not been undone, or may not have been. */
export const REMAINING = ['undoing', 'not_undone', 'unknown', 'no_undo'] as const;
export type Remaining = (typeof REMAINING)[number];

const Count = (description: string) => Type.Optional(Type.Integer({ minimum: 0, description }));

export const EffectCounts = Type.Object({
  undone: Count('Steps that were undone.'),
  undoing: Count('Steps whose undo is still to come.'),
  not_undone: Count('Steps whose undo has failed.'),
  unknown: Count('Calls that may have taken effect.'),
  no_undo: Count('Steps that took effect and have no undo.'),
});
export type EffectCounts = Static<typeof EffectCounts>;

export const remainingIn = (counts: EffectCounts = {}): number =>
  REMAINING.reduce((sum, state) => sum + (counts[state] ?? 0), 0);

/** A run of a workflow that has left effects behind. */
export const WorkflowRun = Type.Object({
  run_id: Token,
  skill: SkillName,
  version: Version,
  agent: Token,
  user: Type.Optional(Type.String()),
  trace_id: Type.String(),
  job_id: Type.Optional(Token),
  started_at: Time,
  error_code: Type.Optional(Code),
  orphaned: Type.Optional(
    Type.Boolean({ description: 'Its router went away, so its caller may not have been told.' }),
  ),
  counts: EffectCounts,
});
export type WorkflowRun = Static<typeof WorkflowRun>;

export const RemainingEffect = Type.Object({
  step: Type.String(),
  skill: SkillName,
  state: OneOf(...REMAINING),
  undo: Type.Optional(Type.Object({ skill: SkillName, input: Type.Optional(Type.Unknown()) })),
  undo_unknown: Type.Optional(Type.Boolean({ description: 'Its undo may have taken effect.' })),
  error: Type.Optional(Type.Object({ code: Code, message: Type.String() })),
});
export type RemainingEffect = Static<typeof RemainingEffect>;

export const EffectsRequest = Type.Object({
  op: OneOf('list', 'get', 'retry', 'dismiss'),
  run_id: Type.Optional(Token),
  step: Type.Optional(Type.String({ minLength: 1, description: 'Default: all of the run.' })),
  skill: Type.Optional(SkillName),
  cursor: Type.Optional(Label),
});
export type EffectsRequest = Static<typeof EffectsRequest>;

export const RunPage = Type.Object({ runs: Type.Array(WorkflowRun), cursor: Type.Optional(Label) });
export type RunPage = Static<typeof RunPage>;

export const EffectPage = Type.Object({
  run: WorkflowRun,
  effects: Type.Array(RemainingEffect),
  cursor: Type.Optional(Label),
});
export type EffectPage = Static<typeof EffectPage>;

export const EffectsChanged = Type.Object({
  run: WorkflowRun,
  changed: Type.Integer({ description: 'How many effects are being retried, or were dismissed.' }),
});
export type EffectsChanged = Static<typeof EffectsChanged>;
