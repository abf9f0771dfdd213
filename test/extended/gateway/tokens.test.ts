import { generateKeyPair, SignJWT, UnsecuredJWT } from 'jose';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { runCli } from '../../support/cli.js';
import { startGateway, type TestGateway } from '../../support/gateway.js';
import { startProvider } from '../../support/oidc.js';
import type { Json } from '../../support/wire.js';
import { startUsersShop } from './shop.js';

const SITE = 'https://mesh.example.test/tools';
const METADATA = '/.well-known/oauth-protected-resource';
const ROLES = 'https://example.test/roles';

const shop = await startUsersShop();
const { provider } = shop;
const [gateway, keycloak, auth0] = await Promise.all([
  shop.gatewayAt(SITE),
  shop.gatewayAt(SITE, ['--groups-claim', 'realm_access.roles', '--user-claim', 'email']),
  shop.gatewayAt(SITE, ['--groups-claim', ROLES, '--audience', 'api://mesh']),
]);
afterAll(shop.close);

const signed = (claims: Json, header?: Json) =>
  provider.sign({ sub: 'ada', aud: SITE, ...claims }, header);

const whoami = (token: string | undefined, at: TestGateway = gateway, body = {}) =>
  at.ask('/v1/skills/whoami', { token, body });

test.each([SITE, `${SITE}/mcp`])(
  'a token for %s names the user, and the body cannot',
  async (to) => {
    const { access_token } = await provider.tokensFor('ada', to);
    const { json } = await whoami(access_token, gateway, { user: 'bob', groups: ['finance'] });

    expect(json.data).toEqual({ user: 'ada', groups: ['support'] });
    expect(JSON.stringify([gateway.output, shop.mesh.lines])).not.toContain(access_token);
  },
);

test.each([
  ['/v1/skills', ''],
  ['/openapi.json', ''],
  ['/mcp', '/mcp'],
])('without a token, %s says where to sign in', async (path, suffix) => {
  const { status, headers } = await gateway.ask(path);

  expect([status, headers['www-authenticate']]).toEqual([
    401,
    `Bearer resource_metadata="${SITE}${METADATA}${suffix}", scope="skills"`,
  ]);
  expect((await gateway.ask(METADATA + suffix)).json).toMatchObject({
    resource: SITE + suffix,
    authorization_servers: [provider.issuer],
    scopes_supported: ['skills'],
  });
});

const claims = { iss: provider.issuer, sub: 'ada', aud: SITE, exp: 2 ** 32 };
const withKey = (alg: string, key: Json) =>
  new SignJWT(claims).setProtectedHeader({ alg }).sign(key);

test.each<[string, () => string | Promise<string>]>([
  ['for another service', () => signed({ aud: 'https://other.example.test' })],
  ['for nobody', () => signed({ aud: undefined })],
  ['of another issuer', () => signed({ iss: 'https://other.example.test' })],
  ['that has expired', () => signed({ exp: Math.floor(Date.now() / 1000) - 60 })],
  ['that never expires', () => signed({ exp: undefined })],
  ['that is not valid yet', () => signed({ nbf: 2 ** 32 })],
  ['of another key', async () => withKey('RS256', (await generateKeyPair('RS256')).privateKey)],
  ['of an unknown key', () => signed({}, { kid: 'unknown' })],
  ['with a shared secret', () => withKey('HS256', new Uint8Array(32))],
  ['with no signature', () => new UnsecuredJWT(claims).encode()],
  ['that is no JWT', () => 'opaque'],
  ['with a nonce', () => signed({ nonce: 'n' })],
  ['that Keycloak calls an ID token', () => signed({ typ: 'ID' })],
  ['that Cognito calls an ID token', () => signed({ token_use: 'id' })],
  ['for a logout', () => signed({}, { typ: 'logout+jwt' })],
  ['that is bound to a key', () => signed({ cnf: { jkt: 'x' } })],
])('a token %s is refused', async (_, make) => {
  expect(await whoami(await make())).toMatchObject({
    status: 401,
    headers: { 'www-authenticate': expect.stringContaining('error="invalid_token"') },
    json: { error: { code: 'UNAUTHENTICATED' } },
  });
});

test("the provider's ID token is refused, even where its audience is taken", async () => {
  const lax = await shop.gatewayAt(SITE, ['--audience', 'test']);
  const { id_token, access_token } = await provider.tokensFor('ada', SITE);

  expect((await whoami(id_token, lax)).json.error.message).toContain('not an access token');
  expect((await whoami(access_token, lax)).status).toBe(200);
});

const manyGroups = Array.from({ length: 1000 }, () => crypto.randomUUID()).sort();
const realm = { typ: 'Bearer', nonce: 'n', email: 'ada@x.test', realm_access: { roles: ['a'] } };

test.each([
  ['a lone group', gateway, { groups: 'Sales EU' }, { user: 'ada', groups: ['Sales EU'] }],
  ['1,000 groups', gateway, { groups: manyGroups }, { groups: manyGroups }],
  ['no groups', gateway, { sub: 42 }, { user: '42', groups: [] }],
  ['nested roles', keycloak, realm, { user: 'ada@x.test', groups: ['a'] }],
  ['a URL as a name', auth0, { aud: ['api://mesh', 'x'], [ROLES]: ['b'] }, { groups: ['b'] }],
])('claims may have %s', async (_, at, given, caller) => {
  expect((await whoami(await signed(given), at)).json.data).toMatchObject(caller);
});

