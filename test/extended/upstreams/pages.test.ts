// Real gateways and a real browser, with one oidc-provider as the issuer and another as the upstream's.
import { once } from 'node:events';
import { createServer, request as forward } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { browser } from '../../console/browser.js';
import { API_KEY, accountIn, credentialMesh } from '../../credentials/mesh.js';
import { startGateway } from '../../support/gateway.js';
import { startProvider } from '../../support/oidc.js';
import { codeOf } from '../../support/skills.js';
import type { Json } from '../../support/wire.js';
import { setSecret, upstreamProvider } from './provider.js';

const MISSING = 'AUTHORIZATION_REQUIRED';
const TITLE = 'Mail <script>alert(1)</script>';

/** Sends each request to the next gateway, so that no two steps of a flow meet the same one. */
async function startBalancer() {
  const gateways: string[] = [];
  let turn = 0;

  const server = createServer((request, response) => {
    const { method, headers, url } = request;
    const passed = forward(gateways[turn++ % gateways.length] + url, { method, headers }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode as number, reply.headers)),
    );
    request.pipe(passed.on('error', () => response.destroy()));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());

  return { gateways, url: `http://127.0.0.1:${(server.address() as Json).port}` };
}

async function site({ hasIssuer }: { hasIssuer: boolean }) {
  const { url, gateways } = await startBalancer();
  const upstream = await upstreamProvider(url);
  const own = {
    client_id: 'pages',
    client_secret: 'hush',
    redirect_uris: [`${url}/connect/signed-in`],
  };
  const identity = await startProvider({ clients: [own] });
  onTestFinished(identity.close);

  const mesh = await credentialMesh({
    config: {
      connect: { url, gateway: 'gateway', agents: ['web'] },
      credentials: { crm: upstream.upstream, mail: { ...API_KEY, title: TITLE } },
    },
    skills: { whoami: {}, inbox: { credential: 'mail' } },
    accountOf: async (token) => /^key-of-(\w+)/.exec(token)?.[1] ?? upstream.accountOf(token),
  });
  await setSecret(mesh);

  const flags = ['--server', mesh.server, '--agent', 'gateway', '--public-url', url];
  if (hasIssuer) flags.push('--issuer', identity.issuer, '--audience', url, '--client-id', 'pages');

  const env = { SKILLMESH_GATEWAY_CLIENT_SECRET: own.client_secret };
  const started = await Promise.all([1, 2].map(() => startGateway(flags, { env })));
  gateways.push(...started.map((it) => it.url));
  for (const it of started) {
    onTestFinished(async () => void (await it.stop()));
    await expect.poll(async () => (await it.ask('/readyz')).status).toBe(200);
  }

  /** The HTTP API as this user, or without one. */
  async function apiOf(user?: string) {
    const token = user && (await identity.tokensFor(user, url)).access_token;
    const ask = async (method: string, path: string, body?: Json) =>
      (await started[0].ask(`/v1/${path}`, { token, method, body })).json;

    return { token, ask, call: (skill: string) => ask('POST', `skills/${skill}`, {}) };
  }

  /** A browser in which both providers take the person for `user`. */
  async function browserOf(user: string) {
    const page = await browser.newPage({ extraHTTPHeaders: { 'x-user': user } });
    const mishaps: string[] = [];
    page.on('dialog', (it) => mishaps.push(it.message()));
    page.on('console', (it) => /Policy/.test(it.text()) && mishaps.push(it.text()));
    onTestFinished(() => page.close().then(() => expect(mishaps).toEqual([])));

    const text = () => page.getByRole('main').innerText();
    return { page, text, open: (address: string) => page.goto(address).then(text) };
  }

  return { ...mesh, url, upstream, started, apiOf, browserOf };
}

