import { createRemoteJWKSet, customFetch, errors, type JWTVerifyGetKey, jwtVerify } from 'jose';
import type { Outcome } from '../../contracts/answer.js';
import { failure, messageOf } from '../../contracts/errors.js';
import type { User } from '../../contracts/messages/user.js';
import type { Logger } from '../../platform/logger.js';
import { outboundFetch } from '../../platform/outbound.js';
import type { JsonObject } from '../../util/json.js';
import { type ClaimNames, userIn } from './claims.js';
import { discover, type IssuerMetadata, PROVIDER_TIMEOUT_MS } from './discovery.js';
import { isAccessToken } from './token-kind.js';

/** With a shared secret, whoever can check a token can also make one. */
const ASYMMETRIC = ['RS', 'PS', 'ES']
  .flatMap((family) => [256, 384, 512].map((bits) => `${family}${bits}`))
  .concat('EdDSA', 'Ed25519');

const CLOCK_TOLERANCE_S = 30;
/** How long a key that the provider has withdrawn may still be trusted. */
const KEYS_KEPT_MS = 10 * 60 * 1000;
/** However many tokens name an unknown key, the provider is asked at most this often. */
const COOLDOWN_MS = 1000;

export interface IssuerOptions extends ClaimNames {
  url: string;
  /** A token must be for one of these. */
  audiences: string[];
  /** What clients are told to ask the provider for. */
  scopes?: string[];
}

/** The token may be good, but the keys to check it cannot be had. */
class ProviderDown extends Error {}

const invalid = (why: string) => failure('UNAUTHENTICATED', `The token is not valid: ${why}.`);

const providerDown = () =>
  failure('SKILL_UNAVAILABLE', 'The identity provider cannot be reached.', {
    suggestion: 'Try again in a few seconds, with the same token.',
    retry_after_ms: 5000,
  });

/** jose's own cooldown begins only with a fetch that succeeds. This repeats a failure for as long. */
function pacedFetch(): typeof outboundFetch {
  let last: { at: number; response: Promise<Response> } | undefined;

  return async (url, init) => {
    if (!last || performance.now() - last.at >= COOLDOWN_MS) {
      last = { at: performance.now(), response: outboundFetch(url, init) };
    }
    return last.response;
  };
}

/** An OpenID Connect or OAuth provider, whose access tokens say who is calling. */
export class Issuer {
  #metadata: Promise<IssuerMetadata> | undefined;
  #keys: JWTVerifyGetKey | undefined;
  #quietUntil = 0;

  constructor(
    readonly options: IssuerOptions,
    private readonly log: Logger,
  ) {}

  /** It is fetched once. While the provider is down this rejects, and a later call tries again. */
  metadata(): Promise<IssuerMetadata> {
    this.#metadata ??= discover(this.options.url).catch((error) => {
      setTimeout(() => (this.#metadata = undefined), COOLDOWN_MS).unref();
      throw this.#down(error);
    });
    return this.#metadata;
  }

  /** The user whom these claims name. The caller must have verified them. */
  userIn(claims: JsonObject): Outcome<User> {
    return userIn(claims, this.options);
  }

  async verify(token: string): Promise<Outcome<User>> {
    try {
      const { issuer, jwks_uri } = await this.metadata();
      const verified = await jwtVerify(token, (...parts) => this.#key(jwks_uri, ...parts), {
        issuer,
        audience: this.options.audiences,
        algorithms: ASYMMETRIC,
        requiredClaims: ['exp'],
        clockTolerance: CLOCK_TOLERANCE_S,
      });

      if (!isAccessToken(verified)) return invalid('it is not an access token');
      if (verified.payload.cnf) return invalid('it is bound to a key, and so is no bearer token');
      return this.userIn(verified.payload);
    } catch (error) {
      return error instanceof ProviderDown ? providerDown() : invalid(messageOf(error));
    }
  }

  async #key(url: string, ...token: Parameters<JWTVerifyGetKey>) {
    this.#keys ??= createRemoteJWKSet(new URL(url), {
      cacheMaxAge: KEYS_KEPT_MS,
      cooldownDuration: COOLDOWN_MS,
      timeoutDuration: PROVIDER_TIMEOUT_MS,
      [customFetch]: pacedFetch(),
    });

    try {
      return await this.#keys(...token);
    } catch (error) {
      const isTokensFault =
        error instanceof errors.JWKSNoMatchingKey ||
        error instanceof errors.JWKSMultipleMatchingKeys;
      throw isTokensFault ? error : this.#down(error);
    }
  }

  #down(error: unknown): ProviderDown {
    if (performance.now() >= this.#quietUntil) {
      this.#quietUntil = performance.now() + COOLDOWN_MS;
      this.log.warn({ issuer: this.options.url, cause: messageOf(error) }, 'issuer_unreachable');
    }
    return new ProviderDown(messageOf(error));
  }
}
