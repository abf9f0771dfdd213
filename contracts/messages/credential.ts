import { type Static, type TProperties, Type } from '@sinclair/typebox';
import { Label, Time, Token } from '../fields.js';
import { MAX_SECRET_LENGTH } from '../secret-text.js';
import { CredentialKind } from '../upstream.js';
import { forUser } from './user.js';

const Sealed = Type.String({
  maxLength: 4 * MAX_SECRET_LENGTH,
  description: 'The label from sealing_key and then the secret, sealed to its public key.',
});

/** The id of a link or of a flow. */
export const CONNECT_ID = /^[0-9a-f]{56}$/;
const ConnectId = Type.String({ pattern: CONNECT_ID.source });

const Browser = Type.String({
  minLength: 32,
  maxLength: 256,
  description: 'A hash of the secret in the cookie of the browser that the flow belongs to.',
});

const op = <Name extends string, Fields extends TProperties>(name: Name, fields: Fields) =>
  Type.Object({ op: Type.Literal(name), ...fields });

/** What an agent may ask, by `op`. Only the gateway that mesh.yaml names may begin and finish. */
export const CREDENTIAL_REQUESTS = {
  list: op('list', {}),
  link: op('link', { credential: Token }),
  sealing_key: op('sealing_key', { credential: Token }),
  set: op('set', { credential: Token, sealed: Sealed }),
  revoke: op('revoke', { credential: Token }),
  gateway: op('gateway', {}),
  begin: op('begin', {
    link: ConnectId,
    browser: Browser,
    signed_in: Type.Union([Label, Type.Literal(false)], {
      description: 'The user who has signed in, or false on a gateway without an issuer.',
    }),
  }),
  finish: op('finish', {
    flow: ConnectId,
    browser: Browser,
    credential: Token,
    iss: Type.Optional(Type.String({ maxLength: 2000 })),
    sealed: Sealed,
  }),
};

const selection = {
  credential: Type.Optional(Token),
  agent: Type.Optional(Token),
  user: Type.Optional(Label),
};

/** What an operator may ask, by `op`. `set` stores a client secret. */
export const ADMIN_CREDENTIAL_REQUESTS = {
  list: op('list', selection),
  revoke: op('revoke', selection),
  sealing_key: CREDENTIAL_REQUESTS.sealing_key,
  set: CREDENTIAL_REQUESTS.set,
};

export const CredentialStatus = Type.Object({
  credential: Token,
  kind: CredentialKind,
  title: Type.String(),
  connected: Type.Boolean(),
  granted_at: Type.Optional(Time),
});
export type CredentialStatus = Static<typeof CredentialStatus>;

export const CredentialList = Type.Object({ credentials: Type.Array(CredentialStatus) });
export type CredentialList = Static<typeof CredentialList>;

export const Link = Type.Object({ url: Type.String(), expires_at: Time });
export type Link = Static<typeof Link>;

export const SealingKey = Type.Object({ public_key: Type.String(), label: Type.String() });
export type SealingKey = Static<typeof SealingKey>;

export const Revoked = Type.Object({
  revoked: Type.Integer(),
  revoked_at_provider: Type.Integer({
    description: 'How many of them the provider has confirmed.',
  }),
  more: Type.Optional(Type.Boolean({ description: 'Others may match. Send the request again.' })),
});
export type Revoked = Static<typeof Revoked>;

export const GatewayAddress = Type.Object({ url: Type.String() });
export type GatewayAddress = Static<typeof GatewayAddress>;

/** What the page of a flow shows. */
export const Flow = Type.Object({
  flow: ConnectId,
  credential: Token,
  title: Type.String(),
  help: Type.Optional(Type.String()),
  owners: Type.Array(Token),
  scopes: Type.Array(Type.String()),
  agent: Token,
  user: Type.Optional(Label),
  authorization_url: Type.Optional(Type.String({ description: 'None for a key that is pasted.' })),
});
export type Flow = Static<typeof Flow>;

export const GrantSummary = Type.Object({
  credential: Token,
  agent: Token,
  user: Type.Optional(Label),
  granted_at: Time,
  outdated: Type.Optional(
    Type.Boolean({ description: 'Its entry in mesh.yaml has changed or gone, so it is not used.' }),
  ),
});
export type GrantSummary = Static<typeof GrantSummary>;

export const GrantList = Type.Object({
  grants: Type.Array(GrantSummary),
  more: Type.Optional(Type.Boolean()),
});
export type GrantList = Static<typeof GrantList>;

const anyOf = (requests: TProperties) => Type.Union(Object.values(requests));

export const CredentialRequest = Type.Intersect([anyOf(CREDENTIAL_REQUESTS), Type.Object(forUser)]);
export const CredentialAnswer = Type.Union([
  CredentialList,
  CredentialStatus,
  Link,
  SealingKey,
  Revoked,
  GatewayAddress,
  Flow,
]);

export const AdminCredentialRequest = anyOf(ADMIN_CREDENTIAL_REQUESTS);
export const AdminCredentialAnswer = Type.Union([
  GrantList,
  Revoked,
  SealingKey,
  Type.Object({ credential: Token }),
]);
