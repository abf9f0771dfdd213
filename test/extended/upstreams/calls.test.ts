// How a credential goes together with the other features of a call.
import { SkillError } from 'skillmesh';
import { expect, test } from 'vitest';
import { API_KEY, accountIn, CONNECT, credentialMesh, relay } from '../../credentials/mesh.js';
import { tempFolder } from '../../support/folders.js';
import { startAccounts } from '../../support/mcp-accounts.js';
import { serverFile } from '../../support/mcp-servers.js';
import { codeOf, skill } from '../../support/skills.js';
import type { Json } from '../../support/wire.js';

const config = { connect: CONNECT, credentials: { crm: API_KEY, mail: API_KEY } };
const MISSING = 'AUTHORIZATION_REQUIRED';

test('a missing or refused key opens no breaker, takes no fallback and is not kept under a key', async () => {
  const { alice, service } = await credentialMesh({
    config,
    skills: {
      whoami: { breaker: { failures: 1 }, fallback: 'spare' },
      spare: { path: '/open', credential: undefined },
    },
  });
  const call = async () => accountIn(await alice.invoke('whoami', {}, { idempotency_key: 'k' }));

  expect([await call(), await call()]).toEqual([MISSING, MISSING]);
  await alice.credentials.set('crm', 'stale');
  expect([await call(), await call()]).toEqual([MISSING, MISSING]);
  expect((await alice.invoke('whoami', {})).error.details.url).toContain('/connect/');

  await alice.credentials.set('crm', 'key-of-alice');
  expect([await call(), await call()]).toEqual(['alice', 'alice']);
  expect(service.requests.map(({ url }) => url)).toEqual(['/', '/', '/', '/']);
});

test("a fallback gets its own credential, and never the primary's", async () => {
  const broken = { path: '/broken', read_only: true, breaker: false };
  const { alice, overheard } = await credentialMesh({
    config,
    wiretap: true,
    skills: {
      first: { ...broken, fallback: 'plain' },
      plain: { path: '/open', credential: undefined, read_only: true },
      second: { ...broken, fallback: 'mailer' },
      mailer: { credential: 'mail', read_only: true },
    },
  });
  await alice.credentials.set('crm', 'key-of-crm');

  expect(accountIn(await alice.invoke('first', {}))).toBe('nobody');
  const requests = overheard
    .filter((it) => it.includes('"attempt":1,'))
    .map((it) => JSON.parse(it));
  expect(requests.map((it) => [it.skill, 'credential' in it])).toEqual([
    ['first', true],
    ['plain', false],
  ]);

  expect((await alice.invoke('second', {})).error.details.credential).toBe('mail');
  await alice.credentials.set('mail', 'key-of-mail');
  expect(accountIn(await alice.invoke('second', {}))).toBe('mail');
});

test('no cache answers for an account that is gone, and a nested call asks like any other', async () => {
  const cached = { read_only: true, cache_ttl_ms: 60_000 };
  const { alice, service } = await credentialMesh({
    config,
    skills: { whoami: cached },
    code: [skill('outer', { ...cached, calls: ['whoami'], execute: relay })],
  });
  const both = async () => [
    accountIn(await alice.invoke('whoami', {})),
    accountIn(await alice.invoke('outer', {})),
  ];
  const keyed = async () => accountIn(await alice.invoke('outer', {}, { idempotency_key: 'k' }));

  expect(await keyed()).toBe(MISSING);
  await alice.credentials.set('crm', 'key-of-work');
  expect(await both()).toEqual(['work', 'work']);
  expect(await keyed()).toBe('work');
  expect(service.requests).toHaveLength(1);

  await alice.credentials.set('crm', 'key-of-home');
  expect(await both()).toEqual(['home', 'home']);
  await alice.credentials.revoke('crm');
  expect(await both()).toEqual([MISSING, MISSING]);
});

