import { randomBytes } from 'node:crypto';
import { readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { decodeJwt } from 'jose';
import { expect, onTestFinished, test, vi } from 'vitest';
import { API_KEY, CONNECT } from '../credentials/mesh.js';
import { runCli, startCli } from '../support/cli.js';
import { tempFolder } from '../support/folders.js';
import { ACCOUNT_KINDS, startAccounts } from '../support/mcp-accounts.js';
import { serverFile } from '../support/mcp-servers.js';
import { startProvider } from '../support/oidc.js';
import { stage } from '../support/stage.js';
import type { Json } from '../support/wire.js';

/** A service that takes the tokens of a real provider, which ends a grant whose refresh token comes twice. */
async function setUp(kind: (typeof ACCOUNT_KINDS)[number] = 'stateless') {
  const on = await stage();
  const configuration = {
    issueRefreshToken: () => true,
    rotateRefreshToken: true,
    expiresWithSession: () => false,
    ttl: { AccessToken: 600, RefreshToken: 600, Grant: 600, Interaction: 600, Session: 600 },
  };
  const idp = await on.keep(startProvider({ configuration }));
  const service = await startAccounts(kind, async (it) => decodeJwt(it).sub, idp.issuer);

  const logins = join(tempFolder(), 'logins');
  const env = { SKILLMESH_LOGINS: logins };
  vi.stubEnv('SKILLMESH_LOGINS', logins);
  onTestFinished(() => void vi.unstubAllEnvs());

  const { url } = service.entry;
  const mcp = serverFile({ crm: { url }, other: { url } });
  const grants: string[] = [];
  idp.provider.on('grant.success', (ctx: Json) => grants.push(ctx.oidc.params.grant_type));

  async function begin() {
    const cli = startCli(['login', 'crm', '--mcp', mcp, '--scope', 'openid'], { env });
    return { cli, page: await cli.waitFor(idp.issuer) };
  }

  async function logIn(user: string) {
    const { cli, page } = await begin();
    await fetch(await idp.signIn(page, user));
    return cli.ended;
  }

  const tokens = () =>
    service.requests.flatMap(({ headers }) => headers.authorization?.split(' ')[1] ?? []);
  const expireTokens = () => tokens().map((token) => service.revoked.add(token));

  await on.router({ secretKey: randomBytes(32).toString('hex') });
  const mesh = await on.client();
  const whoami = (input = {}): Promise<Json> => mesh.invoke('crm.whoami', input);

  return { on, idp, service, mcp, env, logins, grants, begin, logIn, tokens, expireTokens, whoami };
}

test.each(ACCOUNT_KINDS)('a running runner takes up a sign-in at a %s service', async (kind) => {
  const { on, mcp, logins, logIn, whoami, tokens } = await setUp(kind);

  await on.runner({ mcp });
  expect(on.logged('mcp_login_needed')[0].remedy).toContain('skillmesh login');
  expect(await logIn('ada')).toMatchObject({ code: 0, stdout: expect.stringContaining(logins) });
  await expect.poll(whoami).toMatchObject({ data: { user: 'ada' } });

  // Another entry with the same URL has no part in it.
  expect(on.logged('mcp_server_up').map((it) => it.mcp_server)).toEqual(['crm']);
  expect(readdirSync(logins).map((it) => statSync(join(logins, it)).mode & 0o777)).toEqual([0o600]);

  // The service quotes its token in its error.
  const said = JSON.stringify([await whoami({ fail: true }), on.lines]);
  expect(said).toContain('Hello, ***');
  expect(said).not.toContain(tokens()[0]);

  // A call that the service turns away has had no effect.
  rmSync(logins, { recursive: true });
  expect((await whoami()).error).toMatchObject({ code: 'SKILL_UNAVAILABLE', retryable: true });
});

test('runners that are refused together renew the token once, and lose no call', async () => {
  const { on, mcp, logIn, whoami, expireTokens, grants } = await setUp();

  await logIn('ada');
  for (let i = 0; i < 3; i++) await on.runner({ mcp, capacity: 10 });

  for (let round = 0; round < 2; round++) {
    expireTokens();
    const answers = await Promise.all(Array.from({ length: 24 }, () => whoami()));
    expect(answers.map((it) => it.data?.user)).toEqual(Array(24).fill('ada'));
  }
  expect(grants).toEqual(['authorization_code', 'refresh_token', 'refresh_token']);
});

test('a sign-in outlasts an outage of its provider, but not --forget', async () => {
  const { on, idp, mcp, env, logIn, whoami, expireTokens } = await setUp();

  await logIn('ada');
  await on.runner({ mcp });
  await idp.stop();
  expireTokens();

  // A listing that fails at the same moment closes the session, and a call in flight then has no
  // known outcome. A token that cannot be renewed must never be the reason for that.
  expect((await whoami()).error.message).not.toContain('renewed');
  await expect
    .poll(whoami)
    .toMatchObject({ error: { code: 'SKILL_UNAVAILABLE', retryable: true } });

  await idp.start();
  await expect.poll(whoami).toMatchObject({ data: { user: 'ada' } });

  expect((await runCli(['login', 'crm', '--mcp', mcp, '--forget'], { env })).code).toBe(0);
  expect((await whoami()).ok).toBe(false);
  await expect.poll(whoami).toMatchObject({ error: { code: 'SKILL_UNAVAILABLE' } });

  await logIn('bo');
  await expect.poll(whoami).toMatchObject({ data: { user: 'bo' } });
});

test("with users' own tokens, the runner's account only lists the tools", async () => {
  const { on, service, logIn } = await setUp('sessions');
  const config = { connect: CONNECT, credentials: { crm: API_KEY } };
  expect(await (await on.wire()).request('skill.admin.apply', config)).toMatchObject({ ok: true });

  await logIn('ada');
  const { url, skillmesh } = service.entry;
  await on.runner({ mcp: serverFile({ crm: { url, skillmesh } }) });

  const bo = (await on.client('web')).onBehalfOf({ id: 'bo' });
  const whoami = () => bo.invoke('crm.whoami', {});
  const refusal = { error: { code: 'AUTHORIZATION_REQUIRED' } };
  await expect.poll(whoami).toMatchObject(refusal);

  await bo.credentials.set('crm', 'token-of-bo');
  expect(await whoami()).toMatchObject({ data: { user: 'bo' } });

  service.revoked.add('token-of-bo');
  expect(await whoami()).toMatchObject(refusal);
});

test('a redirect counts only with its state, and a refusal keeps nothing', async () => {
  const { begin, logins } = await setUp();
  const { cli, page } = await begin();
  const { redirect_uri, state, scope } = Object.fromEntries(new URL(page).searchParams);

  // The service names one in its metadata, and --scope adds to that.
  expect(scope?.split(' ')).toEqual(expect.arrayContaining(['skills', 'openid']));

  expect((await fetch(`${redirect_uri}?code=planted&state=other`)).status).toBe(404);
  await fetch(`${redirect_uri}?error=access_denied&state=${state}`);

  expect(await cli.ended).toMatchObject({ stderr: expect.stringContaining('access_denied') });
  expect(() => readdirSync(logins)).toThrow('ENOENT');
});

test('a runner that cannot look for sign-ins still hosts a service that needs none', async () => {
  const on = await stage();
  const service = await startAccounts('stateless');
  service.server.prependListener('request', ({ headers }) => {
    headers.authorization = 'Bearer token-of-anyone';
  });

  // As for a service's account whose home is /dev/null, or closed to it.
  vi.stubEnv('SKILLMESH_LOGINS', join(tempFolder({ home: '' }), 'home', 'logins'));
  onTestFinished(() => void vi.unstubAllEnvs());

  await on.router();
  await on.runner({ mcp: serverFile({ crm: { url: service.entry.url } }) });
  expect(await (await on.client()).invoke('crm.whoami', {})).toMatchObject({
    data: { user: 'anyone' },
  });
});

test.each([
  [{ command: 'node' }, 'is a program'],
  [
    { url: 'http://127.0.0.1:1/mcp', headers: { Authorization: 'Bearer x' } },
    'Authorization header',
  ],
  [{ url: 'http://crm.invalid/mcp' }, 'needs a url with https'],
])('login refuses %j', async (crm, cause) => {
  const { code, stderr } = await runCli(['login', 'crm', '--mcp', serverFile({ crm })]);

  expect(code).not.toBe(0);
  expect(stderr).toContain(cause);
});
