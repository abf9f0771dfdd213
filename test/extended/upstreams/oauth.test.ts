import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { accountIn, linkIn } from '../../credentials/mesh.js';
import { codeOf } from '../../support/skills.js';
import type { Json } from '../../support/wire.js';
import { BROWSER, CLIENT_SECRET, oauthMesh, setSecret } from './provider.js';

const MISSING = 'AUTHORIZATION_REQUIRED';

const whoami = async (client: Json) => accountIn(await client.invoke('whoami', {}));

/** The accounts that 40 calls at once reach. */
const race = async (client: Json) => [
  ...new Set(await Promise.all(Array.from({ length: 40 }, () => whoami(client)))),
];

test('racing calls on two routers renew each refused token once', async () => {
  const { alice, bob, connect, provider } = await oauthMesh({ routers: 2 });
  await connect('alice');
  await connect('bob');

  for (let round = 1; round <= 3; round++) {
    await provider.dropAccessTokens();
    expect(await Promise.all([race(alice), race(bob)])).toEqual([['alice'], ['bob']]);
    expect(provider.count('refresh_token')).toBe(2 * round);
  }
});

test('a token that is about to expire is renewed before the service sees it', async () => {
  const fields = { client_auth: 'client_secret_basic' };
  const { alice, connect, provider, service } = await oauthMesh({ fields });
  await connect('alice');
  const first = provider.issued[0].access_token;

  // The provider's answers so far said 600 s. Routers follow a jump of the clock after 5 s.
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 550_000, shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
  await expect
    .poll(() => race(alice).then(() => provider.count('refresh_token')), { interval: 500 })
    .toBe(1);

  service.requests.length = 0;
  expect(await race(alice)).toEqual(['alice']);
  expect(service.requests.filter(({ headers }) => headers.authorization?.includes(first))).toEqual(
    [],
  );
  expect(provider.count('refresh_token')).toBe(1);
});

test('a provider that is down costs no grant, and one that has ended the grant asks anew', async () => {
  const { alice, connect, provider, events } = await oauthMesh();
  await connect('alice');

  await provider.dropAccessTokens();
  await provider.stop();
  expect((await alice.invoke('whoami', {})).error).toMatchObject({
    code: 'SKILL_UNAVAILABLE',
    retryable: true,
  });
  await provider.start();
  expect(await whoami(alice)).toBe('alice');

  await (await provider.provider.RefreshToken.find(provider.issued.at(-1).refresh_token)).destroy();
  await provider.dropAccessTokens();
  expect(await race(alice)).toEqual([MISSING]);
  expect((await alice.credentials.list()).data.credentials[0].connected).toBe(false);
  expect(
    await (await events()).waitFor({ type: 'credential.revoked', by: 'provider' }),
  ).toHaveLength(1);

  await connect('alice');
  expect(await whoami(alice)).toBe('alice');
});

test('a skill that refuses every token gets one renewal, and spoils no other skill', async () => {
  const skills = { whoami: {}, locked: { path: '/locked', retry: { max_attempts: 3 } } };
  const { alice, connect, provider, service } = await oauthMesh({ skills });
  await connect('alice');

  expect((await alice.invoke('locked', {})).error).toMatchObject({
    code: MISSING,
    details: { url: expect.any(String) },
  });
  expect([service.requests.length, provider.count('refresh_token')]).toEqual([2, 1]);
  expect(await whoami(alice)).toBe('alice');
});

test('revoking ends the tokens at the provider too, and holds while the provider is down', async () => {
  const { alice, bob, connect, provider, request } = await oauthMesh();
  await connect('alice');
  await connect('bob');

  expect((await alice.credentials.revoke('crm')).data).toEqual({
    revoked: 1,
    revoked_at_provider: 1,
  });
  expect(await provider.accountOf(provider.issued[0].access_token)).toBeUndefined();
  expect([await whoami(alice), await whoami(bob)]).toEqual([MISSING, 'bob']);

  await provider.stop();
  const revoked = await request('skill.admin.credential', { op: 'revoke', user: 'bob' });
  expect(revoked.data).toEqual({ revoked: 1, revoked_at_provider: 0 });
  expect(await whoami(bob)).toBe(MISSING);
  await provider.start();
});

