import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import { startRunner } from 'skillmesh';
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
  renamed: hosted('renamed', {
    skillmesh: { resources: true, tools: { query: { name: 'look_up' } } },
  }),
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

const ALL = ['crm://a', 'hr://a', 'opened://a', 'renamed://a'];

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
  [
    'another team',
    { agents: { desk: { team: 'default' } } },
    ['crm://a', 'opened://a', 'renamed://a'],
  ],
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

  // Until the gateway has heard of the change, it is the router that refuses, with FORBIDDEN.
  for (const uri of ['hr://a', 'skillmesh://hr/hr://a']) {
    await until(async () => expect(await read(client, uri)).toContain('not found'));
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
  { tags: ['crm'], when: 'has(input.undeclared)', deny: true },
  {
    except: ['hr.*', 'opened.*', 'renamed.*'],
    when: 'input.exists(it, it == "table")',
    deny: true,
  },
  { skills: ['crm.query', 'crm.mcp.prompts.*'], deny: true },
])('the policy %j closes the resources, until it names them', async (fields) => {
  const policy = { name: 'guard', ...fields };

  await apply({ policies: [policy] });
  await sees('resources', ['hr://a', 'opened://a', 'renamed://a']);
  expect(await read(client, 'crm://a')).toContain(
    'adds "crm.mcp.*" to its skills or to its except',
  );

  await apply({ policies: [{ ...policy, except: ['crm.mcp.*'] }] });
  await until(async () => expect(await read(client, 'crm://a')).toContain('ada@example.com'));
});

test('a policy on a tool with a name of its own closes the resources too', async () => {
  await apply({ policies: [{ name: 'guard', skills: ['look_up'], deny: true }] });
  await until(async () => expect(await read(client, 'renamed://a')).toContain('POLICY_DENIED'));
});

test('a policy for all skills closes nothing if no tool has the field that it reads', async () => {
  const when = 'has(input.amount) && input.amount > 1000';
  await apply({
    policies: [
      { name: 'large', when, deny: true },
      { name: 'private', mask: ['email'] },
    ],
  });
  await until(async () => expect(await read(client, 'crm://a')).toBe('Mail *** of crm.'));
});

test('the relays of a server with a disabled tool begin disabled', async () => {
  const old = hosted('old');
  const start = (skillmesh: Json) =>
    startRunner({
      server: mesh.server,
      log: mesh.log,
      mcp: serverFile({ old: { ...old.entry, skillmesh } }),
    });
  const setState = (skill: string, state: string) =>
    wire.request('skill.admin.state', { skill, state });
  const readIt = () => mesh.invoke('old.mcp.resources.read', { uri: 'old://a' });

  // As before an upgrade, only its tools are hosted.
  await (await start({ resources: false, prompts: false })).close();
  expect(await setState('old.query', 'disabled')).toMatchObject({ ok: true });

  const runner = await start({});
  try {
    await until(async () => expect(codeOf(await readIt())).toBe('SKILL_DISABLED'));
    expect(JSON.stringify(await readIt())).toContain('old.query');
    expect(old.reads()).toBe('');

    await setState('old.mcp.resources.read', 'active');
    await until(async () => expect(await readIt()).toMatchObject({ ok: true }));
  } finally {
    await runner.close();
  }
});

test('a service that refuses to list its resources is not asked again and again', async () => {
  const methods: string[] = [];
  const handler = createMcpHandler(() => {
    const server = new McpServer({ name: 'strict', version: '1.0.0' });
    server.registerResource('a', 'strict://a', {}, () => ({ contents: [] }));
    server.registerPrompt('a', {}, () => ({ messages: [] }));
    server.registerTool('a', {}, () => ({ content: [] }));
    return server;
  });
  const service = createServer((request, response) => {
    const method = `${request.headers['mcp-method']}`;
    methods.push(method);

    if (method === 'resources/list') response.writeHead(403).end();
    else void toNodeHandler(handler)(request, response);
  });
  await once(service.listen(0, '127.0.0.1'), 'listening');

  const url = `http://127.0.0.1:${(service.address() as AddressInfo).port}/mcp`;
  const mcp = serverFile({ strict: { url } });
  const runner = await startRunner({ server: mesh.server, log: mesh.log, mcp });
  const count = (method: string) => methods.filter((it) => it === method).length;

  try {
    // The refusal makes the runner check the server, and look at its offerings once more.
    await until(() => expect(count('prompts/list')).toBeGreaterThan(1));
    expect(count('resources/list')).toBe(1);
  } finally {
    await runner.close();
    service.close().closeAllConnections();
  }
});
