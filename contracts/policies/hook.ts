import { type Static, Type } from '@sinclair/typebox';
import { MeshError } from '../answer.js';
import { AnyObject, Closed, OneOf, SkillName, Token, Version } from '../fields.js';
import { Caller } from '../messages/user.js';

/** The input of a skill that a policy names in `before` or `after`. */
export const HookInput = Type.Object({
  policy: Token,
  phase: OneOf('before', 'after'),
  skill: SkillName,
  version: Version,
  caller: Caller,
  dry_run: Type.Boolean({ description: 'Whether the call in question is a dry run.' }),
  input: Type.Record(Type.String(), Type.Unknown(), {
    description: 'With its defaults, and without its bound fields.',
  }),
  output: Type.Optional(Type.Unknown({ description: 'After a call that has succeeded.' })),
  error: Type.Optional(MeshError),
});
export type HookInput = Static<typeof HookInput>;

const ErrorChange = Type.Partial(
  Closed({ message: Type.String(), suggestion: Type.String(), details: AnyObject }),
);

/** Its output. `change` comes with one of `input`, `output` and `error`, and `refuse` may have a `message`. */
export const HookVerdict = Closed({
  verdict: OneOf('allow', 'change', 'refuse'),
  message: Type.Optional(
    Type.String({ minLength: 1, maxLength: 1000, description: 'Why it refuses.' }),
  ),
  input: Type.Optional(AnyObject),
  output: Type.Optional(Type.Unknown()),
  error: Type.Optional(ErrorChange),
});
export type HookVerdict = Static<typeof HookVerdict>;
