import { expect, test } from 'vitest';
import { tempFolder } from '../support/folders.js';
import { codeOf } from '../support/skills.js';
import { stage } from '../support/stage.js';
import { API_KEY, accountIn, CONNECT, credentialMesh } from './mesh.js';

const config = { connect: CONNECT, credentials: { crm: API_KEY } };

test("each user's call carries that user's key, until it is revoked", async () => {
  const { alice, bob, web, gateway, service, events } = await credentialMesh({ config });
  const accounts = (...clients) =>
    Promise.all(clients.map(async (it) => accountIn(await it.invoke('whoami', {}))));

  const asked = await alice.invoke('whoami', {});
  expect(asked.error).toMatchObject({
    code: 'AUTHORIZATION_REQUIRED',
    retryable: false,
    details: {
      credential: 'crm',
      url: expect.stringMatching(/^https:\/\/mesh.example\/connect\//),
    },
  });
  expect(asked.error.message).toContain(asked.error.details.url);
  expect((await alice.invoke('whoami', {})).error.details).toEqual(asked.error.details);
  expect(service.requests).toEqual([]);

  await alice.credentials.set('crm', 'key-of-alice');
  await bob.credentials.set('crm', 'key-of-bob');
  const namesake = gateway.onBehalfOf({ id: 'alice' });
  const missing = 'AUTHORIZATION_REQUIRED';
  expect(await accounts(alice, bob, web, namesake)).toEqual(['alice', 'bob', missing, missing]);

  // The agent's own key stands in for no user.
  await web.credentials.set('crm', 'key-of-web');
  expect((await alice.credentials.revoke('crm')).data.revoked).toBe(1);
  expect(await accounts(alice, bob, web)).toEqual([missing, 'bob', 'web']);

  expect((await alice.credentials.list()).data.credentials).toEqual([
    { credential: 'crm', kind: 'api_key', title: 'crm', connected: false },
  ]);
  const stored = await events();
  await stored.waitFor({ type: 'credential.granted', credential: 'crm', user: 'bob' });
  await stored.waitFor({ type: 'credential.revoked', agent: 'web', user: 'alice', by: 'holder' });
});

test('only the skills that mesh.yaml names get a credential', async () => {
  const { alice, service } = await credentialMesh({
    config: { credentials: { crm: { ...API_KEY, owners: ['sales'], skills: ['crm_*'] } } },
    skills: {
      crm_read: { owner: 'sales' },
      crm_fake: { owner: 'other' },
      unlisted: { owner: 'sales' },
      crm_typo: { owner: 'sales', credential: 'cmr' },
    },
  });
  await alice.credentials.set('crm', 'key-of-alice');

  for (const name of ['crm_fake', 'unlisted', 'crm_typo'])
    expect(codeOf(await alice.invoke(name, {})), name).toBe('FORBIDDEN');
  expect(service.requests).toEqual([]);
  expect(accountIn(await alice.invoke('crm_read', {}))).toBe('alice');
});

test('the shadow of a version that sends tokens elsewhere gets none', async () => {
  const mesh = await credentialMesh({ config, skills: { whoami: { read_only: true } } });
  const moved = { name: 'whoami', description: 'Moved.', version: '1.1.0', read_only: true };
  const manifest = { ...moved, credential: 'crm', endpoint: `${mesh.service.url}/elsewhere` };
  await mesh.runner({ dirs: [tempFolder({ 'skill.json': JSON.stringify(manifest) })] });

  await mesh.request('skill.admin.shadow', { skill: 'whoami', version: '1.1.0' });
  await mesh.alice.credentials.set('crm', 'key-of-alice');
  expect(accountIn(await mesh.alice.invoke('whoami', {}))).toBe('alice');

  const status = async () => JSON.stringify(await mesh.request('skill.admin.status', {}));
  await expect.poll(status).toContain('"matched":1');
  expect(mesh.service.requests.map(({ url }) => url)).toEqual(['/']);
});

test('a sealed key is good for its own user alone, and must fit in a header', async () => {
  const { alice, bob, request, overheard } = await credentialMesh({ config, wiretap: true });
  await alice.credentials.set('crm', 'key-of-alice');

  const sent = JSON.parse(overheard.find((it) => it.includes('"op":"set"')) as string);
  const replayed = await request('skill.credential.web', { ...sent, on_behalf_of: { id: 'bob' } });
  expect(replayed.error.message).toContain('not made with the answer to sealing_key');

  for (const key of ['', 'two\nlines', 'schlüssel', 'k'.repeat(8193)])
    expect(codeOf(await bob.credentials.set('crm', key))).toBe('REQUEST_INVALID');
  expect((await bob.credentials.revoke('cmr')).error.message).toContain('no credential named cmr');
  expect(codeOf(await request('skill.credential.web', { op: 'get' }))).toBe('REQUEST_INVALID');
  expect(codeOf(await bob.invoke('whoami', {}))).toBe('AUTHORIZATION_REQUIRED');
});

test('a mesh without a secret key says so, and stores nothing', async () => {
  const mesh = await stage();
  await mesh.router();
  const [wire, web] = await Promise.all([mesh.wire(), mesh.client('web')]);
  await wire.request('skill.admin.apply', config);
  const writes = await wire.listen('$KV.>');

  const { set, link, list, revoke } = web.onBehalfOf({ id: 'alice' }).credentials;
  const admin = wire.request('skill.admin.credential', { op: 'list' });

  for (const { error } of await Promise.all([
    set('crm', 'k'),
    link('crm'),
    list(),
    revoke('crm'),
    admin,
  ]))
    expect(error).toMatchObject({
      retryable: false,
      message: expect.stringContaining('SECRET_KEY'),
    });
  expect(writes.filter(({ subject }) => /credentials|links/.test(subject))).toEqual([]);
});
