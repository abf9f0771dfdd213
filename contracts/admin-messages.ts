import { type Static, Type } from '@sinclair/typebox';
import { OneOf, SkillName, Token, Version } from './fields.js';

export const SkillState = OneOf('active', 'deprecated', 'disabled');
export type SkillState = Static<typeof SkillState>;

export const PromoteRequest = Type.Object({ skill: SkillName, version: Type.Optional(Version) });
export type PromoteRequest = Static<typeof PromoteRequest>;

export const Promotion = Type.Object({
  skill: SkillName,
  version: Version,
  previous: Type.Optional(Version),
});
export type Promotion = Static<typeof Promotion>;

export const StateChange = Type.Object({
  skill: SkillName,
  state: SkillState,
  reason: Type.Optional(Type.String({ maxLength: 500, description: 'Callers are told this.' })),
});
export type StateChange = Static<typeof StateChange>;

export const Settlement = Type.Object({
  key_id: Token,
  outcome: OneOf('happened', 'did_not_happen'),
  data: Type.Optional(Type.Unknown({ description: 'The output of a call that happened.' })),
});
export type Settlement = Static<typeof Settlement>;