test('a flow ends once, in its own browser, with its own provider, through the named gateway', async () => {
  const { alice, web, gateway, authorize, provider } = await oauthMesh();
  const { begin, finish } = gateway.credentials.pages;
  const link = linkIn(await alice.invoke('whoami', {}));
  const opening = { link, browser: BROWSER, signed_in: 'alice' };

  for (const signed_in of ['bob', false])
    expect(codeOf(await begin({ ...opening, signed_in }))).toBe('FORBIDDEN');
  expect(codeOf(await web.credentials.pages.begin(opening))).toBe('FORBIDDEN');
  const guessed = link.slice(0, 24) + '0'.repeat(32);
  expect(codeOf(await begin({ ...opening, link: guessed }))).toBe('REQUEST_INVALID');

  for (const change of [
    { browser: 'c'.repeat(64) },
    { iss: 'https://other.example' },
    { iss: undefined },
  ]) {
    const [request, code] = await authorize('alice');
    expect(codeOf(await finish({ ...request, ...change }, code))).toBe('FORBIDDEN');
  }
  const [request, code] = await authorize('alice');
  expect(codeOf(await web.credentials.pages.finish(request, code))).toBe('FORBIDDEN');
  expect(provider.issued).toEqual([]);

  // The provider would end the grant if it saw the code twice.
  const outcomes = await Promise.all([1, 2, 3].map(() => finish(request, code)));
  expect(outcomes.map(codeOf).sort()).toEqual(['REQUEST_INVALID', 'REQUEST_INVALID', 'ok']);
  expect(await whoami(alice)).toBe('alice');
  expect(codeOf(await begin(opening))).toBe('REQUEST_INVALID');
});

test('client credentials give all callers one token, which is fetched and renewed once', async () => {
  const fields = { kind: 'client_credentials', scopes: undefined };
  const mesh = await oauthMesh({ fields, routers: 2 });
  const { alice, web, provider } = mesh;

  expect(await Promise.all([race(alice), race(web)])).toEqual([['mesh'], ['mesh']]);
  await provider.dropAccessTokens();
  expect(await race(alice)).toEqual(['mesh']);
  expect(provider.count('client_credentials')).toBe(2);
  expect((await alice.credentials.list()).data.credentials).toEqual([]);

  await setSecret(mesh, 'wrong');
  await provider.dropAccessTokens();
  expect((await web.invoke('whoami', {})).error).toMatchObject({
    retryable: false,
    message: 'The provider of crm gave no token (invalid_client).',
  });
});

test('no secret is in a message, a file of the server, an event, a log or an answer', async () => {
  const skills = { whoami: { capture: true }, keyed: { credential: 'mail', path: '/open' } };
  const mesh = await oauthMesh({ skills, wiretap: true });
  const { alice, connect, provider, overheard, nats, lines } = mesh;
  const credentials = { crm: provider.upstream, mail: { kind: 'api_key', owners: ['default'] } };
  await mesh.apply({
    credentials,
    connect: { url: 'https://mesh.example', gateway: 'gateway', agents: ['web'] },
  });

  await connect('alice');
  await alice.credentials.set('mail', 'a-pasted-key');
  await provider.dropAccessTokens();

  for (const name of ['whoami', 'keyed']) {
    const { job_id } = (await alice.invoke(name, {}, { async: true, idempotency_key: name })).data;
    expect(codeOf((await alice.job('wait', job_id)).data.result)).toBe('ok');
  }
  await mesh.request('skill.admin.credential', { op: 'list' });
  await (await mesh.events()).waitFor({ type: 'job.done' }, 2);

  const files = readdirSync(nats.dataDir, { recursive: true, withFileTypes: true })
    .filter((it) => it.isFile())
    .map((it) => readFileSync(join(it.parentPath, it.name), 'latin1'));
  const places = { wire: overheard.join(), disk: files.join(), log: JSON.stringify(lines) };

  const [{ code, code_verifier }] = provider.issued;
  const tokens = provider.issued.flatMap((it) => [it.access_token, it.refresh_token]);
  const secrets = [CLIENT_SECRET, 'a-pasted-key', code, code_verifier, ...tokens];
  expect(secrets).toEqual(Array(8).fill(expect.any(String)));

  expect(places.wire).toContain('"op":"finish"');
  expect(places.disk).toContain('$KV.skillmesh_credentials.grant.');
  for (const [place, text] of Object.entries(places))
    expect(
      secrets.filter((it) => text.includes(it)),
      place,
    ).toEqual([]);
});
