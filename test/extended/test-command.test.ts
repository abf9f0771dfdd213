import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import { type Ended, runCli } from '../support/cli.js';
import { skillFiles, tempFolder } from '../support/folders.js';
import { startService } from '../support/http.js';
import { inRepository } from '../support/repository.js';

const BUNDLED = inRepository('skills');

it('passes the bundled skills and what new writes, in any folder, as does lint', async () => {
  const cwd = tempFolder();
  const languages = { greet_ts: [], greet_js: ['--js'], greet_py: ['--python'] };
  await Promise.all(
    Object.entries(languages).map(([name, flags]) => runCli(['new', name, ...flags], { cwd })),
  );

  const bundled = [BUNDLED, join(BUNDLED, '_shop')];
  const [tested, linted] = await Promise.all([
    runCli(['test', ...bundled, 'skills'], { cwd }),
    // The three share one manifest, so lint would rightly call them confusable.
    runCli(['lint', ...bundled, 'skills/greet_ts'], { cwd }),
  ]);
  expect(tested).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^21 skills: \d+ passed, 0 failed, 0 unproven/m),
  });
  expect(linted).toMatchObject({ code: 0, stdout: '19 skills: 0 errors, 0 warnings.\n' });
});

it('fails when it finds no skill', async () => {
  expect(await runCli(['test', tempFolder()])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('No skills'),
  });
});

it('runs the examples of a skill with a credential only if its fakes have a token', async () => {
  const { url } = await startService(({ headers }) => ({
    body: { known: headers.authorization === 'Bearer token-of-ada' },
  }));
  const manifest = { name: 'get_me', description: 'Asks.', endpoint: url, credential: 'crm' };
  const examples = [{ input: {}, output: { known: true } }];
  const cwd = tempFolder({
    'skill.json': JSON.stringify({ ...manifest, read_only: true, examples }),
    'fakes.mjs': 'export const token = process.env.CRM_TOKEN;',
  });

  const printed = async (CRM_TOKEN?: string) =>
    (await runCli(['test', '.'], { cwd, env: { CRM_TOKEN } })).stdout;
  expect(await printed()).toMatch(/no fakes file exports a token.* 0 failed, 1 unproven/s);
  expect(await printed('token-of-ada')).toContain(' 0 failed, 0 unproven');
});

