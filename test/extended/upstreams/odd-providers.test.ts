// Providers that depart from the standard, misbehave, or answer at the worst moment.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test, vi } from 'vitest';
import { accountIn, CONNECT, credentialMesh } from '../../credentials/mesh.js';
import { startCli } from '../../support/cli.js';
import { codeOf } from '../../support/skills.js';
import type { Json } from '../../support/wire.js';
import { BROWSER, beginFlow, setSecret } from './provider.js';

const MISSING = 'AUTHORIZATION_REQUIRED';

const tokens = (account: string, more: Json = {}) => ({
  body: { access_token: `key-of-${account}`, refresh_token: `renews-${account}`, ...more },
});

/** A provider with no metadata, which gives the test's replies in turn. Alice is connected with a stale token. */
async function scripted(fields: Json = {}) {
  const requests: Json[] = [];
  const replies: Json[] = [tokens('first', { access_token: 'stale', token_type: 'bot' })];

  const server = createServer(async (request, response) => {
    requests.push({
      path: request.url,
      ...Object.fromEntries(new URLSearchParams(await text(request))),
    });
    const { status = 200, headers, body = {} } = (await replies.shift()) ?? {};
    response.writeHead(status, headers).end(JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());

  const url = `http://127.0.0.1:${(server.address() as Json).port}`;
  const urls = {
    authorization_url: `${url}/auth?tenant=1`,
    token_url: `${url}/token`,
    revocation_url: `${url}/revoke`,
  };
  const crm = { kind: 'oauth', owners: ['default'], client_id: 'mesh', ...urls, ...fields };
  const configWith = (changes?: Json) => ({
    connect: CONNECT,
    credentials: { crm: { ...crm, ...changes } },
  });

  const mesh = await credentialMesh({ config: configWith() });
  await setSecret(mesh, 'hush');

  const { flow, authorization_url } = (await beginFlow(mesh, 'alice')).data;
  await mesh.gateway.credentials.pages.finish(
    { flow, browser: BROWSER, credential: 'crm' },
    'a-code',
  );

  /** The next reply waits until the test gives it. */
  function hold(): (reply: Json) => void {
    let give = (_: Json) => {};
    replies.push(new Promise((resolve) => (give = resolve)));
    return give;
  }

  const call = (options?: Json): Promise<Json> => mesh.alice.invoke('whoami', {}, options);
  const renewals = () => requests.flatMap((it) => it.refresh_token ?? []);
  return { ...mesh, url, requests, replies, authorization_url, configWith, hold, call, renewals };
}

test('scopes, resource and parameters go to the provider', async () => {
  const resource = 'https://crm.example/api';
  const fields = { scopes: ['a', 'b:c'], resource, params: { prompt: 'x&y' } };
  const { authorization_url, requests } = await scripted(fields);

  expect(Object.fromEntries(new URL(authorization_url).searchParams)).toMatchObject({
    ...{ tenant: '1', scope: 'a b:c', resource, prompt: 'x&y', code_challenge_method: 'S256' },
    redirect_uri: 'https://mesh.example/connect/callback/crm',
  });
  expect(requests).toMatchObject([{ code: 'a-code', client_secret: 'hush', resource }]);
});

test('only a reply that says so ends a grant, and no reply is followed or quoted', async () => {
  const { call, replies, requests, renewals, url, lines } = await scripted();
  const quoting = { error: 'renews-first', error_description: 'renews-first is bad' };

  for (const [reply, retryable] of [
    [{ status: 503, body: { error: 'invalid_grant' } }, true],
    [{ status: 429 }, true],
    [{ status: 307, headers: { location: `${url}/elsewhere` } }, false],
    [{ status: 400, body: quoting }, false],
    [{ body: { access_token: 'two\r\nlines' } }, false],
    [{ body: { access_token: 'key-of-big', more: 'x'.repeat(300_000) } }, false],
  ]) {
    replies.push(reply);
    const { error } = await call();

    expect(error).toMatchObject({ code: 'SKILL_UNAVAILABLE', retryable });
    expect(JSON.stringify([error, lines])).not.toContain('renews-first');
  }
  expect(requests.map(({ path }) => path)).toEqual(Array(7).fill('/token'));

  // This provider does not rotate. Then, like GitHub, it refuses with status 200.
  replies.push({ body: { access_token: 'stale' } }, { body: { error: 'bad_refresh_token' } });
  expect([codeOf(await call()), codeOf(await call()), codeOf(await call())]).toEqual(
    Array(3).fill(MISSING),
  );
  expect(renewals()).toEqual(Array(8).fill('renews-first'));
});

test('changed URLs get neither the old tokens nor the old client secret', async () => {
  const mesh = await scripted();
  const { call, apply, configWith, url, requests, alice, request } = mesh;

  for (const changes of [
    { client_id: 'other' },
    { scopes: ['more'] },
    { revocation_url: `${url}/new` },
    { token_url: `${url}/new` },
  ]) {
    await apply(configWith(changes));
    expect(codeOf(await call())).toBe(MISSING);
  }
  expect((await beginFlow(mesh, 'alice')).error.message).toContain(
    'set for another client or other URLs',
  );
  expect((await request('skill.admin.credential', { op: 'list' })).data.grants[0].outdated).toBe(
    true,
  );

  await setSecret(mesh, 'new');
  expect((await alice.credentials.revoke('crm')).data).toEqual({
    revoked: 1,
    revoked_at_provider: 0,
  });
  expect(requests).toHaveLength(1);
});

test('a renewal outlives its call, an outage of NATS, and the stopping of its router', async () => {
  const { call, hold, renewals, nats, routers, router, alice, replies } = await scripted();

  let give = hold();
  expect(codeOf(await call({ timeout_ms: 1000 }))).not.toBe('ok');
  await expect.poll(renewals).toHaveLength(1);
  await nats.stop();
  give(tokens('second', { access_token: 'stale too' }));
  await nats.start();
  await expect.poll(async () => codeOf(await alice.credentials.list())).toBe('ok');

  give = hold();
  await expect.poll(() => call({ timeout_ms: 1000 }).then(renewals)).toHaveLength(2);
  const closing = routers[0].close();
  await expect.poll(async () => codeOf(await alice.list())).not.toBe('ok');
  give(tokens('third'));
  await closing;

  await router();
  await expect.poll(async () => accountIn(await call())).toBe('third');
  expect([renewals(), replies]).toEqual([['renews-first', 'renews-second'], []]);
});

test('tokens that arrive after a revocation are revoked too', async () => {
  const { call, hold, renewals, alice, requests } = await scripted();
  const give = hold();
  const calling = call();

  await expect.poll(renewals).toHaveLength(1);
  await alice.credentials.revoke('crm');
  give(tokens('second'));

  expect(codeOf(await calling)).toBe(MISSING);
  expect(requests.flatMap((it) => it.token ?? [])).toEqual(['renews-first', 'renews-second']);
});

test('the lease of a killed router is taken over once it is old, and links expire', async () => {
  const mesh = await scripted();
  const { call, hold, renewals, replies, routers, server, secretKey, bob, gateway } = mesh;
  const link = (await bob.credentials.link('crm')).data.url.split('/').at(-1);

  const doomed = startCli(['router', '--server', server], {
    env: { SKILLMESH_SECRET_KEY: secretKey },
  });
  await doomed.waitFor('router_started');
  await routers[0].close();

  hold();
  await expect.poll(() => call({ timeout_ms: 1000 }).then(renewals)).toHaveLength(1);
  await doomed.stop('SIGKILL');

  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 31 * 60_000, shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
  await mesh.router();

  replies.push(tokens('second'));
  await expect.poll(async () => accountIn(await call())).toBe('second');
  expect(renewals()).toEqual(['renews-first', 'renews-first']);

  const opened = await gateway.credentials.pages.begin({
    link,
    browser: BROWSER,
    signed_in: 'bob',
  });
  expect(opened.error.message).toContain('expired');
});
