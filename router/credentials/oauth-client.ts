import { hash } from 'node:crypto';
import type { Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import { isUsableSecret } from '../../contracts/secret-text.js';
import { steadyNow } from '../../util/clock.js';
import { isSameIssuer } from '../../util/urls.js';
import type { Endpoints } from './discovery.js';
import { notSetUp, providerDown } from './failures.js';
import type { Tokens } from './grant.js';
import { askProvider, isDown, type ProviderReply } from './provider-http.js';
import type { NamedUpstream } from './upstreams.js';

const RENEW_EARLY_MS = 60_000;

/** The code or the refresh token is dead. The first name is the standard's, the rest GitHub's and Slack's. */
const DEAD_GRANT = [
  'invalid_grant',
  'bad_refresh_token',
  'bad_verification_code',
  'invalid_refresh_token',
];

type Parameters = Record<string, string | undefined>;

const defined = (parameters: Parameters) =>
  Object.entries(parameters).filter((it): it is [string, string] => it[1] !== undefined);

function lifetimeOf(expiresIn: unknown): Pick<Tokens, 'expires_at' | 'renew_at'> {
  const ms = Number(expiresIn) * 1000;
  if (!Number.isFinite(ms) || ms <= 0) return {};

  const expires_at = steadyNow() + ms;
  return { expires_at, renew_at: expires_at - Math.min(RENEW_EARLY_MS, ms / 4) };
}

/**
 * The mesh as the client of one provider. It asks no more of a response than an access token, since
 * many providers depart from the standard: GitHub, for one, sends its errors with status 200.
 */
export class OAuthClient {
  constructor(
    private readonly upstream: NamedUpstream,
    private readonly endpoints: Endpoints,
    private readonly secret: string | undefined,
  ) {}

  authorizationUrl(state: string, verifier: string, redirect_uri: string): Outcome<string> {
    const { name, client_id, resource, params } = this.upstream;
    if (!this.endpoints.authorization)
      return notSetUp(`The issuer of ${name} names no authorization endpoint with https.`);

    const url = new URL(this.endpoints.authorization);
    const parameters = {
      ...params,
      ...{ response_type: 'code', client_id, redirect_uri, scope: this.#scope, resource, state },
      code_challenge: hash('sha256', verifier, 'base64url'),
      code_challenge_method: 'S256',
    };

    for (const [key, value] of defined(parameters)) url.searchParams.set(key, value);
    return { ok: true, data: url.href };
  }

  /** Whether an authorization response with this `iss` can be from this provider. */
  isOwnResponse(iss: string | undefined): boolean {
    const { issuer } = this.upstream;
    return iss === undefined ? !this.endpoints.namesItself : !issuer || isSameIssuer(issuer, iss);
  }

  exchange(code: string, code_verifier: string, redirect_uri: string): Promise<Outcome<Tokens>> {
    return this.#tokens({ grant_type: 'authorization_code', code, code_verifier, redirect_uri });
  }

  /** A provider that does not rotate refresh tokens sends none, and the old one stays good. */
  async refresh(refresh_token: string): Promise<Outcome<Tokens>> {
    const tokens = await this.#tokens({ grant_type: 'refresh_token', refresh_token });
    if (tokens.ok) tokens.data.refresh ??= refresh_token;
    return tokens;
  }

  clientToken(): Promise<Outcome<Tokens>> {
    const { params } = this.upstream;
    return this.#tokens({ ...params, grant_type: 'client_credentials', scope: this.#scope });
  }

  /** Whether the provider has confirmed it. By RFC 7009, a refresh token takes its access tokens along. */
  async revoke({ access, refresh }: Tokens): Promise<boolean> {
    const { revocation } = this.endpoints;
    if (!revocation) return false;

    const token_type_hint = refresh ? 'refresh_token' : 'access_token';
    const reply = await this.#post(revocation, { token: refresh ?? access, token_type_hint });
    return reply.status === 200 && reply.body.error === undefined;
  }

  get #scope(): string | undefined {
    return this.upstream.scopes?.join(' ') || undefined;
  }

  #post(url: string, parameters: Parameters): Promise<ProviderReply> {
    const { client_id = '', client_auth } = this.upstream;
    const form = (more?: Parameters) => new URLSearchParams(defined({ ...parameters, ...more }));

    if (client_auth !== 'client_secret_basic')
      return askProvider(url, form({ client_id, client_secret: this.secret }));

    const login = [client_id, this.secret ?? ''].map(encodeURIComponent).join(':');
    return askProvider(url, form(), { authorization: `Basic ${btoa(login)}` });
  }

  /** It fails with `AUTHORIZATION_REQUIRED` only if the provider says that the grant is dead. */
  async #tokens(parameters: Parameters): Promise<Outcome<Tokens>> {
    const { name, kind, resource } = this.upstream;
    const reply = await this.#post(this.endpoints.token, { ...parameters, resource });
    const { access_token: access, refresh_token, expires_in, error } = reply.body;

    if (reply.status < 300 && isUsableSecret(access)) {
      const refresh = isUsableSecret(refresh_token) ? refresh_token : undefined;
      return { ok: true, data: { access, refresh, ...lifetimeOf(expires_in) } };
    }
    if (isDown(reply) || error === 'temporarily_unavailable')
      return providerDown(name, reply.status);

    // Only what looks like an error's name is passed on, since a description may quote a token.
    const reason = typeof error === 'string' && /^[a-z_]{1,40}$/.test(error) ? error : undefined;
    const message = `The provider of ${name} gave no token (${reason ?? `status ${reply.status}`}).`;

    return kind === 'oauth' && reason && DEAD_GRANT.includes(reason)
      ? failure('AUTHORIZATION_REQUIRED', message)
      : notSetUp(message);
  }
}

export type OpenClient = (
  upstream: NamedUpstream,
  deadline: number,
) => Promise<Outcome<OAuthClient>>;
