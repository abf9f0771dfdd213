import { expect, onTestFinished } from 'vitest';
import { sendSealed } from '../../../dist/agents/credentials.js';
import { CONNECT, type CredentialMesh, credentialMesh, linkIn } from '../../credentials/mesh.js';
import { startProvider } from '../../support/oidc.js';
import type { Json } from '../../support/wire.js';

export const CLIENT_SECRET = 'a secret: of the+client';
export const BROWSER = 'b'.repeat(64);

/** oidc-provider as an upstream's provider. It rotates refresh tokens, and ends a grant whose old one is used again. */
export async function upstreamProvider(gatewayUrl: string) {
  const started = await startProvider({
    clients: [
      {
        client_id: 'mesh',
        client_secret: CLIENT_SECRET,
        grant_types: ['authorization_code', 'refresh_token', 'client_credentials'],
        redirect_uris: [`${gatewayUrl}/connect/callback/crm`],
      },
    ],
    configuration: {
      rotateRefreshToken: true,
      issueRefreshToken: () => true,
      ttl: {
        AccessToken: 600,
        ClientCredentials: 600,
        RefreshToken: 600,
        IdToken: 600,
        Grant: 600,
        Interaction: 600,
        Session: 600,
      },
      features: { revocation: { enabled: true }, clientCredentials: { enabled: true } },
    },
  });
  onTestFinished(started.close);
  const { provider } = started;

  /** Each response of the token endpoint that gave tokens, with its request. */
  const issued: Json[] = [];
  provider.on('grant.success', ({ body, oidc }: Json) => issued.push({ ...oidc.params, ...body }));

  const find = async (token: string) =>
    (await provider.AccessToken.find(token)) ?? (await provider.ClientCredentials.find(token));

  return {
    ...started,
    issued,
    upstream: {
      kind: 'oauth',
      owners: ['default'],
      issuer: started.issuer,
      client_id: 'mesh',
      scopes: ['openid'],
    },
    count: (grantType: string) => issued.filter((it) => it.grant_type === grantType).length,

    async accountOf(token: string) {
      const found = await find(token);
      return found && (found.accountId ?? found.clientId);
    },

    /** Ends the access tokens so far, as if they had expired early. */
    async dropAccessTokens() {
      for (const { access_token } of issued) await (await find(access_token))?.destroy();
    },
  };
}

export const setSecret = async ({ request }: CredentialMesh, secret = CLIENT_SECRET) => {
  const ask = (body: object) => request('skill.admin.credential', body);
  expect(await sendSealed(ask, { op: 'set', credential: 'crm' }, secret)).toMatchObject({
    ok: true,
  });
};

/** Does the gateway's part for a user of `web`, up to the page that leads to the provider. */
export async function beginFlow({ web, gateway }: CredentialMesh, user: string): Promise<Json> {
  const link = linkIn(await web.onBehalfOf({ id: user }).invoke('whoami', {}));
  return gateway.credentials.pages.begin({ link, browser: BROWSER, signed_in: user });
}

/** A mesh whose credential `crm` is from that provider. The test stands in for the gateway. */
export async function oauthMesh({ fields, ...options }: Json = {}) {
  const provider = await upstreamProvider(CONNECT.url);
  const crm = { ...provider.upstream, ...fields };
  const config = { connect: CONNECT, credentials: { crm } };

  const mesh = await credentialMesh({ config, accountOf: provider.accountOf, ...options });
  await setSecret(mesh);

  /** Signs in at the provider as `user`, and gives what the gateway would finish the flow with. */
  async function authorize(user: string): Promise<[Json, string]> {
    const { flow, authorization_url } = (await beginFlow(mesh, user)).data;
    const { code, iss } = Object.fromEntries(
      (await provider.signIn(authorization_url, user)).searchParams,
    );
    return [{ flow, browser: BROWSER, credential: 'crm', iss }, code];
  }

  const connect = async (user: string) =>
    expect(await mesh.gateway.credentials.pages.finish(...(await authorize(user)))).toMatchObject({
      data: { connected: true },
    });

  const change = (changes: Json) =>
    mesh.apply({ ...config, credentials: { crm: { ...crm, ...changes } } });

  return { ...mesh, provider, authorize, connect, change };
}
