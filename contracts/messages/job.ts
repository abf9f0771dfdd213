import { type Static, Type } from '@sinclair/typebox';
import { Answer } from '../answer.js';
import { Milliseconds, OneOf, SkillName, Time, Token } from '../fields.js';
import { forUser } from './user.js';

export const Progress = Type.Record(Type.String(), Type.Unknown());
export type Progress = Static<typeof Progress>;

export const JobRequest = Type.Object({
  op: OneOf('get', 'wait', 'cancel'),
  job_id: Token,
  timeout_ms: Type.Optional(Milliseconds),
  ...forUser,
});

export const Job = Type.Object({
  job_id: Token,
  skill: SkillName,
  state: OneOf('queued', 'running', 'waiting', 'done'),
  created_at: Time,
  updated_at: Time,
  waiting_for: Type.Optional(
    Type.String({ description: 'The error code of the failure that the job is waiting out.' }),
  ),
  approval_id: Type.Optional(Token),
  progress: Type.Optional(Progress),
  result: Type.Optional(Type.Unsafe<Answer>(Answer)),
});
export type Job = Static<typeof Job>;
