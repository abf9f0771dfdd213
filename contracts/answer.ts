import { type Static, type TSchema, Type } from '@sinclair/typebox';
import { Code, Milliseconds, OneOf, RequestId } from './fields.js';
import { ApplyingPolicy } from './policies/policy.js';

export const MeshError = Type.Object({
  code: Code,
  message: Type.String(),
  retryable: Type.Boolean({ description: 'Whether the same call is safe and worth repeating.' }),
  suggestion: Type.String({ description: 'What to do next, written for a model.' }),
  retry_after_ms: Type.Optional(Milliseconds),
  details: Type.Optional(Type.Record(Type.String(), Type.Unknown())),
});
export type MeshError = Static<typeof MeshError>;

export const Warning = Type.Object({ code: Code, message: Type.String() });
export type Warning = Static<typeof Warning>;

export const Failure = Type.Object({ ok: Type.Literal(false), error: MeshError });
export type Failure = Static<typeof Failure>;

export const Outcome = <Data extends TSchema>(data: Data) =>
  Type.Union([Type.Object({ ok: Type.Literal(true), data }), Failure]);
export type Outcome<Data = unknown> = { ok: true; data: Data } | Failure;

export const EffectReport = Type.Object({
  started: Type.Boolean({ description: 'Whether code ran and was not undone.' }),
  effect: OneOf('none', 'possible', 'done'),
  unfinished: Type.Boolean({ description: 'Whether a repeat under its key takes it further.' }),
  held_key: Type.Boolean({
    description: 'Whether it held its key, and so answers for earlier requests under that key.',
  }),
});
export type EffectReport = Static<typeof EffectReport>;

/** What an answer says about its call. A call that was refused early has only the first few. */
export const CallFacts = Type.Object({
  id: Type.Optional(RequestId),
  call_id: Type.String(),
  trace_id: Type.String(),
  attempts: Type.Integer(),
  duration_ms: Type.Number(),
  warnings: Type.Array(Warning),
  skill: Type.Optional(Type.String()),
  version: Type.Optional(Type.String()),
  runner_id: Type.Optional(Type.String()),
  policies: Type.Optional(
    Type.Array(ApplyingPolicy, { description: 'In a dry run: those that apply.' }),
  ),
  /** Only the failure of a call with `via` has it. */
  effect_report: Type.Optional(EffectReport),
});
export type CallFacts = Static<typeof CallFacts>;

export const Answer = Type.Intersect([Outcome(Type.Unknown()), Type.Partial(CallFacts)]);

/** The answer to a call. A failure lacks the facts when no router saw the call. */
export type Answer<Data = unknown> =
  ({ ok: true; data: Data } & CallFacts) | (Failure & Partial<CallFacts>);
