// Agent Skills on a mesh: versions, reloading and `find`. The tests share it, each with names of its own.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { SkillsClient } from '@modelcontextprotocol/client/ext/skills';
import { startRunner } from 'skillmesh';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { tempFolder, writeFiles } from '../../support/folders.js';
import { openClient } from '../../support/mcp-clients.js';
import { startMesh } from '../../support/mesh.js';
import { operating } from '../../support/rollouts.js';
import { codeOf, skill } from '../../support/skills.js';
import { type Json, openWire } from '../../support/wire.js';
import { metadata, skillMd } from './bundles.js';

const mesh = await startMesh();
const wire = await openWire(mesh.server);
afterAll(async () => {
  await wire.close();
  await mesh.close();
});

async function deploy(files: Record<string, string>, options = {}) {
  const dir = join(tempFolder(), '.claude/skills');
  writeFiles(dir, files);

  const runner = await startRunner({ server: mesh.server, log: mesh.log, dirs: [dir], ...options });
  onTestFinished(() => runner.close());
  return { dir, close: () => runner.close() };
}

async function served(name: string, input = {}, version?: string): Promise<string> {
  const answer: Json = await mesh.invoke(name, input, { version });
  if (!answer.ok) return answer.error.code;
  return `${answer.version} ${answer.data.instructions ?? answer.data.content}`;
}

test('each edit of a skill without a version gets a number, which runners agree on', async () => {
  const first = { 'a/SKILL.md': skillMd('edited', 'First.'), 'a/more.md': 'One' };
  const second = { ...first, 'a/more.md': 'Two' };
  const more = { file: 'more.md' };

  const { dir } = await deploy(first);
  writeFiles(dir, { 'a/more.md': 'Changed on disk', 'a/late.md': 'Late' });
  expect(await served('edited', more)).toBe('0.1.0 One');
  expect(await served('edited', { file: 'late.md' })).toBe('FILE_NOT_FOUND');

  await deploy(second);
  await deploy(first);
  await deploy(second);

  for (let call = 0; call < 8; call++) {
    expect(await served('edited', more)).toBe('0.1.1 Two');
    expect(await served('edited', more, '0.1.0')).toBe('0.1.0 One');
  }
  expect(await served('edited', more, '0.1.2')).toBe('SKILL_NOT_FOUND');

  expect(codeOf(await operating(wire, 'edited').admin('rollback'))).toBe('ok');
  expect(await served('edited', more)).toBe('0.1.0 One');
});

test('runners that start at once with different texts never share a number', async () => {
  const texts = ['A.', 'B.', 'C.'];
  const more = metadata({ version: '"2.1"' });
  await Promise.all(texts.map((it) => deploy({ 'a/SKILL.md': skillMd('raced', it, more) })));

  const answers = await Promise.all([0, 1, 2].map((it) => served('raced', {}, `2.1.${it}`)));
  expect(answers.map((it) => it.split(' ')[1]).sort()).toEqual(texts);
});

test('a full version is refused with other files, and a staged one waits', async () => {
  const files = (text: string, version: string) => ({
    'a/SKILL.md': skillMd('pinned', text, metadata({ version })),
  });
  await deploy(files('Old.', '1.0.0'));
  await deploy(files('New.', '1.0.0'));

  expect(mesh.logged('skill_rejected')).toMatchObject([
    { skill_name: 'pinned', error_code: 'VERSION_CONFLICT' },
  ]);

  await deploy(files('New.', '1.1.0'), { staged: true });
  for (let call = 0; call < 8; call++) expect(await served('pinned')).toBe('1.0.0 Old.');

  await operating(wire, 'pinned').admin('promote');
  expect(await served('pinned')).toBe('1.1.0 New.');
});

test('an MCP client hears of a new skill, and verifies its files all through a canary', async () => {
  const mcp: Json = await openClient('new', ['--server', mesh.server]);
  onTestFinished(mcp.close);

  let changes = 0;
  mcp.client.setNotificationHandler('notifications/resources/list_changed', () => changes++);
  await mcp.client.listen({ resourcesListChanged: true });

  await deploy({ 'a/SKILL.md': skillMd('tried', 'Old.') });
  await expect.poll(() => changes).toBeGreaterThan(0);

  const { admin } = operating(wire, 'tried');
  await deploy({ 'a/SKILL.md': skillMd('tried', 'New.') }, { staged: true });
  expect(codeOf(await admin('canary', { version: '0.1.1', percent: 99 }))).toBe('ok');
  await expect.poll(() => served('tried')).toBe('0.1.1 New.');

  const skills = new SkillsClient(mcp.client);
  async function read() {
    const file: Json = await skills.read((await skills.get('skill://tried/SKILL.md')).skill);
    return [file.verified, file.body.trim()];
  }
  expect(await read()).toEqual([true, 'Old.']);

  await admin('promote');
  expect(await read()).toEqual([true, 'New.']);
});

test('under watch, a change to any file goes live, and a broken one does not', async () => {
  const files = { 'a/SKILL.md': skillMd('watched'), 'a/docs/deep/one.md': 'One' };
  const { dir } = await deploy(files, { watch: true });
  const fileIs = (file: string, text: string) =>
    expect.poll(() => served('watched', { file })).toBe(text);

  writeFiles(dir, { 'a/docs/deep/one.md': 'Edited' });
  await fileIs('docs/deep/one.md', '0.1.0 Edited');

  writeFiles(dir, { 'a/docs/deep/new/two.md': 'Two' });
  await fileIs('docs/deep/new/two.md', '0.1.0 Two');

  rmSync(join(dir, 'a/docs/deep/one.md'));
  await fileIs('docs/deep/one.md', 'FILE_NOT_FOUND');

  writeFiles(dir, { 'a/SKILL.md': '---\nname: watched' });
  await expect.poll(() => JSON.stringify(mesh.logged('skill_rejected'))).toContain('has no end');
  expect(await served('watched')).toBe('0.1.0 Be brief.');

  writeFiles(dir, { 'a/SKILL.md': skillMd('watched', 'Mended.') });
  await expect.poll(() => served('watched')).toBe('0.1.0 Mended.');
});

test('find reads the body, shows none of it, and prefers a skill that is described so', async () => {
  const skills = [skill('lookup', { description: 'Tells where a parcel is.' })];
  const files = {
    'a/SKILL.md': skillMd('hardware', 'Use the oscilloscope and zanzibar. A parcel may come.'),
    'b/SKILL.md': skillMd('chinese', '先用示波器测量电压，再记录结果。'),
  };
  await deploy(files, { skills });

  const found = async (query: string) => ((await mesh.client.find(query)) as Json).data.skills;
  const names = async (query: string) => (await found(query)).map((it: Json) => it.name);

  expect(await names('oscilloscopes')).toEqual(['hardware']);
  expect(await names('示波器')).toEqual(['chinese']);
  expect((await names('my parcel'))[0]).toBe('lookup');

  const { client } = mesh;
  const shown = [
    await found('oscilloscopes'),
    await client.describe('hardware'),
    await client.list(),
  ];
  for (const it of shown) {
    expect(JSON.stringify(it)).toContain('hardware');
    expect(JSON.stringify(it)).not.toContain('zanzibar');
  }
});
