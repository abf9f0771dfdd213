import { afterAll, afterEach, beforeAll, expect, test, vi } from 'vitest';
import { openClient } from '../../support/mcp-clients.js';
import { serverFile } from '../../support/mcp-servers.js';
import { startMesh } from '../../support/mesh.js';
import { codeOf } from '../../support/skills.js';
import { type Json, openWire } from '../../support/wire.js';
import { entriesOf, library, listed, read, resource } from './library.js';

const hosted = (name: string, fields: Json = {}) =>
  library(
    `Mail ada@example.com of ${name}.`,
    { resources: [resource(`${name}://a`)], prompts: [{ name }] },
    fields,
  );

const servers = {
  crm: hosted('crm'),
  hr: hosted('hr', { skillmesh: { owner: 'people', tools: { query: { utterances: ['Who?'] } } } }),
  opened: hosted('opened', { skillmesh: { confirm: true, resources: true, prompts: false } }),
  trimmed: hosted('trimmed', { disabledTools: ['query'] }),
  approved: hosted('approved', { skillmesh: { confirm: true } }),
  tagged: hosted('tagged', { skillmesh: { tools: { query: { tags: ['finance'] } } } }),
};

const mesh = await startMesh({ mcp: serverFile(entriesOf(servers)) });
const wire = await openWire(mesh.server);
const flags = ['--server', mesh.server, '--agent', 'desk', '--user', 'ada', '--group', 'sales'];
const mcp = await openClient('new', flags);
const { client } = mcp;

const until = (check: () => unknown) => vi.waitFor(check, { timeout: 30_000, interval: 100 });
const sees = (what: 'resources' | 'prompts', keys: string[]) =>
  until(async () => expect(await listed(client, what)).toEqual(keys));

async function apply(config: Json) {
  expect(await wire.request('skill.admin.apply', config)).toMatchObject({ ok: true });
}

const ALL = ['crm://a', 'hr://a', 'opened://a'];

beforeAll(() => sees('resources', ALL));

afterEach(async () => {
  await apply({ agents: {}, groups: {} });
  await sees('resources', ALL);
});

afterAll(async () => {
  await mcp.close();
  await wire.close();
  await mesh.close();
});

test('an entry that guards its tools offers nothing more until it says so', async () => {
  await sees('prompts', ['crm', 'hr']);
  await until(() => expect(mesh.logged('mcp_resources_withheld')).toHaveLength(3));

  const causes = mesh.logged('mcp_resources_withheld').map((it) => `${it.cause}`.split(' ')[0]);
  expect(causes.sort()).toEqual([
    'disabledTools',
    'skillmesh.confirm',
    'skillmesh.tools.query.tags',
  ]);

  expect(await read(client, 'skillmesh://trimmed/trimmed://a')).toContain('not found');
  expect(codeOf(await mesh.invoke('trimmed.mcp.resources.read', { uri: 'trimmed://a' }))).toBe(
    'SKILL_NOT_FOUND',
  );
});

test("a server's confirm holds for reading", async () => {
  const { data } = await client.readResource({ uri: 'opened://a' }).catch((error: Json) => error);
  expect(data.code).toBe('CONFIRMATION_REQUIRED');
  expect(servers.opened.reads()).toBe('');

  const { approval_id } = data.details;
  await wire.request('skill.approval.boss', { op: 'approve', approval_id });
  expect(await read(client, 'opened://a')).toContain('of opened');
});

test.each([
  ['another team', { agents: { desk: { team: 'default' } } }, ['crm://a', 'opened://a']],
  ['no group of the user', { groups: { sales: { tags: ['crm'] } } }, ['crm://a']],
  [
    'a group with single tools',
    { groups: { sales: { skills: ['crm.*', 'hr.query'] } } },
    ['crm://a'],
  ],
])('a server that is for %s is neither seen nor read', async (_case, config, uris) => {
  await apply(config);
  await sees('resources', uris);
  await sees('prompts', ['crm']);

  for (const uri of ['hr://a', 'skillmesh://hr/hr://a']) {
    expect(await read(client, uri)).toContain('not found');
  }
  await expect(client.getPrompt({ name: 'hr:hr' })).rejects.toThrow('no prompt named');

  const cursor = Buffer.from('{"hr":null}').toString('base64url');
  expect((await client.listResources({ cursor })).resources).toEqual([]);
  expect(servers.hr.reads()).toBe('');
});

test('masks and conditions apply', async () => {
  const when = 'input.uri.endsWith("secret")';
  await apply({
    policies: [
      { name: 'private', tags: ['mcp'], mask: ['email'] },
      { name: 'secret', skills: ['crm.mcp.resources.read'], when, deny: true },
    ],
  });

  await until(async () => expect(await read(client, 'crm://a')).toBe('Mail *** of crm.'));
  expect((await client.getPrompt({ name: 'crm' })).messages[0].content.text).toBe(
    'Mail *** of crm. crm',
  );
  expect(await read(client, 'crm://secret')).toContain('POLICY_DENIED');
});

test.each([
  { skills: ['crm.query'], confirm: true },
  { skills: ['crm.query'], mask: ['email'] },
  { tags: ['crm'], when: 'has(input.table) && input.table == "pay"', deny: true },
])('the policy %j closes the resources, until it names them', async (fields) => {
  const policy = { name: 'guard', ...fields };

  await apply({ policies: [policy] });
  await sees('resources', ['hr://a', 'opened://a']);
  expect(await read(client, 'crm://a')).toContain(
    'adds "crm.mcp.*" to its skills or to its except',
  );

  await apply({ policies: [{ ...policy, except: ['crm.mcp.*'] }] });
  await until(async () => expect(await read(client, 'crm://a')).toContain('ada@example.com'));
});
