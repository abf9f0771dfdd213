import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { connect } from 'skillmesh';
import { testSkill } from 'skillmesh/testing';
import { expect, onTestFinished, test } from 'vitest';
import { runCli, startCli } from '../../support/cli.js';
import { skillFiles, tempFolder } from '../../support/folders.js';
import { exporting, fileOf, project } from './files.js';

const json = async (cwd: string, ...args: string[]) =>
  JSON.parse((await runCli([...args, '--json'], { cwd })).stdout);

test('new writes files that pass test and lint, and overwrites none', async () => {
  // The last release's manual had the output of `types` written to this file.
  const cwd = project({ 'skills.ts': 'export type Skills = {}; throw new Error("it ran");' });

  expect(await json(cwd, 'new', 'greet_user', '--zod')).toMatchObject({
    files: ['skills/greet_user.skills.ts'],
  });
  await json(cwd, 'new', 'mail.send-note', '--file', '--js');
  expect(await runCli(['new', 'greet_user', '--file', '--js'], { cwd })).toMatchObject({ code: 1 });

  expect(await json(cwd, 'test')).toMatchObject({ ok: true, unproven: 0, skills: [{}, {}] });
  expect(await json(cwd, 'lint', 'skills/greet_user.skills.ts')).toMatchObject({
    skills: 1,
    findings: [],
  });
  expect((await runCli(['new', 'greet_user', '--zod'], { cwd: tempFolder() })).stderr).toContain(
    'npm install zod',
  );
});

const example = (output: unknown) =>
  `examples: [{ input: {}, output: ${JSON.stringify(output)} }],`;

test('test and lint report each skill of a file, and fakes belong to one skill', async () => {
  const cwd = project({
    ...skillFiles('skills/refund', 'export default () => 1', { name: 'refund' }),
    'skills/bad.skills.ts': 'process.exit(0)',
    'skills.ts': fileOf(
      `console.log('loaded'); setInterval(() => {}, 1000);`,
      exporting('refund', 'ctx.deps.state', example('faked')),
      exporting('pay', 'process.exit(1)', example('paid')),
      exporting('faulty', '1', 'dry_run() {},'),
    ),
    'skills.fakes.ts': `export const refund = { deps: { state: 'faked' } };`,
  });

  const { skills } = await json(cwd, 'test', 'skills.ts');
  expect(skills.map((it) => [it.dir, it.checks[0].status])).toEqual([
    ['skills.ts#faulty', 'failed'],
    ['skills.ts#pay', 'unproven'],
    ['skills.ts#refund', 'passed'],
  ]);

  const { findings } = await json(cwd, 'lint');
  expect(findings.filter((it) => it.severity === 'error')).toMatchObject([
    { file: 'skills/bad.skills.ts', cause: expect.stringContaining('ended with exit code 0') },
    { file: 'skills.ts#faulty', cause: expect.stringContaining('did you mean "dryRun"') },
    { file: 'skills.ts#refund', cause: expect.stringContaining('is also in skills/refund') },
  ]);
});

test('testSkill takes one skill of a file, by any name', async () => {
  const file = join(
    project({ 'tools.ts': fileOf(exporting('a', 'ctx.deps'), exporting('b', '2')) }),
    'tools.ts',
  );

  const skill = await testSkill(new URL('#a', pathToFileURL(file)), { deps: 1 });
  onTestFinished(skill.close);

  expect((await skill.invoke({})).data).toBe(1);
  await expect(testSkill(`${file}#c`)).rejects.toThrow(`name one of ${file}#a, ${file}#b`);
});

test('dev hosts skills.ts in place of a bundled skill, and a workflow in it is recorded', async () => {
  const flow = `export const flow = defineSkill({ name: 'flow', description: 'A.', workflow: { steps: [{ id: 'one', skill: 'echo', input: {} }] } });`;
  const cwd = project({ 'skills.ts': fileOf(exporting('echo', '{ mine: true }'), flow) });

  const dev = startCli(['dev', '--port', '0', '--console-port', '0', '--gateway-port', '0'], {
    cwd,
  });
  onTestFinished(() => dev.stop().then(() => {}));
  const server = ['--server', (await dev.waitFor('The mesh is up')).match(/nats:\S+/)[0]];

  const client = await connect({ server: server[1] });
  onTestFinished(() => client.close());

  await expect.poll(() => client.invoke('flow', {})).toMatchObject({ data: { mine: true } });
  expect(JSON.stringify(await json(cwd, 'record', 'skills.ts#flow', ...server))).toContain(
    'recordings/flow/run.json',
  );
  expect((await json(cwd, 'test')).skills[1].checks[0]).toMatchObject({
    kind: 'recording',
    status: 'passed',
  });
});
