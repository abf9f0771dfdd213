import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { skillFiles, writeFiles } from '../../support/folders.js';
import { stillRunning } from '../../support/processes.js';
import { codeOf, skill } from '../../support/skills.js';
import { stage } from '../../support/stage.js';
import { exporting, fileOf, project } from './files.js';

async function hosting(files: Record<string, string>, options = {}) {
  const dir = project(files);
  const mesh = await stage();
  await mesh.router();
  const runner = await mesh.runner({ dirs: [dir], ...options });
  const client = await mesh.client();

  async function result(name: string, input = {}, more = {}) {
    const answer = await client.invoke(name, input, more);
    return answer.ok ? answer.data : answer.error.code;
  }

  const edit = (changes: typeof files) => writeFiles(dir, changes);
  const save = (...lines: string[]) => edit({ 'skills.ts': fileOf(...lines) });
  const errors = () => JSON.stringify(mesh.lines.filter((line) => line.level === 50));
  const soon = (name: string) => expect.poll(() => result(name));
  return { ...mesh, runner, dir, result, soon, edit, save, errors };
}

test('files are found beside and above folders, and what is broken stops nothing else', async () => {
  const mesh = await hosting({
    ...skillFiles('folder', 'export default () => "folder"'),
    ...skillFiles('shop/twin', 'export default () => "second"', { name: 'twin' }),
    'skills.ts': fileOf(
      exporting('twin', '"first"'),
      exporting('faulty', '1', 'confrim: true,'),
      exporting('here', 'process.pid'),
      `const versioned = (version) => defineSkill({ name: 'listed', version, description: 'A.', execute: () => version });`,
      `export default [versioned('2.0.0'), versioned('1.0.0'), twin]; export const limit = 5;`,
    ),
    'skills.js': 'throw new Error("compiled")',
    'shop/b.skills.mts': fileOf(
      'globalThis.isolatedFileRan = true;',
      exporting('sole', 'isolatedFileRan', 'isolation: true,').replace('const sole =', 'default'),
    ),
    'shop/c.skills.js': `const { defineSkill } = require('skillmesh');
      module.exports = { it: defineSkill({ name: 'common', description: 'A.', execute: () => 'cjs' }) };`,
    'shop/d.skills.ts': fileOf('', 'throw new Error("no database");'),
    'shop/e.skills.ts': fileOf(exporting('hidden', '1').replace('export ', '')),
    'shop/skills.ts': `export * from './all.js';`,
    'shop/all.ts': fileOf(exporting('passed_on', '"barrel"')),
    'shop/_draft.skills.ts': 'throw new Error("draft")',
    'guide/SKILL.md': '---\nname: guide\ndescription: A guide.\n---\nRead it.',
    'guide/skills.ts': 'throw new Error("script")',
  });

  const expected = {
    folder: 'folder',
    twin: 'first',
    here: process.pid,
    passed_on: 'barrel',
    sole: true,
    common: 'cjs',
  };
  for (const [name, data] of Object.entries(expected)) await mesh.soon(name).toBe(data);
  for (const version of ['1.0.0', '2.0.0'])
    expect(await mesh.result('listed', {}, { version })).toBe(version);

  expect(globalThis).not.toHaveProperty('isolatedFileRan');

  expect(
    mesh.logged('skill_rejected').map((it) => it.cause.replaceAll(`${mesh.dir}/`, '')),
  ).toEqual([
    expect.stringMatching(/^skills.ts#faulty: confrim: /),
    'shop/d.skills.ts: no database (at shop/d.skills.ts:3)',
    expect.stringMatching(/^shop\/e.skills.ts: it exports no skill/),
    'shop/twin: twin@0.1.0 is already in skills.ts#twin',
  ]);
});

test('skills of a watched file are edited, added, renamed and removed, in one process', async () => {
  const many = Array.from({ length: 48 }, (_, n) => exporting(`s${n}`, 'process.pid'));
  const head = `import { n } from './lib/n.js';`;
  const mesh = await hosting(
    { 'skills.ts': fileOf(head, ...many, exporting('a', 'n')), 'lib/n.ts': 'export const n = 1;' },
    { watch: true },
  );
  await mesh.soon('a').toBe(1);

  const pids = new Set(await Promise.all(many.map((_, n) => mesh.result(`s${n}`))));
  expect([...pids]).toEqual([expect.any(Number)]);

  let isEditing = true;
  const calling = (async () => {
    while (isEditing) pids.add(await mesh.result('s0'));
  })();

  mesh.edit({ 'lib/n.ts': 'export const n = 2;' });
  await mesh.soon('a').toBe(2);

  mesh.save(head, ...many, exporting('b', 'n + 1'), exporting('c', '4', `version: '2.0.0',`));
  await mesh.soon('b').toBe(3);
  await mesh.soon('c').toBe(4);
  await mesh.soon('a').toBe('SKILL_UNAVAILABLE');

  isEditing = false;
  await calling;
  pids.add(await mesh.result('s0'));
  expect([...pids].filter((it) => typeof it !== 'number')).toEqual([]);
  expect(mesh.errors()).toBe('[]');
  await expect.poll(() => stillRunning([...pids])).toHaveLength(1);

  rmSync(join(mesh.dir, 'skills.ts'));
  await mesh.soon('b').toBe('SKILL_UNAVAILABLE');
  await expect.poll(() => stillRunning([...pids])).toHaveLength(0);
});

test('what is broken, hangs or is in two files keeps its last good revision', async () => {
  const teardown = `teardown: () => console.log('b is down'),`;
  const mesh = await hosting(
    {
      'skills.ts': fileOf(exporting('a', '1'), exporting('b', '1', teardown), exporting('c', '1')),
    },
    { watch: true },
  );
  const printed = () => mesh.logged('skill_printed').map((it) => it.text);
  await mesh.soon('a').toBe(1);

  mesh.save(
    exporting('a', '2', 'timeout_ms: "soon",'),
    exporting('b', '2'),
    exporting('c', '2', 'setup() { throw new Error("no port") },'),
  );
  await mesh.soon('b').toBe(2);
  await expect.poll(mesh.errors).toContain('no port');
  await expect.poll(printed).toEqual(['b is down']);
  expect([await mesh.result('a'), await mesh.result('c')]).toEqual([1, 1]);

  mesh.save('export const a = (');
  await expect.poll(mesh.errors).toContain('skills.ts:2');
  mesh.save(`console.log(process.pid); await new Promise(() => {});`);
  await expect.poll(printed).toHaveLength(2);
  mesh.edit({ 'more.skills.ts': fileOf(exporting('a', '3')) });
  await expect.poll(mesh.errors).toContain('a@0.1.0 is already in');
  expect(await mesh.result('a')).toBe(1);

  mesh.edit({ 'skills.ts': 'export {};' });
  await mesh.soon('a').toBe(3);
  await expect.poll(() => stillRunning([Number(printed()[1])])).toEqual([]);
});

test.each([false, true])(
  'a skills.ts that has no skills is never run, with watch %s',
  async (watch) => {
    const fails = 'throw new Error("it ran");';
    const mesh = await hosting(
      {
        'types/skills.ts': `import type {} from 'skillmesh'; export type Skills = {}; ${fails}`,
        'helper/skills.ts': `export * from './db.js'; import 'not-installed'; ${fails}`,
        'helper/db.ts': `import { SkillError } from 'skillmesh'; export const db = 1;`,
        'program/skills.ts': `import { defineSkill, startRunner } from 'skillmesh'; ${fails}`,
        'flow/skills.ts': fileOf(fails),
        'flow/skill.yaml': '{name: flow, description: A., workflow: {steps: [{id: a, value: 1}]}}',
      },
      { watch },
    );

    await mesh.soon('flow').toBe(1);
    expect(mesh.errors()).toBe('[]');
  },
);

test('skills that share a process keep their own deps, log and secrets, and outlive its crash', async () => {
  vi.stubEnv('SHOP_KEY', 'sk-very-secret');
  onTestFinished(() => void vi.unstubAllEnvs());

  const keyed = `config: { key: '\${SHOP_KEY}' }, setup: (config) => config.key,`;
  const file = fileOf(
    `import { z } from 'zod';`,
    exporting('a', 'ctx.log.info(ctx.deps), console.log(ctx.deps), ctx.deps.length', keyed),
    exporting(
      'b',
      'input.n ? [input.n, ctx.deps] : process.exit(1)',
      `input_schema: z.object({ n: z.number().transform((n) => n * 2) }), confirm: 'input.n > 5',`,
    ),
  );
  const mesh = await hosting({ 'skills.ts': file }, { watch: true });

  await mesh.soon('a').toBe(14);
  expect(await mesh.result('b', { n: 1 })).toEqual([2, null]);
  expect(await mesh.result('b', { n: 4 })).toBe('INPUT_INVALID_FORMAT');
  await expect.poll(() => mesh.logged('skill_printed')).toHaveLength(1);
  expect(JSON.stringify(mesh.lines)).not.toContain('sk-very-secret');
  expect(mesh.lines.filter((it) => it.skill_name === 'a' && it.msg.includes('*'))).toHaveLength(1);

  expect(await mesh.result('b', { n: 0 })).toBeTypeOf('string');
  expect(await mesh.result('a')).toBe(14);
});

test('a call that a lost runner held is repeated in a child, and a crash there is its alone', async () => {
  const mesh = await stage();
  await mesh.router();
  const fields = { read_only: true, timeout_ms: 50_000 };
  const lost = await mesh.wireRunner({
    skills: [skill('parse', fields).manifest],
    answer: () => undefined,
  });

  const client = await mesh.client();
  const answers = [true, false].map((bad) => client.invoke('parse', { bad }));
  await expect.poll(() => lost.open).toHaveLength(2);

  const parse = exporting(
    'parse',
    'input.bad ? process.exit(1) : process.pid',
    `...${JSON.stringify(fields)},`,
  );
  await mesh.runner({ dirs: [project({ 'skills.ts': fileOf(exporting('other', '1'), parse) })] });
  await lost.crash();

  expect((await Promise.all(answers)).map(codeOf)).toEqual(['SKILL_CRASHED', 'ok']);
});
