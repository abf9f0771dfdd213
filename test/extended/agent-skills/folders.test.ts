// Reading, testing and linting Agent Skills, with no server.
import { existsSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { testSkill } from 'skillmesh/testing';
import { describe, expect, onTestFinished, test } from 'vitest';
import { resultText } from '../../../dist/agents/offer/result-text.js';
import { runCli } from '../../support/cli.js';
import { skillFiles, tempFolder, writeFiles } from '../../support/folders.js';
import { codeOf } from '../../support/skills.js';
import type { Json } from '../../support/wire.js';
import { DESCRIPTION, LARGE_FILES, LENIENT, metadata, skillMd } from './bundles.js';

type Files = Parameters<typeof writeFiles>[1];

async function open(dir: string): Promise<Json> {
  const skill = await testSkill(dir);
  onTestFinished(skill.close);
  return skill;
}

function folderOf(files: Files, name = 'notes'): string {
  const dir = join(tempFolder(), name);
  writeFiles(dir, { 'SKILL.md': skillMd(name), ...files });
  return dir;
}

const withMore = (more: string) => folderOf({ 'SKILL.md': skillMd('notes', undefined, more) });

describe('SKILL.md', () => {
  test.each(Object.entries(LENIENT))('loads as clients do: %s', async (folder, expected) => {
    const [text, name, description = DESCRIPTION] = expected;
    const skill = await open(folderOf({ 'SKILL.md': text }, folder));

    expect(skill.manifest).toMatchObject({ name, description });
    expect((await skill.invoke({})).data).toEqual({ instructions: 'Be brief.', files: [] });
  });

  test('is the same version however it was saved', async () => {
    const text = skillMd('notes', 'One.\n\n---\n\nTwo.');
    const clean = await open(folderOf({ 'SKILL.md': text }));

    for (const saved of [`\ufeff${text}`, text.replaceAll('\n', '\r\n')]) {
      expect((await open(folderOf({ 'SKILL.md': saved }))).manifest).toEqual(clean.manifest);
    }
    expect((await clean.invoke({})).data.instructions).toBe('One.\n\n---\n\nTwo.');
  });

  test.each([
    ['', '0.1.0'],
    [metadata({ version: '1.10' }), '1.10.0'],
    [metadata({ version: '"v2"' }), '2.0.0'],
    ['version: 1.2.3', '1.2.3'],
    [metadata({ version: 'latest' }), '0.1.0'],
  ])('%j gives the version %s', async (more, version) => {
    expect((await open(withMore(more))).manifest.version).toBe(version);
  });

  test("only the mesh's own keys say who may use it", async () => {
    const strangers = { owner: 'Jane', tags: 'admin', allow: '"*"' };
    const plain = (await open(withMore(metadata(strangers)))).manifest;
    expect([plain.owner, plain.tags, plain.allow]).toEqual(['default', ['agent-skill'], undefined]);

    const own = { 'skillmesh-owner': 'docs', 'skillmesh-allow': '*', 'skillmesh-tags': 'a, b' };
    expect((await open(withMore(metadata(own)))).manifest).toMatchObject({
      owner: 'docs',
      allow: ['*'],
      tags: ['agent-skill', 'a', 'b'],
      rate_limit: { per_second: 50, per_team: true },
    });
  });

  test.each([
    [metadata({ 'skillmesh-onwer': 'docs' }), 'did you mean "skillmesh-owner"'],
    [metadata({ 'skillmesh-owner': 'The Docs' }), 'metadata.skillmesh-owner: expected'],
    [metadata({ 'skillmesh-owner': '' }), 'metadata.skillmesh-owner: expected'],
    [metadata({ 'skillmesh-rate-limit': 'many' }), 'expected calls a second'],
    ['metadata:\nskillmesh-owner: docs', 'it belongs under metadata'],
    ['metadata:\n  skillmesh-owner:docs', 'it belongs under metadata'],
    ['metadata:\n  author: Jane\n    skillmesh-owner: docs', 'it belongs under metadata'],
    ['  skillmesh-owner: docs', 'it belongs under metadata'],
    ['name: twice', 'line 4'],
  ])('%j is refused with its cause', async (more, cause) => {
    await expect(testSkill(withMore(more))).rejects.toThrow(cause);
  });

  test.each<[string, Files]>([
    ['it is empty', { 'SKILL.md': '\n' }],
    [
      'make its first line ---',
      { 'SKILL.md': `# Notes\n${skillMd('notes', '', metadata({ 'skillmesh-owner': 'docs' }))}` },
    ],
    ['has no end', { 'SKILL.md': '---\nname: notes\nBe brief.' }],
    ['not UTF-8', { 'SKILL.md': Buffer.from(`\ufeff${skillMd('notes')}`, 'utf16le') }],
    ['larger than 384 KiB', { 'SKILL.md': skillMd('notes', 'a'.repeat(400_000)) }],
    ['more than 16 MiB', { 'big.bin': Buffer.alloc(16 * 2 ** 20) }],
    ['more than 512 files', Object.fromEntries(Array.from({ length: 512 }, (_, at) => [at, '']))],
    ['remove skill.yaml to serve', { 'skill.yaml': 'name: notes\ndescription: Notes.' }],
    ['remove meta.json to serve', { 'meta.json': '{"slug": "notes"}', 'execute.py': '' }],
    ['remove skill.json to serve', { 'skill.json': '{"endpoint": {"headers": {"key": "secret"' }],
  ])('a folder is refused: %s', async (cause, files) => {
    await expect(testSkill(folderOf(files))).rejects.toThrow(cause);
  });

  test("other tools' files do not make it an ordinary skill", async () => {
    const others = [
      { 'meta.json': '{"slug": "notes"}', 'skill.json': '{"name": "notes", "tags": ["workflow"]}' },
      { 'execute.py': 'raise SystemExit' },
    ];
    for (const files of others) {
      const { data } = await (await open(folderOf(files as Files))).invoke({});
      expect(data).toEqual({ instructions: 'Be brief.', files: Object.keys(files) });
    }
  });

  test('long instructions and files reach a model whole', async () => {
    const [body, file] = [`${'Step.\n'.repeat(10_000)}The end.`, 'references/rows.csv'] as const;
    const skill = await open(folderOf({ 'SKILL.md': skillMd('notes', body), ...LARGE_FILES }));
    const told = async (input: Json) => JSON.parse(resultText(await skill.invoke(input))).data;

    expect((await told({})).instructions).toBe(body);

    let text = '';
    for (let offset = 0; offset !== undefined; ) {
      const piece = await told({ file, offset });
      [text, offset] = [text + piece.content, piece.next_offset];
    }
    expect(text === LARGE_FILES[file].toString()).toBe(true);

    const ofAnotherSkill: Json = { ok: true, data: { file, content: text } };
    expect(resultText(ofAnotherSkill)).toHaveLength(16_001);
  });
});

describe('files', () => {
  test('nothing is served from outside the folder, or from its hidden files', async () => {
    const hidden = { '.env': 'secret', '.git/config': 'secret', 'node_modules/a.js': 'secret' };
    const dir = folderOf({ ...hidden, '../notes-2/key': 'secret', 'docs/guide.md': 'Guide' });
    const links = {
      out: '../notes-2/key',
      outside: '../notes-2',
      env: '.env',
      git: '.git',
      broken: 'nowhere',
      'docs/loop': '..',
      'guide.md': 'docs/guide.md',
    };
    for (const [path, target] of Object.entries(links)) symlinkSync(target, join(dir, path));

    const skill = await open(dir);
    expect((await skill.invoke({})).data.files).toEqual(['docs/guide.md', 'guide.md']);

    for (const file of ['guide.md', './docs/guide.md', 'docs\\guide.md']) {
      expect((await skill.invoke({ file })).data.content).toBe('Guide');
    }
    for (const file of [
      ...Object.keys(hidden),
      ...['out', 'outside/key', 'env', 'git/config', 'docs', 'docs/loop/.env', 'guide.md\0'],
      ...['../notes-2/key', 'docs/../../notes-2/key', join(dir, '../notes-2/key'), '__proto__'],
    ]) {
      expect([file, codeOf(await skill.invoke({ file }))]).toEqual([file, 'FILE_NOT_FOUND']);
    }
  });

  test('a SKILL.md that links out of its folder is refused', async () => {
    const dir = tempFolder({ secret: 'secret', 'notes/a.md': '' });
    symlinkSync('../secret', join(dir, 'notes/SKILL.md'));

    await expect(testSkill(join(dir, 'notes'))).rejects.toThrow('not a file within the folder');
  });

  test('a folder that Kubernetes has mounted is served', async () => {
    const dir = tempFolder({ '..2026_01_31_10_00_00.1/SKILL.md': skillMd('notes') });
    symlinkSync('..2026_01_31_10_00_00.1', join(dir, '..data'));
    symlinkSync('..data/SKILL.md', join(dir, 'SKILL.md'));

    expect((await (await open(dir)).invoke({})).data).toEqual({
      instructions: 'Be brief.',
      files: [],
    });
  });

  test.each(Object.entries(LARGE_FILES))('%s comes in pieces', async (file, bytes) => {
    const skill = await open(folderOf({ [file]: bytes }));
    const pieces: Buffer[] = [];

    for (let offset = 0; offset !== undefined; ) {
      const { content, mcp_content, next_offset } = (await skill.invoke({ file, offset })).data;
      pieces.push(
        content ? Buffer.from(content) : Buffer.from(mcp_content[0].resource.blob, 'base64'),
      );
      offset = next_offset;
    }
    expect(pieces).toHaveLength(3);
    expect(Buffer.concat(pieces).equals(bytes)).toBe(true);
  });

  test('an offset never starts inside a line, and an image is one that models can see', async () => {
    const png = Buffer.from('89504e470d0a1a0a', 'hex');
    const skill = await open(folderOf({ 'a.txt': 'one\ntwo\n', 'a.png': png }));

    expect((await skill.invoke({ file: 'a.txt', offset: 6 })).data.content).toBe('two\n');
    expect(codeOf(await skill.invoke({ file: 'a.txt', offset: 9 }))).toBe('INPUT_OUT_OF_RANGE');
    expect((await skill.invoke({ file: 'a.png' })).data.mcp_content).toEqual([
      { type: 'image', mimeType: 'image/png', data: png.toString('base64') },
    ]);
  });
});

test('test runs no script of a bundle, and skills with manifests stay what they were', async () => {
  const marker = join(tempFolder(), 'ran');
  const script = `import { writeFileSync } from 'node:fs'; writeFileSync(${JSON.stringify(marker)}, '')`;
  const works = { read_only: true, examples: [{ input: {}, output: 1 }] };

  const dir = tempFolder({
    'notes/SKILL.md': skillMd('notes'),
    'notes/execute.mjs': script,
    'notes/fakes.mjs': script,
    'notes/skills.ts': script,
    'notes/lib/execute.mjs': script,
    'notes/data/meta.json': '{}',
    'notes/assets/template/SKILL.md': skillMd('template'),
    'notes/scripts/skill.yaml': 'name: inner\ndescription: Inner.',
    'notes/scripts/execute.mjs': script,
    'notes/short/SKILL.md': skillMd('short'),
    ...skillFiles('documented', 'export default () => 1', works),
    'documented/SKILL.md': skillMd('document'),
    'group/SKILL.md': skillMd('group'),
    'group/member/skill.json': JSON.stringify({ name: 'member', description: 'One.', ...works }),
    'group/member/execute.mjs': 'export default () => 1',
  });
  const { code, stdout } = await runCli(['test', dir]);

  expect([...new Set(stdout.match(/[\w-]+(?=@0\.1\.0)/g))]).toEqual([
    'documented',
    'member',
    'notes',
    'short',
  ]);
  expect([code, existsSync(marker)]).toEqual([0, false]);
});

test('lint names what breaks the specification, and nothing in a good skill', async () => {
  const dir = tempFolder({
    ...Object.fromEntries(Object.entries(LENIENT).map(([it, [text]]) => [`${it}/SKILL.md`, text])),
    'good/SKILL.md': skillMd('good', undefined, `license: MIT\n${metadata({ version: '"1.0"' })}`),
    'good/meta.json': '{"slug": "good"}',
    'fields/SKILL.md': skillMd(
      'fields',
      'Go.\n'.repeat(500),
      'allowed-tools: [Read]\ncompatibility: ""',
    ),
    'owned/SKILL.md': skillMd('owned', undefined, metadata({ owner: 'docs', version: 'new' })),
    'open/SKILL.md': '---\nname: open',
    'open/meta.json': '{}',
    // A mistake in a manifest must not turn its code into files of the document above it.
    'group/SKILL.md': skillMd('group'),
    'group/member/skill.json': '{"name": "member",',
    'group/member/execute.mjs': '',
  });
  symlinkSync('/', join(dir, 'owned/root'));

  const { code, stdout } = await runCli(['lint', dir, '--json']);
  const causes: Record<string, string[]> = {};
  for (const { file, rule, cause } of JSON.parse(stdout).findings) {
    if (['confusable', 'description'].includes(rule)) continue;

    const folder = file.split('/').at(-2);
    causes[folder] = [...(causes[folder] ?? []), cause];
  }

  const expected = {
    colon: ['description is not YAML'],
    below: ['description is not YAML'],
    brackets: ['description is not YAML'],
    hash: ['description is not YAML'],
    apostrophe: ['description is not YAML'],
    hint: ['argument-hint is not YAML', 'no field argument-hint, user-invocable'],
    nested: ['metadata.stars is not text', 'metadata.needs is not text'],
    padded: ['does not begin with frontmatter'],
    folder: ['not that of its folder'],
    underscore: ['lower-case letters', 'not that of its folder'],
    spaces: ['lower-case letters', 'not that of its folder'],
    chinese: ['lower-case letters', 'not that of its folder'],
    unnamed: ['no name'],
    bare: ['does not begin with frontmatter', 'no name', 'no description'],
    long: ['1500 characters'],
    fields: ['allowed-tools is not text', 'compatibility has 0 characters', '507 lines'],
    owned: ['The version "new"', 'Its owner does not decide', 'The link root is not served'],
    open: ['has no end'],
    member: ['not plain JSON'],
  };
  expect(causes).toEqual(
    Object.fromEntries(
      Object.entries(expected).map(([it, parts]) => [
        it,
        parts.map((part) => expect.stringContaining(part)),
      ]),
    ),
  );
  expect(code).toBe(1);
});
