import { type Static, Type } from '@sinclair/typebox';
import { Label, OneOf, SentAt } from '../fields.js';
import { forUser } from './user.js';

/** For each session, each task, and each call of a task. */
export const MAX_ZONE_BYTES = 512 * 1024;
export const MAX_ZONE_KEYS = 1000;

const valuesSchema = (description?: string) =>
  Type.Unsafe<Record<string, unknown>>({
    type: 'object',
    propertyNames: { minLength: 1, maxLength: 256 },
    ...(description && { description }),
  });

export const Values = valuesSchema();

export const ContextRequest = Type.Object({
  op: OneOf('get', 'set', 'end'),
  zone: OneOf('user', 'task', 'skill'),
  ...forUser,
  session_id: Type.Optional(Label),
  task_id: Type.Optional(Label),
  call_id: Type.Optional(Label),
  values: Type.Optional(valuesSchema('The keys to set. null removes one.')),
  expect: Type.Optional(valuesSchema('Set only if these keys hold these values.')),
  sent_at: Type.Optional(SentAt),
});
/** As a program writes it. The client adds `sent_at`. */
export type ContextRequest = Omit<Static<typeof ContextRequest>, 'sent_at'>;

/** What goes to a runner with a call, and what comes back: its writes and its own notes. */
export const CallContext = Type.Object({
  task: Type.Optional(Values),
  skill: Type.Optional(Values),
});
export type CallContext = Static<typeof CallContext>;
