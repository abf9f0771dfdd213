import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runCli } from '../../support/cli.js';
import { tempFolder } from '../../support/folders.js';
import { inRepository } from '../../support/repository.js';

/** Each has a default, and turns a text into a number. */
const SCHEMAS = [
  `z.object({ n: z.string().transform(Number), unit: z.string().default('kg') })`,
  `v.object({ n: v.pipe(v.string(), v.transform(Number)), unit: v.optional(v.string(), 'kg') })`,
  `type({ n: 'string.numeric.parse', unit: 'string = "kg"' })`,
];

const RIGHT = [
  'execute: ({ n, unit }) => ({ n: n.toFixed() + unit.trim() })',
  `setup: () => ({ rate: 2 }), execute: async ({ n }, ctx) => ({ n: String(n * ctx.deps.rate) })`,
  `check: ({ n }) => void n.toFixed(), dryRun: ({ n }) => n + 1, execute: () => ({ n: '1' })`,
];
const WRONG = [
  'execute: ({ n }) => ({ n })',
  'execute: ({ n }) => ({ n: n.trim() })',
  'execute: ({ size }) => ({ n: size })',
  'execute: () => ({})',
  `compensate: ({ n }) => n.trim(), execute: () => ({ n: '1' })`,
];

test('the compiler infers the parsed input, and the output before it is parsed', async () => {
  const lines = SCHEMAS.flatMap((schema) => {
    const defining = (code: string) =>
      `defineSkill({ name: 'a', description: 'A.', input_schema: ${schema}, output_schema: ${schema}, ${code} });`;
    return [...RIGHT.map(defining), ...WRONG.map((it) => `// @ts-expect-error\n${defining(it)}`)];
  });

  const compilerOptions = {
    ...{ strict: true, noEmit: true, skipLibCheck: true, module: 'nodenext', types: [] },
    paths: { skillmesh: [inRepository('dist/index.d.ts')] },
  };
  const cwd = tempFolder({
    'tsconfig.json': JSON.stringify({ compilerOptions, files: ['skills.mts'] }),
    'skills.mts': `import { type } from 'arktype';
      import { defineSkill } from 'skillmesh';
      import * as v from 'valibot';
      import { z } from 'zod';
      ${lines.join('\n')}`,
  });
  symlinkSync(inRepository('node_modules'), join(cwd, 'node_modules'));

  const program = [process.execPath, inRepository('node_modules/typescript/bin/tsc')];
  expect(await runCli([], { cwd, program })).toMatchObject({ code: 0, stdout: '' });
});
