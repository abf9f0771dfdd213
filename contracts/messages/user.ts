import { type Static, Type } from '@sinclair/typebox';
import { Label, Token } from '../fields.js';

const MOST_GROUPS = 1000;

/** The person for whom an agent acts. The mesh takes the agent's word for it. */
export const User = Type.Object({
  id: Label,
  groups: Type.Optional(Type.Array(Label, { maxItems: MOST_GROUPS })),
});
export type User = Static<typeof User>;

/** The field that every request of an agent may have. */
export const forUser = { on_behalf_of: Type.Optional(User) };

/** Who makes a request. Two agents may use one id for different people, so it takes both to name a user. */
export interface Principal {
  readonly agent: string;
  readonly user?: User | undefined;
}

/** What conditions, `bind` and workflows read as `caller`. */
export const Caller = Type.Object({
  agent: Token,
  user: Type.Optional(Label),
  groups: Type.Array(Label),
});
export type Caller = Static<typeof Caller>;

/** Without a user it has no `user`, so that an expression that needs one cannot be decided. */
export const callerOf = ({ agent, user }: Principal): Caller =>
  user ? { agent, user: user.id, groups: user.groups ?? [] } : { agent, groups: [] };

/** How events and records name a principal. */
export interface PrincipalNames {
  agent: string;
  user?: string | undefined;
}

export const namesOf = ({ agent, user }: Principal): PrincipalNames => ({ agent, user: user?.id });

/** An agent that names no user reaches only what was made without one. */
export const belongsTo = (record: PrincipalNames, { agent, user }: Principal): boolean =>
  record.agent === agent && record.user === user?.id;

/** Stands for a principal in the hash of a stored key. Without a user it is just the agent's name. */
export const keyOwnerOf = ({ agent, user }: Principal): string | string[] =>
  user ? [agent, user.id] : agent;
