import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { startRunner } from 'skillmesh';
import { testSkill } from 'skillmesh/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { skillFiles, tempFolder } from '../support/folders.js';
import { reservePort } from '../support/ports.js';
import { codeOf, skill } from '../support/skills.js';
import { stage } from '../support/stage.js';

test('one broken skill stops no other, and the log names each', async () => {
  const dir = tempFolder({
    ...skillFiles(
      'typed',
      'enum N { One = 1 }\nexport default (): number => N.One',
      {},
      'execute.ts',
    ),
    ...skillFiles('common', 'module.exports = () => 1', {}, 'execute.js'),
    ...skillFiles('modern', 'export default () => 1', {}, 'execute.js'),
    ...skillFiles('syntax', 'export default ('),
    ...skillFiles('empty', 'export const other = 1'),
    ...skillFiles('typo', 'export default () => 1', { timout_ms: 1 }),
    'codeless/skill.yaml': 'name: codeless\ndescription: None.',
    'node_modules/hidden/skill.yaml': 'not read',
  });
  const mesh = await stage();
  await mesh.router();
  await mesh.runner({ dirs: [dir] });
  const client = await mesh.client();

  for (const name of ['syntax', 'empty']) {
    expect(codeOf(await client.invoke(name, {}))).toBe('EXECUTION_ERROR');
    expect(mesh.logged('skill_start_failed').at(-1)).toMatchObject({ skill_name: name });
  }
  for (const name of ['typed', 'common', 'modern'])
    expect((await client.invoke(name, {})).data).toBe(1);

  expect(mesh.logged('skill_rejected').map((it) => it.cause)).toEqual([
    expect.stringContaining('codeless: it has no code'),
    expect.stringMatching(/skill.json: timout_ms: .*did you mean "timeout_ms"/),
  ]);
});

const REFUSED: [fields: object, cause: string][] = [
  [{ confrim: true }, 'confrim: '],
  [{ confirm: 'sum > 1' }, 'Unknown variable: sum'],
  [{ confirm: () => true }, 'a function at confirm'],
  [{ rate_limit: { per_secnd: 1 } }, 'per_secnd'],
  [{ input_rules: { n: { capp: 1 } } }, 'capp'],
  [{ input_schema: { properties: { id: { max_length: 3 } } } }, 'did you mean "maxLength"'],
  [{ dry_run: () => ({}) }, 'dry_run: no such function (did you mean "dryRun"?)'],
  [{ input_schema: { id: z.string() } }, 'got a zod schema'],
  [{ output_schema: { properties: { id: z.string() } } }, 'output_schema.properties.id: '],
  [{ check: true }, 'check: expected a function'],
  [{ execute: undefined }, 'execute: missing'],
  [
    { execute: undefined, check() {}, workflow: { steps: [{ id: 'one', value: 1 }] } },
    'both check and a workflow',
  ],
];

test('testSkill says why it refuses a skill in code', async () => {
  for (const [fields, cause] of REFUSED)
    await expect(testSkill(skill('faulty', fields))).rejects.toThrow(cause);
});

test('startRunner names every skill in code that it refuses, before it waits for NATS', async () => {
  const { port, release } = await reservePort();
  onTestFinished(release);

  const server = `nats://127.0.0.1:${port}`;
  const faulty = REFUSED.map(([fields], at) => skill(`faulty${at}`, fields));
  const skills = [
    skill('good'),
    { name: 'bare', execute() {} },
    undefined,
    skill('good'),
    ...faulty,
  ];

  const { message } = await startRunner({ server, skills }).catch((error) => error);

  expect(message.split('\n')).toEqual([
    'The runner cannot start.',
    'skills[1]: expected a result of defineSkill',
    'skills[2]: expected a result of defineSkill',
    'skills[3]: good@0.1.0 is already in the list',
    ...REFUSED.map(([, cause]) => expect.stringContaining(cause)),
  ]);
  expect(message).toContain('\ndefineSkill("faulty0"): confrim: ');
});

test('code loads on first use, unless the skill has config', async () => {
  const marks = tempFolder();
  const marking = (name: string) => `import { writeFileSync } from 'node:fs';
    writeFileSync(${JSON.stringify(join(marks, name))}, '');
    export const setup = (config) => config;
    export default (input, ctx) => ctx.deps.password?.length ?? 0;`;

  vi.stubEnv('TEST_PASSWORD', 'hunter2');
  const dir = tempFolder({
    ...skillFiles('lazy', marking('lazy')),
    ...skillFiles('eager', marking('eager'), { config: { password: `\${TEST_PASSWORD}` } }),
    ...skillFiles('unset', marking('unset'), { config: { password: `\${TEST_UNSET}` } }),
  });
  const mesh = await stage();
  await mesh.router();
  await mesh.runner({ dirs: [dir] });
  const client = await mesh.client();

  expect(['lazy', 'eager'].map((name) => existsSync(join(marks, name)))).toEqual([false, true]);
  expect(mesh.logged('skill_start_failed')).toMatchObject([
    { cause: expect.stringContaining('TEST_UNSET') },
  ]);

  expect((await client.invoke('lazy', {})).data).toBe(0);
  expect((await client.invoke('eager', {})).data).toBe(7);
  expect((await client.describe('eager')).data.config).toEqual({ password: `\${TEST_PASSWORD}` });
});

