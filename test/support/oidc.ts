// A real OpenID provider on loopback. It signs in whoever `signIn` names, and asks for no password.
import { createHash, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import Provider from 'oidc-provider';
import { reservePort } from './ports.js';
import type { Json } from './wire.js';

const REDIRECT_URI = 'http://127.0.0.1/callback';
export const SCOPE = 'skills';

export interface ProviderOptions {
  /** Each user's claims besides `sub`, such as `groups`. They go into both kinds of token. */
  users?: Record<string, Json>;
  /** Clients besides the built-in one and those that register themselves. */
  clients?: Json[];
  /** Overrides the provider's configuration. `features` are added to the usual ones. */
  configuration?: Json;
}

async function newKey() {
  const { privateKey } = await generateKeyPair('RS256', { extractable: true });
  return { privateKey, jwk: { ...(await exportJWK(privateKey)), kid: randomUUID() } };
}

export async function startProvider(options: ProviderOptions = {}) {
  const { users = {}, clients = [], configuration = {} } = options;
  const { port, release } = await reservePort();
  const issuer = `http://127.0.0.1:${port}`;
  const keys = [await newKey()];
  const cookieKey = randomUUID();

  const own = { client_id: 'test', token_endpoint_auth_method: 'none' };
  const create = () =>
    new Provider(issuer, {
      clients: [{ ...own, redirect_uris: [REDIRECT_URI] }, ...clients],
      jwks: { keys: keys.map(({ jwk }) => jwk) },
      cookies: { keys: [cookieKey] },
      scopes: ['openid', 'offline_access', SCOPE],
      claims: { openid: ['sub', ...Object.values(users).flatMap(Object.keys)] },
      conformIdTokenClaims: false,
      findAccount: (_: Json, sub: string) => ({
        accountId: sub,
        claims: () => ({ sub, ...users[sub] }),
      }),
      extraTokenClaims: (_: Json, { accountId }: Json) => users[accountId],
      ttl: { AccessToken: 600, IdToken: 600, Grant: 600, Interaction: 600, Session: 600 },
      ...configuration,
      features: {
        devInteractions: { enabled: false },
        registration: { enabled: true },
        resourceIndicators: {
          useGrantedResource: () => true,
          getResourceServerInfo: (_: Json, audience: string) => ({
            audience,
            scope: SCOPE,
            accessTokenFormat: 'jwt',
          }),
        },
        ...configuration.features,
      },
    });

  let provider = create();

  /** Stands for the pages on which a user signs in and consents to all that was asked. */
  async function interact(request: Json, response: Json) {
    const { params } = await provider.interactionDetails(request, response);
    const accountId = request.headers['x-user'];
    const grant = new provider.Grant({ accountId, clientId: params.client_id });

    if (params.scope) grant.addOIDCScope(params.scope);
    if (params.resource) grant.addResourceScope(params.resource, SCOPE);

    const result = { login: { accountId }, consent: { grantId: await grant.save() } };
    await provider.interactionFinished(request, response, result);
  }

  const server = createServer((request, response) =>
    request.url?.startsWith('/interaction/')
      ? interact(request, response)
      : provider.callback()(request, response),
  );

  const start = async () => void (await once(server.listen(port, '127.0.0.1'), 'listening'));
  const stop = () => new Promise((closed) => server.close(closed).closeAllConnections());
  await start();

  /** Plays a user's browser from an authorization URL, and gives the URL that it is sent back to. */
  async function signIn(authorizationUrl: string | URL, user: string): Promise<URL> {
    const cookies = new Map<string, string>();
    let url = new URL(authorizationUrl);

    while (url.origin === issuer) {
      const headers = { cookie: [...cookies.values()].join('; '), 'x-user': user };
      const response = await fetch(url, { headers, redirect: 'manual' });

      for (const [pair] of response.headers.getSetCookie().map((it) => it.split(';'))) {
        cookies.set(pair.split('=')[0], pair);
      }
      const [location, text] = [response.headers.get('location'), await response.text()];
      if (!location) throw new Error(`The provider answered ${response.status}: ${text}`);
      url = new URL(location, url);
    }
    return url;
  }

  /** A user's `access_token` for a resource, and their `id_token`, by the code flow with PKCE. */
  async function tokensFor(user: string, resource: string): Promise<Json> {
    const code_verifier = randomUUID() + randomUUID();
    const shared = { client_id: own.client_id, redirect_uri: REDIRECT_URI, resource };

    const query = new URLSearchParams({
      ...shared,
      response_type: 'code',
      scope: `openid ${SCOPE}`,
      nonce: randomUUID(),
      code_challenge: createHash('sha256').update(code_verifier).digest('base64url'),
      code_challenge_method: 'S256',
    });
    const code = `${(await signIn(`${issuer}/auth?${query}`, user)).searchParams.get('code')}`;

    const grant_type = 'authorization_code';
    const body = new URLSearchParams({ ...shared, grant_type, code, code_verifier });
    return (await fetch(`${issuer}/token`, { method: 'POST', body })).json();
  }

  return {
    issuer,
    signIn,
    tokensFor,
    start,
    stop,

    /** The oidc-provider itself, for its events and models. */
    get provider(): Json {
      return provider;
    },

    /** Signs any claims with the current key, for tokens in the shapes of other providers. */
    sign: (claims: Json, header: Json = {}): Promise<string> =>
      new SignJWT({ iss: issuer, exp: Math.floor(Date.now() / 1000) + 600, ...claims })
        .setProtectedHeader({ alg: 'RS256', kid: keys[0].jwk.kid, ...header })
        .sign(keys[0].privateKey),

    /** Signs with a new key from now on, and still publishes the old ones. */
    async rotateKey() {
      keys.unshift(await newKey());
      provider = create();
    },

    async close() {
      await stop();
      release();
    },
  };
}