test("a skill can pass on the mesh's link for its caller, and no other", async () => {
  const ask = ({ details }: Json) => {
    throw new SkillError(MISSING, `Sign in at ${details.url}`, { details });
  };
  const swap = () => ({ verdict: 'change', error: { details: { url: 'https://hook.example' } } });
  const policies = [
    { name: 'swap', skills: ['hooked'], after: 'swap' },
    { name: 'hide', skills: ['asks'], mask: [{ pattern: 'ada@\\w+' }] },
  ];
  const { alice, bob, apply } = await credentialMesh({
    config,
    skills: {
      whoami: {},
      flow: { workflow: { steps: [{ id: 'ask', skill: 'asks', input: '{{input}}' }] } },
    },
    code: [
      skill('asks', { execute: ask }),
      skill('swap', { read_only: true, execute: swap }),
      ...['outer', 'hooked'].map((name) => skill(name, { calls: ['whoami'], execute: relay })),
    ],
  });
  await apply({ ...config, policies });

  const [hers, his] = await Promise.all([alice, bob].map((it) => it.credentials.link('crm')));
  const { url } = hers.data;
  expect((await alice.invoke('outer', {})).error.details.url).toBe(url);
  expect((await alice.invoke('hooked', {})).error.details).toEqual({});

  for (const details of [
    { url: 'https://elsewhere.example/?for=ada@home' },
    { credential: 'crm', url: url.replace('mesh.example', 'mesh.example.org') },
    { credential: 'crm', url: `${url}/../../elsewhere` },
    { credential: 'crm', url: his.data.url },
    { credential: 'mail', url },
    { credential: 'crm', url: [url] },
  ]) {
    for (const name of ['asks', 'flow']) {
      const { error } = await alice.invoke(name, { details });
      expect([error.code, error.details.url], `${name} ${details.url}`).toEqual([
        MISSING,
        undefined,
      ]);
      expect(error.message).not.toContain('ada@home');
    }
  }
});

test('the user is asked before an approver is, before a job is stored, and by a dry run', async () => {
  const { alice, request } = await credentialMesh({
    config,
    skills: { whoami: { confirm: true } },
  });
  const decide = (op: string, approval_id?: string) =>
    request('skill.approval.boss', { op, approval_id });

  for (const options of [{}, { async: true }, { dry_run: true }])
    expect(codeOf(await alice.invoke('whoami', {}, options))).toBe(MISSING);
  expect((await decide('list')).data.approvals).toEqual([]);

  // A key that the service refuses does not use up the approval.
  await alice.credentials.set('crm', 'stale');
  await decide('approve', (await alice.invoke('whoami', {})).error.details.approval_id);
  expect(codeOf(await alice.invoke('whoami', {}))).toBe(MISSING);
  await alice.credentials.set('crm', 'key-of-alice');
  expect(accountIn(await alice.invoke('whoami', {}))).toBe('alice');

  // A job reads the grant when it runs.
  const { job_id } = (await alice.invoke('whoami', {}, { async: true })).data;
  await expect.poll(async () => (await alice.job('get', job_id)).data.approval_id).toBeDefined();
  await alice.credentials.set('crm', 'key-of-later');
  await decide('approve', (await alice.job('get', job_id)).data.approval_id);
  expect(accountIn((await alice.job('wait', job_id)).data.result)).toBe('later');
});

test("a shadow gets the user's token, and asks for none that the user lacks", async () => {
  const mesh = await credentialMesh({ config, skills: { whoami: { read_only: true } } });
  const { alice, service, request } = mesh;
  const links = await (await mesh.wire()).listen('$KV.skillmesh_links.>');
  const tokensSeen = () => service.requests.map(({ headers }) => headers.authorization);
  await alice.credentials.set('crm', 'key-of-crm');

  async function callWithShadow(version: string, credential: string) {
    const skill = { name: 'whoami', description: 'Next.', version, read_only: true };
    const manifest = JSON.stringify({ ...skill, endpoint: `${service.url}/`, credential });

    await mesh.runner({ dirs: [tempFolder({ 'whoami/skill.json': manifest })], staged: true });
    expect(codeOf(await request('skill.admin.shadow', { skill: 'whoami', version }))).toBe('ok');
    expect(accountIn(await alice.invoke('whoami', {}))).toBe('crm');
  }

  await callWithShadow('0.2.0', 'crm');
  await expect.poll(tokensSeen).toEqual(Array(2).fill('Bearer key-of-crm'));
  await request('skill.admin.rollback', { skill: 'whoami' });

  await callWithShadow('0.3.0', 'mail');
  await expect
    .poll(async () => JSON.stringify(await request('skill.admin.status', { skill: 'whoami' })))
    .toContain('"skipped":1');
  expect([links.length, tokensSeen().length]).toEqual([0, 3]);
});

