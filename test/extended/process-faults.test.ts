import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startCli } from '../support/cli.js';
import { skillFiles, tempFolder } from '../support/folders.js';
import { codeOf, gate, skill } from '../support/skills.js';
import { stage } from '../support/stage.js';

async function startProcess(server: string, role: string, ...args: string[]) {
  const child = startCli([role, ...args, '--server', server]);
  await child.waitFor(`${role}_started`);
  return child;
}

test('when a router dies, its client sends again what is safe, and nothing starts twice', async () => {
  const mesh = await stage();
  const doomed = await startProcess(mesh.server, 'router');
  const held = gate();
  const slow = (name: string, fields = {}) =>
    skill(name, { execute: held.execute, timeout_ms: 50_000, ...fields });

  await mesh.runner({
    skills: [
      slow('read', { read_only: true }),
      slow('pay', {
        category: 'operation',
        confirm: false,
        output_schema: { properties: { name: {} } },
      }),
      slow('plain'),
    ],
  });
  const client = await mesh.client();
  const call = (name: string, options = {}) => client.invoke(name, { name, debug: 1 }, options);

  const [read, pay, keyed, plain] = [
    call('read'),
    call('pay'),
    call('plain', { idempotency_key: 'k' }),
    call('plain'),
  ];
  const { job_id } = (await call('plain', { async: true })).data;
  await expect.poll(() => held.inputs).toHaveLength(5);

  await mesh.router();
  await doomed.stop('SIGKILL');
  expect((await plain).error).toMatchObject({ code: 'OUTCOME_UNKNOWN', retryable: false });

  await expect.poll(() => held.inputs).toHaveLength(6);
  held.open();
  expect([await read, await keyed].map(codeOf)).toEqual(['ok', 'ok']);
  expect((await pay).data).toEqual({ name: 'pay' });
  expect((await client.job('wait', job_id)).data.result).toMatchObject({
    ok: true,
    data: { name: 'plain' },
  });
  expect(held.inputs.map((it) => it.name).sort()).toEqual([
    'pay',
    'plain',
    'plain',
    'plain',
    'read',
    'read',
  ]);
});

test('a call that takes long is not sent again while its router lives', async () => {
  const mesh = await stage();
  const held = gate();
  await mesh.router();
  await mesh.runner({ skills: [skill('slow', { execute: held.execute, timeout_ms: 50_000 })] });

  const heard = await (await mesh.wire()).listen('_INBOX_ann.>');
  const answer = (await mesh.client('ann')).invoke('slow', {});
  await expect.poll(() => heard.length).toBeGreaterThanOrEqual(5);

  held.open();
  expect(codeOf(await answer)).toBe('ok');
});

test.each(['runner', 'router'])(
  'a %s that wakes from a freeze does not start a stale call',
  async (role) => {
    const log = join(tempFolder(), 'effects');
    const code = `import { appendFileSync } from 'node:fs';
    export default ({ mark }) => appendFileSync(${JSON.stringify(log)}, mark);`;

    const mesh = await stage();
    const router = await startProcess(mesh.server, 'router');
    const runner = await startProcess(mesh.server, 'runner', tempFolder(skillFiles('mark', code)));
    const frozen = { router, runner }[role];
    const client = await mesh.client();

    frozen.child.kill('SIGSTOP');
    expect(
      (await client.invoke('mark', { mark: 'stale' }, { timeout_ms: 1000 })).error.retryable,
    ).toBe(false);
    await client.invoke('mark', { mark: 'stale' }, { timeout_ms: 500 });
    frozen.child.kill('SIGCONT');

    await expect
      .poll(async () => codeOf(await client.invoke('mark', { mark: 'fresh' })))
      .toBe('ok');
    expect(existsSync(log) && readFileSync(log, 'utf8')).toBe('fresh');
    await Promise.all([runner.stop(), router.stop()]);
  },
);

test('more replicas than one need a cluster', async () => {
  await expect((await stage()).router({ replicas: 3 })).rejects.toThrow('need a NATS cluster');
});
