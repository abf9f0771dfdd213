import {
  extractWWWAuthenticateParams,
  type FetchLike,
  OAuthError,
  OAuthErrorCode,
  refreshAuthorization,
} from '@modelcontextprotocol/client';
import { messageOf } from '../../../contracts/errors.js';
import { outboundFetch } from '../../../platform/outbound.js';
import { clip } from '../../../util/text.js';
import { type Mask, maskOf } from '../../config/secrets.js';
import { type Login, LoginFile } from './login-file.js';
import { providerFetch } from './provider-fetch.js';

/** A call that began with one of these may still be answered, and its error may quote it. */
const MASKED_TOKENS = 8;

/** The provider will never take this refresh token. */
const DEAD_GRANT: string[] = [OAuthErrorCode.InvalidGrant, OAuthErrorCode.InvalidClient];

/** The token could not be read or renewed, so the service has not served the request. */
export class NoTokenError extends Error {}

function noToken(error: unknown): never {
  // A provider's description of an error may quote a token, so only its code is kept.
  const reason = error instanceof OAuthError ? error.code : messageOf(error);
  throw new NoTokenError(`the runner's token could not be read or renewed: ${reason}`);
}

/** The runner's own account at a service: whoever signed in with `skillmesh login`, if anyone has. */
export class Account {
  readonly file: LoginFile;
  #listener: ((scope: string | undefined) => void) | undefined;
  #lastNeed: string | undefined;
  #tokens: string[] = [];
  #mask = maskOf([]);
  #renewal: Promise<Login | undefined> | undefined;

  constructor(
    server: string,
    private readonly url: URL,
  ) {
    this.file = new LoginFile(server, url);
  }

  /** The listener hears once of each need that only a new sign-in can meet, with the scope that is asked for. */
  onLoginNeeded(listener: (scope: string | undefined) => void): void {
    this.#listener = listener;
  }

  readonly mask: Mask = (text) => this.#mask(text);

  /**
   * Sends a request with the account's token. A 401 means that the request was not served, so it is
   * sent once more with a renewed token. The file is read each time, so a sign-in or a sign-out
   * holds at once.
   */
  readonly fetch: FetchLike = async (url, init) => {
    let login = await this.file.read().catch(noToken);
    let response = await this.#send(url, init, login);

    if (response.status === 401 && login?.tokens.refresh_token) {
      await response.body?.cancel();
      login = await this.#renewed(login).catch(noToken);
      response = await this.#send(url, init, login);
    }

    const { error, scope } = extractWWWAuthenticateParams(response);
    if (response.status === 401 || error === 'insufficient_scope') this.#report(login, scope);
    return response;
  };

  #send(url: string | URL, init: RequestInit | undefined, login: Login | undefined) {
    if (!login || new URL(url).origin !== this.url.origin) return outboundFetch(url, init);

    const headers = new Headers(init?.headers);
    this.#hide(login.tokens.access_token);
    headers.set('authorization', `Bearer ${login.tokens.access_token}`);
    return outboundFetch(url, { ...init, headers });
  }

  #report(login: Login | undefined, scope: string | undefined): void {
    const need = `${login?.tokens.access_token} ${scope}`;

    if (need !== this.#lastNeed) this.#listener?.(scope && clip(this.mask(scope), 500));
    this.#lastNeed = need;
  }

  #hide(token: string): void {
    if (this.#tokens.includes(token)) return;

    this.#tokens = [...this.#tokens, token].slice(-MASKED_TOKENS);
    this.#mask = maskOf(this.#tokens);
  }

  /** Requests that are refused together share one renewal. */
  #renewed(refused: Login): Promise<Login | undefined> {
    this.#renewal ??= this.file
      .update(async () => {
        const login = await this.file.read();
        const isStillRefused = login?.tokens.access_token === refused.tokens.access_token;
        return isStillRefused ? this.#refresh(login) : login;
      })
      .finally(() => (this.#renewal = undefined));
    return this.#renewal;
  }

  async #refresh(login: Login): Promise<Login> {
    const { refresh_token: refreshToken, ...rest } = login.tokens;
    if (!refreshToken) return login;

    try {
      const tokens = await refreshAuthorization(login.authorizationServerUrl, {
        metadata: login.authorizationServerMetadata,
        clientInformation: login.client,
        resource: login.resource,
        refreshToken,
        fetchFn: providerFetch(this.url),
      });
      return { ...login, tokens };
    } catch (error) {
      if (error instanceof OAuthError && DEAD_GRANT.includes(error.code))
        return { ...login, tokens: rest };
      throw error;
    }
  }
}
