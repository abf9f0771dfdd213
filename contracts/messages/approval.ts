import { type Static, Type } from '@sinclair/typebox';
import { Milliseconds, OneOf, SkillName, Time, Token } from '../fields.js';
import { forUser } from './user.js';

const Reason = Type.String({ maxLength: 500 });
const State = OneOf('pending', 'approved', 'denied', 'spent', 'expired', 'withdrawn');
const Values = Type.Record(Type.String(), Type.Unknown());

export const Approval = Type.Object({
  approval_id: Token,
  state: State,
  agent: Token,
  user: Type.Optional(Type.String()),
  groups: Type.Optional(Type.Array(Type.String())),
  skill: SkillName,
  version: Type.String(),
  input: Type.Unknown(),
  session_id: Type.Optional(Type.String()),
  task_id: Type.Optional(Type.String()),
  context: Type.Optional(
    Type.Object(
      { user: Type.Optional(Values), task: Type.Optional(Values) },
      { description: 'The values that the call will read beside its input.' },
    ),
  ),
  job_id: Type.Optional(Token),
  summary: Type.String({ description: 'What the dry run said that the call would do.' }),
  expires_at: Time,
  decision: Type.Optional(OneOf('approved', 'denied')),
  approver: Type.Optional(Token),
  reason: Type.Optional(Reason),
});
export type Approval = Static<typeof Approval>;

export const ApprovalRequest = Type.Object({
  op: OneOf('list', 'get', 'approve', 'deny'),
  approval_id: Type.Optional(Token),
  reason: Type.Optional(Reason),
});

export const PendingApprovals = Type.Object({
  approvals: Type.Array(Approval, { description: 'The oldest first.' }),
  more: Type.Boolean(),
});
export type PendingApprovals = Static<typeof PendingApprovals>;

export const DecisionRequest = Type.Object({
  approval_id: Token,
  timeout_ms: Type.Optional(Milliseconds),
  ...forUser,
});

export const Decision = Type.Pick(Approval, ['approval_id', 'state', 'approver', 'reason']);
export type Decision = Static<typeof Decision>;
