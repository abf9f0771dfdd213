import { type Static, Type } from '@sinclair/typebox';
import { Code, Label, OneOf, SkillName, SkillPattern, Time, Token } from '../fields.js';
import { AUDIT_KINDS, AUDIT_OUTCOMES } from '../names.js';

const Cut = (what: string) =>
  Type.Integer({ description: `Set if the ${what} is abridged: how many bytes the whole had.` });

/** What is on record before a call, an operator's change or an approver's decision takes place. */
const AuditStart = Type.Object({
  id: Type.String({ ...Token, description: 'For a call, its call_id.' }),
  kind: OneOf(...AUDIT_KINDS),
  ...Type.Partial(
    Type.Object({
      action: Type.String({ description: 'What an operator or an approver did.' }),
      operator: Token,
      agent: Token,
      user: Type.String(),
      groups: Type.Array(Type.String()),
      groups_cut: Type.Integer({ description: 'Set if some are left out: how many there were.' }),
      skill: SkillName,
      version: Type.String(),
      approver: Token,
      approval_id: Token,
      trace_id: Type.String(),
      parent_call_id: Token,
      step: Type.String(),
      fallback: Type.Boolean(),
      job_id: Token,
      key_id: Token,
      input: Type.Unknown(),
      input_cut: Cut('input'),
    }),
  ).properties,
});
export type AuditStart = Static<typeof AuditStart>;

const AuditEnd = Type.Object({
  outcome: OneOf(...AUDIT_OUTCOMES),
  ...Type.Partial(
    Type.Object({
      effect: OneOf('none', 'possible', 'done'),
      error_code: Code,
      policy: Type.String({ description: 'The policy that refused the call or its result.' }),
      message: Type.String(),
      output: Type.Unknown(),
      output_cut: Cut('output'),
      resolved: OneOf('recovered', 'settled'),
    }),
  ).properties,
});
export type AuditEnd = Static<typeof AuditEnd>;

export const AuditRecord = Type.Object({
  time: Time,
  ...AuditStart.properties,
  ended_at: Type.Optional(Time),
  ...AuditEnd.properties,
});
export type AuditRecord = Static<typeof AuditRecord>;

/** It is closed, since a misspelt filter would give other records than were asked for. */
export const AuditQuery = Type.Partial(
  Type.Object(
    {
      since: Time,
      until: Type.String({ ...Time, description: 'Records that began before this.' }),
      kind: OneOf(...AUDIT_KINDS),
      skill: SkillPattern,
      user: Label,
      agent: Token,
      approver: Token,
      operator: Token,
      outcome: OneOf(...AUDIT_OUTCOMES),
      cursor: Type.String({ pattern: '^[1-9]\\d{0,14}$', 'x-expected': 'the cursor of a page' }),
    },
    { additionalProperties: false },
  ),
);
export type AuditQuery = Static<typeof AuditQuery>;

export const AuditPage = Type.Object({
  records: Type.Array(AuditRecord, { description: 'The oldest first. Any page may be empty.' }),
  kept_since: Type.String({ ...Time, description: 'The store has nothing from before this.' }),
  cursor: Type.Optional(Label),
});
export type AuditPage = Static<typeof AuditPage>;
