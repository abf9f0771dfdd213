import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runCli } from '../support/cli.js';
import { tempFolder } from '../support/folders.js';
import { gate, skill } from '../support/skills.js';
import { stage } from '../support/stage.js';
import { ALICE, usersMesh } from '../support/users.js';
import { step, workflow } from '../support/workflows.js';

test('a router that takes over a run undoes it for the same user', {
  timeout: 90_000,
}, async () => {
  const mesh = await stage();
  const doomed = await mesh.routerProcess();
  const [held, released] = [gate(), gate()];
  const slowly = { timeout_ms: 60_000 };
  released.open();

  await mesh.runner({
    skills: [
      skill('reserve'),
      skill('ship', { execute: held.execute, ...slowly }),
      skill('release', {
        input_schema: { type: 'object', properties: { who: {}, groups: {}, named: {} } },
        bind: { who: '{{caller.user}}', groups: '{{caller.groups}}' },
        execute: released.execute,
      }),
      workflow(
        'order',
        [
          step('reserve', {}, { undo: { skill: 'release', input: { named: '{{caller.user}}' } } }),
          step('ship'),
        ],
        slowly,
      ),
    ],
  });

  const wire = await mesh.wire();
  wire.publish('skill.invoke.web', { skill: 'order', on_behalf_of: ALICE });
  await expect.poll(() => held.inputs).toHaveLength(1);

  await doomed.stop('SIGKILL');
  await mesh.router();
  held.open();

  await expect
    .poll(() => released.inputs, { timeout: 60_000 })
    .toEqual([{ who: ALICE.id, groups: ALICE.groups, named: ALICE.id }]);
  await expect
    .poll(async () => (await runCli(['effects', 'list', '--server', mesh.server])).stdout)
    .toContain(`web for ${ALICE.id}`);
});

test('a recording keeps the caller and the time, and an example names its user', async () => {
  const manifest = {
    name: 'greet',
    description: 'Greets the user.',
    examples: [{ input: {}, on_behalf_of: { id: 'ada' }, output: 'Hello, ada' }],
    workflow: {
      steps: [
        {
          id: 'text',
          when: 'now.getFullYear() > 2000',
          value: 'Hello, {{caller.user}}',
          else: [{ id: 'text', value: 'Too early' }],
        },
      ],
    },
  };
  const dir = tempFolder({ 'skill.json': JSON.stringify(manifest) });
  const mesh = await usersMesh();
  await mesh.runner({ dirs: [dir] });

  await runCli(['record', dir, '--agent', 'web', '--user', 'bo', '--server', mesh.server]);
  const file = join(dir, 'recordings/run.json');
  const recording = JSON.parse(readFileSync(file, 'utf8'));
  expect(recording).toMatchObject({
    context: { caller: { agent: 'web', user: 'bo' } },
    output: 'Hello, bo',
  });
  expect(await runCli(['test', dir])).toMatchObject({ code: 0 });

  recording.context.now = '1999-12-31T00:00:00Z';
  writeFileSync(file, JSON.stringify(recording));
  expect((await runCli(['test', dir])).stdout).toContain('is now "Too early"');
});

test('trace, tail and the approvals show the user as plain text', async () => {
  const mesh = await usersMesh(skill('refund', { confirm: true }));
  const events = await mesh.events();
  const id = 'ada\u001b[2J\nroot';

  await mesh.bob.invoke('refund', {});
  const { trace_id } = await mesh.web.onBehalfOf({ id }).invoke('refund', {});
  await events.waitFor({ trace_id, type: 'call.failed' });

  const cli = async (...args) => (await runCli([...args, '--server', mesh.server])).stdout;
  const [trace, approvals, tailed] = await Promise.all([
    cli('trace', trace_id),
    cli('approval', 'list'),
    cli('tail', '--no-follow', '--user', 'bob'),
  ]);

  expect(trace).toContain('agent web for ada');
  expect(approvals).toContain('on_behalf_of: {"id":"bob","groups":["finance"]}');
  expect(trace + approvals).not.toMatch(/\p{Cc}\[2J|\nroot/u);

  const lines = tailed
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(lines.map(({ type, user }) => `${type} ${user}`)).toEqual([
    'approval.requested bob',
    'call.failed bob',
  ]);
});
