// Agent Skills as the official clients see them: through the skills extension, and through tools.
import { SkillsClient } from '@modelcontextprotocol/client/ext/skills';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { collectEvents } from '../../support/events.js';
import { tempFolder } from '../../support/folders.js';
import { startGateway } from '../../support/gateway.js';
import { openClient, type Target } from '../../support/mcp-clients.js';
import { startMesh } from '../../support/mesh.js';
import { SCOPE, startProvider } from '../../support/oidc.js';
import { skill } from '../../support/skills.js';
import { type Json, openWire } from '../../support/wire.js';
import { DESCRIPTION, LARGE_FILES, LENIENT, metadata, skillMd } from './bundles.js';

/** More than one page of the list. */
const MANY = Array.from({ length: 200 }, (_, at) => `filler-${at}`);

const NOTES = {
  'SKILL.md': Buffer.from(
    skillMd('notes', 'Mention zanzibar.', metadata({ 'skillmesh-tags': 'open' })),
  ),
  'Q&A 100% é#?.md': Buffer.from('Questions'),
  'empty.txt': Buffer.from(''),
  'logo.png': Buffer.from('89504e470d0a1a0a', 'hex'),
  ...LARGE_FILES,
};

const dir = tempFolder({
  ...Object.fromEntries(Object.entries(NOTES).map(([path, it]) => [`notes/${path}`, it])),
  ...Object.fromEntries(Object.entries(LENIENT).map(([it, [text]]) => [`${it}/SKILL.md`, text])),
  ...Object.fromEntries(MANY.map((it) => [`${it}/SKILL.md`, skillMd(it)])),
  'notes/.env': 'secret',
  'payroll/SKILL.md': skillMd('payroll', 'Pay.', metadata({ 'skillmesh-owner': 'finance' })),
});

const users = { ada: { groups: ['writers'] }, bob: { groups: ['guests'] } };
const [mesh, provider] = await Promise.all([
  startMesh({ dirs: [dir], skills: [skill('echo')] }),
  startProvider({ users }),
]);
const [wire, events] = await Promise.all([openWire(mesh.server), collectEvents(mesh.server)]);

await wire.request('skill.admin.apply', {
  agents: { web: { team: 'default' }, gateway: { team: 'default' } },
  groups: { writers: { skills: ['*'] }, guests: { tags: ['open'] } },
  policies: [
    {
      name: 'no_rows',
      when: "has(input.file) && input.file == 'empty.txt' && 'guests' in caller.groups",
      deny: 'No.',
    },
  ],
});

const flags = ['--server', mesh.server];
const audience = 'https://mesh.example.test';
const gateway = await startGateway([
  ...[...flags, '--agent', 'gateway', '--issuer', provider.issuer],
  ...['--public-url', audience, '--audience', audience, '--scope', SCOPE],
]);

afterAll(async () => {
  await Promise.all([gateway.stop(), wire.close(), events.close(), provider.close()]);
  await mesh.close();
});

async function open(target: Target, user?: string, era: 'old' | 'new' = 'new') {
  const token = user && (await provider.tokensFor(user, `${audience}/mcp`)).access_token;
  const mcp = await openClient(era, target, { headers: { authorization: `Bearer ${token}` } });

  onTestFinished(mcp.close);
  return { ...mcp, skills: era === 'new' ? new SkillsClient(mcp.client) : (undefined as Json) };
}

describe.each([
  ['stdio', () => open([...flags, '--agent', 'web'])],
  ['HTTP', () => open(gateway.mcpUrl, 'ada')],
])('over %s', (_, connect) => {
  test('the client lists the skills, and verifies every file that it reads', async () => {
    const { skills, client } = await connect();
    const listed: Json[] = (await skills.list()).skills;
    const named = new Map(listed.map((it) => [it.uri.split('/')[2], it]));

    expect((await client.listResources()).resources).toEqual([]);

    const lenient = Object.values(LENIENT).map(([, name]) => name);
    expect([...named.keys()]).toEqual(['notes', ...MANY, ...lenient].sort());

    for (const name of lenient) {
      const { verified, body } = await skills.read(named.get(name));
      expect([name, verified, body.trim()]).toEqual([name, true, 'Be brief.']);
    }
    expect(named.get('hint').frontmatter).toMatchObject({ 'user-invocable': false });

    const { skill: notes } = await skills.get('skill://notes/SKILL.md');
    expect(notes.resources).toHaveLength(Object.keys(NOTES).length);

    for (const [path, bytes] of Object.entries(NOTES)) {
      const file = await skills.read(notes, path.split('/').map(encodeURIComponent).join('/'));
      expect([path, file.verified, bytes.equals(file.bytes)]).toEqual([path, true, true]);
    }

    for (const path of [
      'notes/.env',
      'notes/../payroll/SKILL.md',
      'notes/%',
      'payroll/SKILL.md',
      'echo/SKILL.md',
    ]) {
      await expect(client.readResource({ uri: `skill://${path}` })).rejects.toThrow('not found');
    }
  });
});

test("a user lists and reads only their groups' skills, and each read is a call", async () => {
  const { skills, client } = await open(gateway.mcpUrl, 'bob');
  const listed = (await skills.list()).skills;
  expect(listed.map((it: Json) => it.uri)).toEqual(['skill://notes/SKILL.md']);
  expect((await client.listResources()).resources).toEqual([
    { uri: listed[0].uri, name: 'notes', description: DESCRIPTION, mimeType: 'text/markdown' },
  ]);

  const uri = 'skill://colon/SKILL.md';
  await expect(skills.get(uri)).rejects.toThrow('There is no skill');
  await expect(client.readResource({ uri })).rejects.toThrow('not found');
  await expect(skills.read(listed[0], 'empty.txt')).rejects.toThrow('POLICY_DENIED');

  const { _meta } = await client.readResource({ uri: listed[0].uri });
  expect(await events.waitFor({ call_id: _meta['skillmesh/call_id'] })).toMatchObject([
    { skill: 'notes', user: 'bob' },
  ]);
});

test('a client without the extension finds one and calls it, and sees no other text', async () => {
  const { tools, call } = await open(gateway.mcpUrl, 'ada', 'old');
  const listed = await tools();
  const found = await call('skillmesh_find', { query: 'zanzibar' });

  expect(Object.keys(listed)).toEqual(['skillmesh_find', 'skillmesh_call', 'skillmesh_job']);
  expect(found.structuredContent.skills).toMatchObject([{ skill: 'notes' }]);
  expect(JSON.stringify([listed, found])).not.toMatch(/mention|brief/i);

  const read = (input: Json) => call('skillmesh_call', { skill: 'notes', input });
  expect((await read({})).content[0].text).toContain('Mention zanzibar.');
  expect((await read({ file: 'logo.png' })).content.at(-1)).toMatchObject({ type: 'image' });
});
