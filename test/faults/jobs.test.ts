import { expect, test } from 'vitest';
import { runCli } from '../support/cli.js';
import { skillFiles, tempFolder } from '../support/folders.js';
import { codeOf, gate, skill } from '../support/skills.js';
import { stage } from '../support/stage.js';

const async = { async: true } as const;

test('a job is checked, answered at once, and its result is for its agent alone', async () => {
  const mesh = await stage();
  const held = gate();
  await mesh.router();
  await mesh.runner({
    skills: [
      skill('export', { async: true, input_schema: { required: ['id'] }, execute: held.execute }),
    ],
  });
  const ann = await mesh.client('ann');
  const cli = (...args: string[]) => runCli([...args, '--agent', 'ann', '--server', mesh.server]);

  expect(codeOf(await ann.invoke('export', {}))).toBe('INPUT_MISSING_FIELD');
  const { job_id } = JSON.parse(
    (await cli('call', 'export', '{"id": 1}', '--idempotency-key', 'k')).stdout,
  );
  expect((await ann.invoke('export', { id: 1 }, { idempotency_key: 'k' })).data).toEqual({
    job_id,
  });
  expect(codeOf(await ann.invoke('export', { id: 2 }, { idempotency_key: 'k' }))).toBe(
    'IDEMPOTENCY_CONFLICT',
  );

  await expect.poll(() => held.inputs).toHaveLength(1);
  expect((await ann.job('wait', job_id, { timeout_ms: 50 })).data.state).toBe('running');
  for (const op of ['get', 'cancel'] as const)
    expect(codeOf(await (await mesh.client('bob')).job(op, job_id))).toBe('JOB_NOT_FOUND');

  held.open();
  expect(await cli('job', 'wait', job_id)).toMatchObject({
    code: 0,
    stdout: 'export: done\n{\n  "id": 1\n}\n',
  });
  expect(await (await mesh.events()).waitFor({ job_id }, 2)).toMatchObject([
    { type: 'job.queued' },
    { type: 'job.done' },
  ]);
  expect(held.inputs).toHaveLength(1);
});

test('jobs wait for a runner, and outlive router and server', async () => {
  const mesh = await stage();
  const ran: number[] = [];
  const skills = [
    skill('mail', {
      execute: ({ n }) => (n === 0 ? Promise.reject(new Error('down')) : ran.push(n)),
    }),
  ];
  const router = await mesh.router();
  await (await mesh.runner({ skills })).close();
  const client = await mesh.client();

  const ids = (
    await Promise.all(Array.from({ length: 300 }, (_, n) => client.invoke('mail', { n }, async)))
  ).map((it) => it.data.job_id);
  await expect
    .poll(async () => (await client.job('get', ids[1])).data)
    .toMatchObject({ state: 'waiting', waiting_for: 'SKILL_UNAVAILABLE' });
  expect((await client.job('cancel', ids[1])).data).toMatchObject({
    state: 'done',
    result: { error: { code: 'CANCELLED' } },
  });

  await router.close();
  await mesh.nats.start();
  await Promise.all([mesh.router(), mesh.router(), mesh.runner({ skills })]);

  const codes = [];
  for (const id of ids) codes.push(codeOf((await client.job('wait', id)).data.result));
  expect(codes).toEqual(['EXECUTION_ERROR', 'CANCELLED', ...Array(298).fill('ok')]);
  expect([ran.length, new Set(ran).size]).toEqual([298, 298]);
});

const JS = `export default (input, ctx) => {
  for (let done = 1; done <= 1000; done++) ctx.progress({ done });
  return new Promise((end) => ctx.signal.addEventListener('abort', () => end(ctx.log.info('aborted'))));
}`;
const PYTHON =
  'import time\ndef execute(inputs, deps, ctx):\n    ctx.progress({"done": 1000})\n    time.sleep(50)';

test.each([
  ['in process', JS, 'execute.mjs', false, 'aborted'],
  ['watched', JS, 'execute.mjs', true, 'aborted'],
  ['Python', PYTHON, 'execute.py', false, 'skill_process_ended'],
])(
  'a running job reports progress and can be cancelled: %s',
  async (_kind, code, file, watch, logged) => {
    const mesh = await stage();
    await Promise.all([mesh.router(), mesh.router()]);
    await mesh.runner({
      dirs: [tempFolder(skillFiles('long', code, { timeout_ms: 50_000 }, file))],
      watch,
    });
    const client = await mesh.client();

    const { job_id } = (await client.invoke('long', {}, async)).data;
    await expect
      .poll(async () => (await client.job('get', job_id)).data.progress)
      .toEqual({ done: 1000 });

    await client.job('cancel', job_id);
    expect(codeOf((await client.job('wait', job_id)).data.result)).toBe('CANCELLED');
    await expect.poll(() => mesh.logged(logged)).toHaveLength(1);
  },
);

test('a job whose runner dies is run again only if that is safe', async () => {
  const mesh = await stage();
  await mesh.router();
  const skills = ['refund', { name: 'read', description: 'Reads.', read_only: true }];
  const doomed = await mesh.wireRunner({ skills, answer: () => undefined });
  const client = await mesh.client();

  const jobs = await Promise.all(['refund', 'read'].map((name) => client.invoke(name, {}, async)));
  await expect.poll(() => doomed.open).toHaveLength(2);
  await doomed.close();
  const next = await mesh.wireRunner({ skills });

  const ended = await Promise.all(jobs.map((it) => client.job('wait', it.data.job_id)));
  expect(ended.map((it) => codeOf(it.data.result))).toEqual(['OUTCOME_UNKNOWN', 'ok']);
  expect(next.messages.map((it) => it.body.skill)).toEqual(['read']);
});