test('a skill whose setup fails is tried again, and offered only when it works', async () => {
  let up = false;
  const setup = () => (up ? 'pool' : Promise.reject(new Error('no database')));
  const mesh = await stage();
  await mesh.router();
  await mesh.runner({
    skills: [skill('query', { config: {}, setup, execute: (_input, ctx) => ctx.deps })],
  });
  const client = await mesh.client();

  expect(mesh.logged('skill_start_failed')[0]).toMatchObject({ err: { message: 'no database' } });
  expect((await client.list()).data.skills).toEqual([]);

  up = true;
  await expect.poll(async () => (await client.invoke('query', {})).data).toBe('pool');
});

test('replacing runners under load fails no call', async () => {
  const mesh = await stage();
  const skills = [skill('echo')];
  await mesh.router();
  let runner = await mesh.runner({ skills });
  const client = await mesh.client();

  const codes = new Set<string>();
  let rolling = true;
  const callers = Array.from({ length: 8 }, async () => {
    while (rolling) codes.add(codeOf(await client.invoke('echo', {})));
  });

  for (let round = 0; round < 3; round++) {
    const old = runner;
    runner = await mesh.runner({ skills });
    await old.close();
  }
  rolling = false;
  await Promise.all(callers);

  expect(codes).toEqual(new Set(['ok']));
});

test('a draining runner cancels a job, and turns calls away with a code that opens no breaker', async () => {
  const mesh = await stage();
  let signal: AbortSignal | undefined;
  const endless = skill('endless', {
    timeout_ms: 60_000,
    execute(_input, ctx) {
      signal = ctx.signal;
      return once(signal, 'abort');
    },
  });
  await mesh.router();
  const runner = await mesh.runner({ skills: [endless, skill('echo')] });
  const [client, wire] = await Promise.all([mesh.client(), mesh.wire()]);

  const { runner_id, version } = await client.invoke('echo', {});
  const { job_id } = (await client.invoke('endless', {}, { async: true })).data;
  await expect.poll(() => signal).toBeDefined();

  // This stands in for a router that has not heard the news.
  const reply = 'skill.result.default.stand-in.1';
  const results = await wire.listen(reply);

  async function resultOf(name: string) {
    const [id, count] = [randomUUID(), results.length];
    const about = { id, call_id: id, trace_id: id, skill: name, version, attempt: 1 };

    wire.publish(
      `skill.run.default.${runner_id}`,
      { ...about, input: {}, timeout_ms: 9000 },
      reply,
    );
    await expect.poll(() => results.length).toBeGreaterThan(count);
    return results.at(-1)?.body;
  }
  const turnedAway = { error: { code: 'OVERLOADED' }, started: false };

  expect(await resultOf('withdrawn')).toMatchObject(turnedAway);

  // It serves calls until none has come for a while.
  const closed = runner.close();
  await expect.poll(() => resultOf('echo'), { interval: 600 }).toMatchObject(turnedAway);

  await client.job('cancel', job_id);
  await closed;
  expect(signal?.reason.name).toBe('AbortError');
});

test('skills that share a module can load at the same time', async () => {
  const code =
    "import { value } from '../lib/shared.js';\nconst seen = value;\nexport default () => seen;";
  const dir = tempFolder({
    ...skillFiles('one', code, {}, 'execute.ts'),
    ...skillFiles('two', code, {}, 'execute.ts'),
    'lib/shared.ts':
      'await new Promise((done) => setTimeout(done, 50));\nexport const value: number = 7;',
  });
  const mesh = await stage();
  await mesh.router();
  await mesh.runner({ dirs: [dir] });
  const client = await mesh.client();

  const answers = await Promise.all([client.invoke('one', {}), client.invoke('two', {})]);
  expect(answers.map((it) => it.data)).toEqual([7, 7]);
});

test('a teardown that never returns is named, and the runner ends', async () => {
  const mesh = await stage();
  const runner = await mesh.runner({
    skills: [skill('stuck', { config: {}, teardown: () => new Promise(() => {}) })],
  });

  await runner.close();
  expect(mesh.logged('skill_teardown_failed')).toMatchObject([{ skill_name: 'stuck' }]);
});