test('each user connects their own account, and a link is of no use to another', async () => {
  const { apiOf, browserOf, upstream, service, started, web, apply } = await site({
    hasIssuer: true,
  });
  const [alice, bob] = [await apiOf('alice'), await apiOf('bob')];
  const [hers, his] = [await browserOf('alice'), await browserOf('bob')];
  const link = (await alice.call('whoami')).error.details.url;

  expect(await his.open(link)).toContain('made for another user');
  expect(await hers.open(link)).toMatch(/The agent gateway asks .* at crm[\s\S]*alice/);

  // Nor can she have him finish her flow with his account at the provider.
  const atProvider = await hers.page.getByRole('link').getAttribute('href');
  expect(await his.open(atProvider)).toContain('begun in another browser');
  await his.open((await bob.ask('POST', 'credentials/crm/link')).data.url);
  const hisOwn = await his.page.getByRole('link').getAttribute('href');
  expect(await his.open(atProvider)).toContain('begun in another browser');
  expect(upstream.issued).toEqual([]);

  expect(await his.open(hisOwn)).toContain('crm is connected');
  await hers.page.getByRole('link').click();
  await expect.poll(hers.text).toContain('crm is connected');

  const answers = await Promise.all([alice.call('whoami'), bob.call('whoami')]);
  expect(answers.map(accountIn)).toEqual(['alice', 'bob']);
  expect(JSON.stringify(service.requests.map((it) => it.headers))).not.toContain(alice.token);
  expect(await hers.open(link)).toContain('expired, or has been used');

  // A user of another agent pastes a key.
  const viaWeb = web.onBehalfOf({ id: 'alice' });
  const pasting = (await viaWeb.invoke('inbox', {})).error.details.url;
  expect(await his.open(pasting)).toContain('made for another user');
  expect(await hers.open(pasting)).toContain(`The agent web asks to use your account at ${TITLE}`);

  await hers.page.getByLabel('API key').fill(' key-of-pasted&=+%20 ');
  await hers.page.getByRole('button').click();
  await expect.poll(hers.text).toContain('is connected');
  expect(accountIn(await viaWeb.invoke('inbox', {}))).toBe('pasted');
  expect(service.requests.at(-1)?.headers.authorization).toBe('Bearer key-of-pasted&=+%20');
  expect(codeOf(await alice.call('inbox'))).toBe(MISSING);

  // The same through the API.
  expect(codeOf(await bob.ask('PUT', 'credentials/mail', { key: 'key-of-put' }))).toBe('ok');
  expect(codeOf(await bob.ask('PUT', 'credentials/crm', { key: 'k' }))).toBe('REQUEST_INVALID');
  expect(accountIn(await bob.call('inbox'))).toBe('put');
  expect((await bob.ask('DELETE', 'credentials/crm')).data.revoked_at_provider).toBe(1);

  const { credentials } = (await bob.ask('GET', 'credentials')).data;
  expect(credentials.map((it: Json) => [it.credential, it.connected])).toEqual([
    ['crm', false],
    ['mail', true],
  ]);
  expect(accountIn(await alice.call('whoami'))).toBe('alice');
  expect((await started[0].ask('/v1/credentials')).status).toBe(401);

  // Behind https, no other host of the domain can plant a cookie.
  await apply({ connect: { url: 'https://mesh.example', gateway: 'gateway' } });
  const get = (path: string, cookie = '') =>
    fetch(`${started[0].url}/connect/${path}`, { redirect: 'manual', headers: { cookie } });
  const [given] = (await get('0'.repeat(56))).headers.getSetCookie();
  const [cookie] = given.split(';');

  expect(given).toMatch(/^__Host-skillmesh_sign_in=.*; HttpOnly; Secure; SameSite=Lax$/);
  expect(await (await get('signed-in', cookie)).text()).toContain('sign-in did not succeed');
  const planted = cookie.replace('__Host-', '');
  expect(await (await get('signed-in', planted)).text()).toContain('no sign-in under way');
});

test('without an issuer the pages work on loopback alone, and bad requests get a page', async () => {
  const { apiOf, browserOf, url, apply, gateway } = await site({ hasIssuer: false });
  const [api, tab] = [await apiOf(), await browserOf('developer')];

  await tab.open((await api.call('whoami')).error.details.url);
  await tab.page.getByRole('link').click();
  await expect.poll(tab.text).toContain('crm is connected');
  expect(accountIn(await api.call('whoami'))).toBe('developer');

  const tooLong = { method: 'POST', body: `key=${'k'.repeat(40_000)}` };
  for (const [path, status, text, init] of [
    ['abc', 400, 'not whole'],
    ['signed-in', 403, 'no sign-in under way'],
    ['callback/crm?error=access_denied', 403, 'gave no access (access_denied).'],
    ['callback/crm?error=Call+this+number', 403, 'gave no access.'],
    ['callback/crm', 400, 'not complete', { headers: { cookie: 'skillmesh_browser=x' } }],
    ['callback/mail', 413, 'too long', tooLong],
  ] as Json[]) {
    const response = await fetch(`${url}/connect/${path}`, init);

    expect([response.status, await response.text()]).toEqual([
      status,
      expect.stringContaining(text),
    ]);
    expect(response.headers.get('content-security-policy')).toContain("default-src 'none'");
  }

  const link = (await gateway.onBehalfOf({ id: 'alice' }).credentials.link('mail')).data.url;
  const connect = { url: 'https://mesh.example', gateway: 'gateway' };
  await apply({ connect, credentials: { mail: API_KEY } });
  expect(await tab.open(link)).toContain('no issuer, so it cannot tell who you are');
});
