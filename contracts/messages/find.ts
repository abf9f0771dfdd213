import { type Static, Type } from '@sinclair/typebox';
import { Closed, Label, OneOf, SkillName, Text, Token } from '../fields.js';
import { Card } from './cards.js';
import { forUser } from './user.js';

export const DEFAULT_TOP_K = 5;
export const MAX_TOP_K = 10;
/** The rest of a longer request is not read. */
export const LONGEST_REQUEST = 2000;

export const FindRequest = Type.Object({
  query: Text,
  top_k: Type.Optional(Type.Integer({ minimum: 1, maximum: MAX_TOP_K })),
  tags: Type.Optional(Type.Array(Label, { maxItems: 64 })),
  ...forUser,
  session_id: Type.Optional(Label),
  trace_id: Type.Optional(Label),
});
export type FindRequest = Static<typeof FindRequest>;

export const FindMode = OneOf('keyword', 'indexing', 'hybrid');
export type FindMode = Static<typeof FindMode>;

export const Candidate = Type.Object({
  name: SkillName,
  score: Type.Number({ minimum: 0, maximum: 1 }),
});
export type Candidate = Static<typeof Candidate>;

export const Shortlist = Type.Object({
  decision_id: Token,
  mode: FindMode,
  hint: Type.Optional(
    Type.String({ description: 'For people: why the mode is not hybrid, and what to do.' }),
  ),
  skills: Type.Array(Type.Object({ ...Candidate.properties, card: Card })),
});
export type Shortlist = Static<typeof Shortlist>;

export const Feedback = Type.Object({
  decision_id: Token,
  skill: Type.Optional(SkillName),
  helpful: Type.Optional(Type.Boolean({ description: 'True if left out.' })),
  ...forUser,
});
export type Feedback = Static<typeof Feedback>;

export const Lesson = Type.Object({
  skill: Type.Optional(SkillName),
  learned: Type.Boolean({ description: "Whether it will weigh in the agent's later requests." }),
});
export type Lesson = Static<typeof Lesson>;

/**
 * Unknown fields are refused, since a request with neither field erases all feedback, and so would
 * a typo.
 */
export const Forgetting = Closed({ agent: Type.Optional(Token), skill: Type.Optional(SkillName) });
export type Forgetting = Static<typeof Forgetting>;

export const Forgotten = Type.Object({ requests: Type.Integer() });
export type Forgotten = Static<typeof Forgotten>;