describe('a folder of skills', () => {
  const leavesMark = `import { writeFileSync } from 'node:fs';
    export const check = ({ n }) => (n === 13 ? [{ field: 'n', expected: 'luck' }] : []);
    export default () => writeFileSync('executed', '');`;

  const cwd = tempFolder({
    ...skillFiles(
      'match',
      `export default ({ crash }) => { process.stdout.write('noise'); return crash ? null.x : { a: { b: 1, c: 2 }, list: [1, 2] }; }`,
      {
        read_only: true,
        examples: [
          { input: {}, output: { a: { b: 1 } } },
          { input: {}, output: { a: { b: 2 }, list: [1] } },
          { input: {}, error: 'RATE_LIMITED' },
          { input: { crash: true } },
        ],
      },
    ),
    ...skillFiles('effects', leavesMark, {
      idempotent: true,
      input_schema: { properties: { n: { type: 'integer', maximum: 20 } } },
      errors: ['GONE'],
      examples: [
        { input: { n: 1 } },
        { input: { n: 1 }, error: 'GONE' },
        { input: { n: 1 }, dry_run: true },
        { input: { n: 13 }, error: 'INPUT_INVALID_FORMAT' },
        { input: { n: 21 } },
      ],
    }),
    ...skillFiles(
      'faked',
      `export const setup = () => { throw new Error('real'); };
      export default async (_, ctx) => { console.log('noise'); return ctx.deps.pay((await ctx.invoke('get_order', {})).data); }`,
      {
        calls: ['get_order'],
        examples: [{ input: {}, output: 'paid 20' }],
      },
    ),
    'faked/fakes.ts': `export const deps = { pay: (sum: number) => 'paid ' + sum };
      export const calls = { get_order: () => 20 };`,
    ...skillFiles('misfaked', leavesMark, { examples: [{ input: {} }] }),
    'misfaked/fakes.mjs': 'export const dependencies = {};',
    ...skillFiles('strict', leavesMark, {
      read_only: true,
      input_schema: {
        required: ['id', 'page', 'lines'],
        properties: {
          id: { type: 'string', minLength: 1, maxLength: 3 },
          page: { type: 'integer', default: 1 },
          note: { type: 'string', maxLength: 5 },
          lines: { type: 'array', maxItems: 2, items: { type: 'object', required: ['sku'] } },
        },
      },
      input_rules: { note: { truncate: 5 } },
    }),
    ...skillFiles('exits', 'export default () => process.exit(0)', {
      read_only: true,
      examples: [{ input: {} }],
    }),
    'broken/skill.yaml': 'name: broken',
  });

  let ended: Ended;
  const checks = (dir, kind = 'example') =>
    JSON.parse(ended.stdout)
      .skills.find((it) => it.dir === dir)
      .checks.filter((it) => it.kind === kind);
  const statuses = (dir) => checks(dir).map((it) => it.status);

  beforeAll(async () => {
    ended = await runCli(['test', '.', '--json'], { cwd });
  });

  it('matches output as a subset, and says what differs', () => {
    expect(ended.code).toBe(1);
    expect(checks('match')).toMatchObject([
      { status: 'passed' },
      {
        status: 'failed',
        detail: 'output.a.b: expected 2, got 1; output.list: expected 1 item, got 2',
      },
      { status: 'failed', detail: 'expected RATE_LIMITED, but the call succeeded' },
      { status: 'failed', stack: expect.stringContaining('execute.mjs') },
    ]);
  });

  it('does not count as passed what a dry run cannot prove', () => {
    expect(statuses('effects')).toEqual(['unproven', 'unproven', 'passed', 'passed', 'failed']);
    expect(statuses('strict')).toEqual(['unproven']);
  });

  it('runs a skill with effects on its fakes', () => {
    expect(statuses('faked')).toEqual(['passed']);
  });

  it('derives the inputs that the schema forbids, and no others', () => {
    expect(
      checks('strict', 'bad_input').map((it) => `${it.status} ${it.name}: ${it.detail}`),
    ).toEqual([
      'passed id missing: INPUT_MISSING_FIELD',
      'passed id of the wrong type: INPUT_INVALID_FORMAT',
      'passed id empty: INPUT_OUT_OF_RANGE',
      'passed id too long: INPUT_OUT_OF_RANGE',
      'passed page of the wrong type: INPUT_INVALID_FORMAT',
      'passed note of the wrong type: INPUT_INVALID_FORMAT',
      'passed lines missing: INPUT_MISSING_FIELD',
      'passed lines of the wrong type: INPUT_INVALID_FORMAT',
      'passed lines too long: INPUT_OUT_OF_RANGE',
      'passed lines[0] of the wrong type: INPUT_INVALID_FORMAT',
      'passed lines[0].sku missing: INPUT_MISSING_FIELD',
    ]);
  });

  it('never executes a bad input, or a skill with effects and no fakes', () => {
    expect(existsSync(join(cwd, 'executed'))).toBe(false);
  });

  it('reports a broken skill and goes on', () => {
    expect(checks('broken', 'setup')[0].detail).toContain('description');
    expect(checks('misfaked', 'setup')[0].detail).toContain('must export deps');
    expect(statuses('exits')).toEqual(['failed']);
  });
});

it('does not fail an example for the endless loop of the one before', async () => {
  const examples = [{ input: { loop: true } }, { input: {}, output: 1 }];
  const code = 'export default ({ loop }) => { while (loop); return 1 }';
  const cwd = tempFolder(skillFiles('a', code, { read_only: true, timeout_ms: 500, examples }));

  const { skills } = JSON.parse((await runCli(['test', '.', '--json'], { cwd })).stdout);
  expect(skills[0].checks).toMatchObject([{ status: 'failed' }, { status: 'passed' }]);
});

it('fails when a skill with fakes ends the process', async () => {
  const cwd = tempFolder({
    ...skillFiles('a', 'export default () => process.exit(0)', { examples: [{ input: {} }] }),
    'a/fakes.mjs': 'export const deps = {}',
  });

  expect(await runCli(['test', '.'], { cwd })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('a: the skill or its fakes ended the process'),
  });
});