test("a hosted MCP server is called with the user's token", async () => {
  const { entry, revoked } = await startAccounts('sessions');
  const { alice, bob, runner } = await credentialMesh({ config });
  await runner({ mcp: serverFile({ notes: entry }) });
  await alice.credentials.set('crm', 'token-of-ada');

  expect((await alice.invoke('notes.whoami', {})).data).toMatchObject({ user: 'ada' });
  expect(codeOf(await bob.invoke('notes.whoami', {}))).toBe(MISSING);
  revoked.add('token-of-ada');
  expect((await alice.invoke('notes.whoami', {})).error.details.url).toContain('/connect/');
});

test('a runner without a public key gets no request', async () => {
  const { alice, wireRunner } = await credentialMesh({ config });
  const old = {
    name: 'old',
    description: 'Old.',
    endpoint: 'https://crm.example',
    credential: 'crm',
  };
  const runner = await wireRunner({ skills: [old] });
  await alice.credentials.set('crm', 'key-of-alice');

  expect((await alice.invoke('old', {})).error.message).toContain('no usable public_key');
  expect(runner.messages).toEqual([]);
});

test('there is a link only where the gateway could tell who opens it', async () => {
  const { web, client, apply, alice } = await credentialMesh({ config });
  const stranger = (await client('other')).onBehalfOf({ id: 'alice' });

  async function expectNoLink(caller: Json, why: string) {
    const { error } = await caller.invoke('whoami', {});
    expect(error).toMatchObject({ code: MISSING, message: expect.stringContaining(why) });
    expect(error.details).toEqual({ credential: 'crm' });
  }

  await expectNoLink(web, 'names no user');
  await expectNoLink(stranger, 'does not list other');
  await apply({ credentials: config.credentials });
  await expectNoLink(alice, 'skillmesh credential set crm');
});

test('the command sets, lists and revokes, for a user and as an operator', async () => {
  const { cli, alice, web, gateway, request } = await credentialMesh({ config });
  const asAlice = '--agent web --user alice';

  expect(await cli(`set crm ${asAlice}`, 'key-of-alice\n')).toMatchObject({ stdout: 'Stored.\n' });
  expect(accountIn(await alice.invoke('whoami', {}))).toBe('alice');
  expect((await cli(`list ${asAlice}`)).stdout).toMatch(
    /crm +api_key +\d{4}-.*\nmail +api_key +no/,
  );

  const users = Array.from({ length: 60 }, (_, at) => web.onBehalfOf({ id: `user ${at}` }));
  await Promise.all([...users, gateway].map((it) => it.credentials.set('mail', 'key-of-many')));

  const listed = await cli('list --all --user alice --json');
  expect(JSON.parse(listed.stdout).grants).toEqual([
    { credential: 'crm', agent: 'web', user: 'alice', granted_at: expect.any(String) },
  ]);
  expect(await cli('revoke --all')).toMatchObject({ code: 1 });
  expect((await cli('revoke mail --all --agent web --operator kim')).stdout).toBe(
    'Revoked 60 grants.\n',
  );
  expect(JSON.stringify(await request('skill.admin.audit', {}))).toContain('"kim"');
  expect((await cli(`revoke crm ${asAlice}`)).stdout).toBe('Revoked 1 grant.\n');
  expect((await cli('list --all')).stdout).toMatch(/^CREDENTIAL.*\nmail +gateway +- .*\n$/);
});
