import { type Static, Type } from '@sinclair/typebox';
import { holdsLogin, isProtected } from '../util/urls.js';
import { Closed, Label, OneOf, SkillPattern, Token } from './fields.js';

export const MOST_UPSTREAMS = 100;

const Url = Type.String({ minLength: 1, maxLength: 2000 });

const Scope = Type.String({
  pattern: '^[!#-\\[\\]-~]{1,256}$',
  'x-expected': 'one scope, with no space or quote',
});

const Parameters = Type.Unsafe<Record<string, string>>({
  type: 'object',
  maxProperties: 32,
  propertyNames: { pattern: '^[A-Za-z][\\w.-]{0,63}$' },
  additionalProperties: Type.String({ maxLength: 2000 }),
});

const OAuthFields = Type.Partial(
  Type.Object({
    issuer: Url,
    authorization_url: Url,
    token_url: Url,
    revocation_url: Url,
    client_id: Label,
    client_auth: OneOf('client_secret_post', 'client_secret_basic', 'none'),
    scopes: Type.Array(Scope, { maxItems: 100 }),
    resource: Url,
    params: Parameters,
  }),
);

export const CredentialKind = OneOf('oauth', 'api_key', 'client_credentials');

/** An entry of `credentials` in mesh.yaml: a service that skills call, and how to get its token. */
export const Upstream = Closed({
  kind: CredentialKind,
  owners: Type.Array(Token, { minItems: 1, maxItems: 1024 }),
  skills: Type.Optional(Type.Array(SkillPattern, { minItems: 1, maxItems: 1000 })),
  title: Type.Optional(Label),
  help: Type.Optional(Type.String({ maxLength: 1000 })),
  ...OAuthFields.properties,
});
export type Upstream = Static<typeof Upstream>;

export const Upstreams = Type.Unsafe<Record<string, Upstream>>({
  type: 'object',
  maxProperties: MOST_UPSTREAMS,
  propertyNames: { ...Token, not: { const: '__proto__' } },
  additionalProperties: Upstream,
});

/** `connect` in mesh.yaml: the gateway on whose pages users connect their accounts. */
export const Connect = Closed({
  url: Url,
  gateway: Token,
  agents: Type.Optional(Type.Array(Token, { maxItems: 1000 })),
});
export type Connect = Static<typeof Connect>;

const URL_FIELDS = ['issuer', 'authorization_url', 'token_url', 'revocation_url'] as const;

/** The router sets these itself, and `params` is stored in the clear. */
const RESERVED_PARAMETER =
  /^(client_(id|secret|assertion.*)|code.*|grant_type|redirect_uri|request(_uri)?|response_(type|mode)|resource|scope|state)$/;

function urlFault(text: string): string | undefined {
  const url = URL.parse(text);
  if (!url || !isProtected(url)) return 'expected an https URL, or an http one on loopback';
  if (holdsLogin(url)) return 'a URL must hold no user name or password';
  return text.includes('#') ? 'a URL must have no #' : undefined;
}

function upstreamFault(upstream: Upstream): string | undefined {
  const { kind, issuer, client_auth, resource, params = {} } = upstream;

  if (kind === 'api_key') {
    const stray = Object.keys(OAuthFields.properties).find((field) => field in upstream);
    return stray && `${stray}: an api_key has no use for it`;
  }

  if (!upstream.client_id) return 'client_id: missing';
  if (!issuer && !upstream.token_url) return 'token_url: missing. Give it, or an issuer';

  if (kind === 'oauth' && !issuer && !upstream.authorization_url)
    return 'authorization_url: missing. Give it, or an issuer';
  if (kind === 'client_credentials' && upstream.authorization_url)
    return 'authorization_url: client_credentials have no use for it';
  if (kind === 'client_credentials' && client_auth === 'none')
    return 'client_auth: client_credentials need a client secret';

  for (const field of URL_FIELDS) {
    const fault = upstream[field] && urlFault(upstream[field]);
    if (fault) return `${field}: ${fault}`;
  }
  if (resource && (!URL.canParse(resource) || resource.includes('#')))
    return 'resource: expected an absolute URI with no #';

  const reserved = Object.keys(params).find((name) => RESERVED_PARAMETER.test(name));
  return reserved && `params.${reserved}: the mesh sets this parameter itself`;
}

/** What is wrong with these two sections that their schemas cannot tell. */
export function credentialsFault(config: {
  credentials?: Record<string, Upstream>;
  connect?: Connect;
}): string | undefined {
  const { credentials = {}, connect } = config;

  for (const [name, upstream] of Object.entries(credentials)) {
    const fault = upstreamFault(upstream);
    if (fault) return `credentials.${name}.${fault}.`;
    if (upstream.kind === 'oauth' && !connect)
      return `connect: missing. Users authorize ${name} on a gateway's pages, so name that gateway.`;
  }

  const fault =
    connect && (connect.url.includes('?') ? 'a URL must have no ?' : urlFault(connect.url));
  return fault && `connect.url: ${fault}.`;
}
