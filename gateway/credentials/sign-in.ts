import * as oidc from 'openid-client';
import type { Outcome } from '../../contracts/answer.js';
import { failure, messageOf } from '../../contracts/errors.js';
import type { Logger } from '../../platform/logger.js';
import { outboundFetch } from '../../platform/outbound.js';
import { PROVIDER_TIMEOUT_MS } from '../auth/discovery.js';
import type { Issuer } from '../auth/issuer.js';

/** The gateway as a client of its own issuer. */
export interface SignInClient {
  id: string;
  secret?: string;
}

/** What the browser keeps while it is at the issuer. To forge it gains nothing but one's own sign-in. */
export interface SignInChecks {
  state: string;
  nonce: string;
  verifier: string;
}

/** Finds out who is at a browser, by OpenID Connect's code flow. The issuer's tokens go no further. */
export class SignIn {
  constructor(
    private readonly issuer: Issuer,
    private readonly client: SignInClient,
    private readonly log: Logger,
  ) {}

  async #configuration(): Promise<oidc.Configuration> {
    const { id, secret } = this.client;
    const metadata = (await this.issuer.metadata()) as oidc.ServerMetadata;

    // Basic is the default of the standard, but providers disagree on how its parts are encoded.
    const takesPost =
      metadata.token_endpoint_auth_methods_supported?.includes('client_secret_post');
    const withSecret = takesPost ? oidc.ClientSecretPost : oidc.ClientSecretBasic;
    const authentication = secret ? withSecret(secret) : oidc.None();

    const configuration = new oidc.Configuration(metadata, id, undefined, authentication);
    configuration.timeout = PROVIDER_TIMEOUT_MS / 1000;
    configuration[oidc.customFetch] = (url, init) => outboundFetch(url, init as RequestInit);
    // The gateway takes such an issuer only on loopback.
    if (metadata.issuer.startsWith('http:')) oidc.allowInsecureRequests(configuration);
    return configuration;
  }

  async start(redirect_uri: string): Promise<Outcome<{ url: URL; checks: SignInChecks }>> {
    const [state, nonce] = [oidc.randomState(), oidc.randomNonce()];
    const verifier = oidc.randomPKCECodeVerifier();

    try {
      const url = oidc.buildAuthorizationUrl(await this.#configuration(), {
        ...{ redirect_uri, state, nonce },
        scope: this.issuer.options.userClaim === 'sub' ? 'openid' : 'openid profile email',
        code_challenge: await oidc.calculatePKCECodeChallenge(verifier),
        code_challenge_method: 'S256',
      });
      return { ok: true, data: { url, checks: { state, nonce, verifier } } };
    } catch (error) {
      this.#warn(error);
      return failure('SKILL_UNAVAILABLE', 'The identity provider cannot be reached.');
    }
  }

  /** The id of the user who has signed in. `url` is where the issuer sent the browser back to. */
  async finish(url: URL, { state, nonce, verifier }: SignInChecks): Promise<Outcome<string>> {
    try {
      const tokens = await oidc.authorizationCodeGrant(await this.#configuration(), url, {
        expectedState: state,
        expectedNonce: nonce,
        pkceCodeVerifier: verifier,
      });
      const user = this.issuer.userIn({ ...tokens.claims() });
      return user.ok ? { ok: true, data: user.data.id } : user;
    } catch (error) {
      this.#warn(error);
      return failure('FORBIDDEN', 'The sign-in did not succeed.');
    }
  }

  /** The error itself is not logged, since its cause may hold the provider's whole response. */
  #warn(error: unknown): void {
    const cause = error instanceof oidc.ResponseBodyError ? error.error : messageOf(error);
    this.log.warn({ cause }, 'sign_in_failed');
  }
}