test.each([
  [gateway, { _claim_names: { groups: 'src1' } }, 'too many groups'],
  [gateway, { hasgroups: true }, 'too many groups'],
  [gateway, { groups: [{ name: 'support' }] }, 'groups'],
  [gateway, { sub: '' }, 'id'],
  [keycloak, {}, 'no claim "email"'],
  [keycloak, { ...realm, email_verified: false }, 'not verified'],
])('claims that leave the user in doubt are refused: %#', async (at, given, says) => {
  expect(await whoami(await signed(given), at)).toMatchObject({
    status: 403,
    json: { error: { message: expect.stringContaining(says) } },
  });
});

test("another site's page may use its token, and read why it needs one", async () => {
  const origin = 'https://app.example.test';
  const asking = {
    'access-control-request-method': 'POST',
    'access-control-request-headers': 'authorization,mcp-name',
  };

  expect(
    await gateway.ask('/mcp', { method: 'OPTIONS', headers: { origin, ...asking } }),
  ).toMatchObject({
    status: 204,
    headers: { 'access-control-allow-headers': 'authorization,mcp-name' },
  });

  for (const path of ['/mcp', '/v1/skills', METADATA, `${METADATA}/mcp`]) {
    const { headers } = await gateway.ask(path, { headers: { origin } });

    expect(headers['access-control-allow-origin']).toBe('*');
    expect(headers['access-control-expose-headers']).toMatch(/WWW-Authenticate.*Mcp-Session-Id/);
    expect(headers).not.toHaveProperty('access-control-allow-credentials');
  }
});

test('a new key is learnt, and a provider that is down is not taken for a bad token', async () => {
  const before = await signed({});
  await provider.rotateKey();
  await expect.poll(async () => (await whoami(await signed({}))).status).toBe(200);

  await provider.rotateKey();
  await provider.stop();
  const [latest, late] = [await signed({}), await shop.gatewayAt(SITE)];

  for (const at of [gateway, late]) {
    await expect
      .poll(() => whoami(latest, at))
      .toMatchObject({ status: 503, headers: { 'retry-after': '5' } });
    await at.waitFor('issuer_unreachable');
  }
  expect((await whoami(before)).status).toBe(200);

  await provider.start();
  for (const at of [gateway, late]) {
    await expect.poll(async () => (await whoami(latest, at)).status).toBe(200);
  }
});

test('a provider with only the metadata of RFC 8414 is found, under its own spelling', async () => {
  const other = await startProvider();
  onTestFinished(other.close);

  const issuer = `${other.issuer}/tenant/`;
  other.provider.use((context: Json, next: Json) => {
    if (context.path !== '/.well-known/oauth-authorization-server/tenant') return next();
    context.body = { issuer, jwks_uri: `${other.issuer}/jwks` };
  });

  const at = await shop.gatewayAt(SITE, ['--issuer', issuer.slice(0, -1)]);
  expect((await whoami(await other.sign({ ...claims, iss: issuer }), at)).status).toBe(200);
  expect((await at.ask(METADATA)).json.authorization_servers).toEqual([issuer]);
});

test('a provider whose keys cannot be had is asked at most once a second', async () => {
  const other = await startProvider();
  onTestFinished(other.close);

  let asked = 0;
  other.provider.use((context: Json, next: Json) => {
    if (context.path !== '/jwks') return next();
    asked++;
    context.status = 429;
  });

  const at = await shop.gatewayAt(SITE, ['--issuer', other.issuer]);
  const token = await other.sign({ ...claims, iss: other.issuer });
  const began = performance.now();

  for (let sent = 0; sent < 20; sent++) expect((await whoami(token, at)).status).toBe(503);
  expect(asked).toBeGreaterThan(0);
  expect(asked).toBeLessThanOrEqual(1 + (performance.now() - began) / 1000);
});

const withIssuer = ['--issuer', provider.issuer, '--audience', 'a'];

test.each([
  [['--issuer', provider.issuer], 'needs --audience'],
  [['--audience', 'a'], 'need --issuer'],
  [[...withIssuer, '--approver', 'kim'], 'nobody approves their own call'],
  [[...withIssuer, '--user', 'ada'], 'tokens name the user'],
  [[...withIssuer, '--group', 'finance'], 'tokens name the user'],
  [['--public-url', SITE], 'SKILLMESH_GATEWAY_TOKEN'],
  [[...withIssuer, '--host', '0.0.0.0'], '--public-url'],
  [['--issuer', 'http://id.example.test', '--audience', 'a'], 'https'],
  [['--host', '0.0.0.0'], 'SKILLMESH_GATEWAY_TOKEN'],
])('it does not start with %j', async (flags, says) => {
  const ended = await runCli(['gateway', '--server', shop.mesh.server, '--port', '0', ...flags]);

  expect(ended.stderr).toContain(says);
  expect(ended.code).toBeGreaterThan(0);
});

test('a shared token guards every route but the health checks, and names no user', async () => {
  const token = 'a-token-of-enough-length';
  const flags = ['--server', shop.mesh.server, '--session-id', 'ada'];
  const at = await startGateway(flags, { env: { SKILLMESH_GATEWAY_TOKEN: token } });

  const paths = ['/v1/skills', '/openapi.json', '/mcp', '/healthz', '/readyz'];
  const answers = await Promise.all(paths.map((path) => at.ask(path)));

  expect(answers.map(({ status }) => status)).toEqual([401, 401, 401, 200, 200]);
  expect((await whoami(token, at)).json.error.code).toBe('CONTEXT_MISSING');

  // Its one session cannot be swapped for another.
  expect((await at.ask('/v1/skills/tickets?session_id=ada', { token, body: {} })).status).toBe(200);
  expect((await at.ask('/v1/skills/tickets?session_id=bob', { token, body: {} })).status).toBe(403);
});
