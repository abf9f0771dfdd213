import { join } from 'node:path';
import { testSkill } from 'skillmesh/testing';
import { expect, onTestFinished, test } from 'vitest';
import { skillFiles, tempFolder } from '../../support/folders.js';

const PAUSE = 'await new Promise((done) => setTimeout(done, 20));';

/** Runs `body` as a skill, with the files beside it. */
async function resultOf(body: string, files: Record<string, string>) {
  const code = `export default async () => { ${body} };`;
  const dir = tempFolder({ ...skillFiles('.', code, { name: 'a' }, 'execute.ts'), ...files });
  const skill = await testSkill(dir);
  onTestFinished(skill.close);

  const answer = await skill.invoke({});
  return answer.ok ? answer.data : answer.error.message;
}

test('racing imports all get the whole module, which runs once', async () => {
  const result = await resultOf(
    `const all = await Promise.all([import('./slow.js'), import('./slow.ts'), import('./via.js')]);
     return [...all.map((it) => it.value), (await import('./runs.js')).runs.length];`,
    {
      'runs.ts': 'export const runs: number[] = [];',
      'slow.ts': `import { runs } from './runs.js'; runs.push(1); ${PAUSE} export const value = 7;`,
      'via.ts': `import { value as seen } from './slow.js'; export const value = seen;`,
    },
  );
  expect(result).toEqual([7, 7, 7, 1]);
});

test.each([
  ['a', 'b'],
  ['b', 'a'],
])('a cycle that is entered at %s and %s at once is whole for both', async (...names) => {
  const side = (own: string, other: string) =>
    `import { name as other } from './${other}.js'; ${PAUSE}
     export const name = '${own}'; export const partner = () => other;`;

  const result = await resultOf(
    `return Promise.all(${JSON.stringify(names)}.map(async (it) => (await import('./' + it + '.js')).partner()));`,
    { 'a.ts': side('a', 'b'), 'b.ts': side('b', 'a') },
  );
  expect(result).toEqual(names.toReversed());
});

test('a module that fails to load fails every import, and is not handed out in part', async () => {
  const result = await resultOf(
    `const attempt = () => import('./bad.js').then(() => 'loaded', (error) => error.message);
     return [...(await Promise.all([attempt(), attempt()])), await attempt()];`,
    { 'bad.ts': `export const early = 1; ${PAUSE} throw new Error('no database');` },
  );
  expect(result).toEqual(['no database', 'no database', 'no database']);
});

test('builtins, JSON, CommonJS and line numbers are as they were', async () => {
  const result = await resultOf(`return (await import('./mixed.js')).all;`, {
    'n.json': '{"n": 1}',
    'old.cjs': 'module.exports = { n: 2 };',
    'required.ts': 'export const n: number = 3;',
    'mixed.ts': `#!/usr/bin/env node
      import { basename } from 'path';
      import json from './n.json';
      import old from './old.cjs';
      const line = new Error().stack.match(/mixed.ts:(\\d+)/)[1];
      export const all = [json.n, old.n, require('./required.ts').n, basename(__filename), line];`,
  });
  expect(result).toEqual([1, 2, 3, 'mixed.ts', '5']);
});

test('skills that load at once share one copy of a module', async () => {
  const code = `import { ids } from '../shared.js'; export default () => ids.push(1);`;
  const dir = tempFolder({
    ...skillFiles('one', code, {}, 'execute.ts'),
    ...skillFiles('two', code, {}, 'execute.ts'),
    'shared.ts': `${PAUSE} export const ids: number[] = [];`,
  });
  const [one, two] = await Promise.all(['one', 'two'].map((it) => testSkill(join(dir, it))));

  expect([(await one.invoke({})).data, (await two.invoke({})).data]).toEqual([1, 2]);
});
