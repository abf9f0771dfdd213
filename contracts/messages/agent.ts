import { type Static, Type } from '@sinclair/typebox';
import { Label, OneOf, RequestId, SentAt, SkillName, Timeout, Token } from '../fields.js';
import { forUser } from './user.js';

/** How often a call, with the calls that it leads to, may pass from one mesh to another. */
export const MAX_HOPS = 8;

export const Via = Type.Array(Token, {
  minItems: 1,
  maxItems: MAX_HOPS,
  description: 'For a call that another mesh forwards: an entry for each hop that has led to it.',
});

export const Invocation = Type.Object({
  skill: SkillName,
  input: Type.Optional(Type.Unknown({ description: 'An object; {} if left out.' })),
  id: Type.Optional(RequestId),
  version: Type.Optional(Label),
  trace_id: Type.Optional(Label),
  traceparent: Type.Optional(Type.String({ maxLength: 512 })),
  timeout_ms: Type.Optional(Timeout),
  ...forUser,
  session_id: Type.Optional(Label),
  task_id: Type.Optional(Label),
  idempotency_key: Type.Optional(Label),
  approval_id: Type.Optional(Token),
  decision_id: Type.Optional(Token),
  dry_run: Type.Optional(Type.Boolean()),
  async: Type.Optional(Type.Boolean()),
  cancel_key: Type.Optional(Label),
  via: Type.Optional(Via),
  resend_key: Type.Optional(
    Type.String({
      minLength: 1,
      maxLength: 256,
      description: 'Unique to this call, from a client that sends it again if its router dies.',
    }),
  ),
  resent: Type.Optional(Type.Boolean()),
  sent_at: Type.Optional(SentAt),
});
export type Invocation = Static<typeof Invocation>;

export const ListRequest = Type.Object({
  tags: Type.Optional(Type.Array(Label, { maxItems: 64 })),
  cursor: Type.Optional(Label),
  ...forUser,
});
export type ListRequest = Static<typeof ListRequest>;

export const SkillSummary = Type.Object({
  name: SkillName,
  version: Type.String(),
  state: OneOf('active', 'deprecated', 'disabled', 'staged'),
  runners: Type.Integer({ description: 'How many live runners host this version.' }),
  health: Type.Number({ description: 'From 1 (healthy) down to 0 (its breaker is open).' }),
  owner: Type.String(),
  description: Type.String(),
  tags: Type.Array(Type.String()),
  staged: Type.Optional(
    Type.Array(
      Type.Object({ version: Type.String(), reason: Type.String(), runners: Type.Integer() }),
      { description: 'Versions that have a runner and get no traffic.' },
    ),
  ),
});
export type SkillSummary = Static<typeof SkillSummary>;

export const SkillPage = Type.Object({
  skills: Type.Array(SkillSummary),
  cursor: Type.Optional(Label),
});
export type SkillPage = Static<typeof SkillPage>;

export const DescribeRequest = Type.Object({
  skill: SkillName,
  version: Type.Optional(Label),
  ...forUser,
});
export type DescribeRequest = Static<typeof DescribeRequest>;
