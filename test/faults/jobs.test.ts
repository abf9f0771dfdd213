import { setTimeout as delay } from 'node:timers/promises';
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
  const events = await mesh.events();
  await events.waitFor({ job_id, type: 'job.done' });
  const ofJob = (await events.stored({ job_id })).filter(({ type }) => type.startsWith('job.'));
  expect(ofJob).toMatchObject([{ type: 'job.queued' }, { type: 'job.done' }]);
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

test('a job whose runner dies is run again only if that is safe, or an operator says so', async () => {
  const mesh = await stage();
  await mesh.router();
  const skills = ['refund', { name: 'read', description: 'Reads.', read_only: true }];
  const doomed = await mesh.wireRunner({ skills, answer: () => undefined });
  const client = await mesh.client();

  const start = async (name: string, idempotency_key: string) =>
    (await client.invoke(name, {}, { ...async, idempotency_key })).data.job_id;
  const resultOf = async (id: string) => (await client.job('wait', id)).data.result;

  const jobs = [await start('refund', 'a'), await start('refund', 'b'), await start('read', 'c')];
  await expect.poll(() => doomed.open).toHaveLength(3);
  await doomed.close();
  const next = await mesh.wireRunner({ skills });

  const ended = await Promise.all(jobs.map(resultOf));
  expect(ended.map(codeOf)).toEqual(['OUTCOME_UNKNOWN', 'OUTCOME_UNKNOWN', 'ok']);
  expect(next.messages.map((it) => it.body.skill)).toEqual(['read']);

  const wire = await mesh.wire();
  for (const [n, outcome] of ['happened', 'did_not_happen'].entries()) {
    const { key_id } = ended[n].error.details;
    await wire.request('skill.admin.settle', { key_id, outcome, data: 'found' });
  }
  expect(await resultOf(await start('refund', 'a'))).toMatchObject({ ok: true, data: 'found' });
  expect(codeOf(await resultOf(await start('refund', 'b')))).toBe('ok');
  expect(next.messages.map((it) => it.body.skill)).toEqual(['read', 'refund']);
});

test.each([
  ['a slot', { max_concurrency: 1 }, {}],
  ['a runner', {}, { capacity: 1 }],
])('a job that stood in line for %s has its whole time to run', async (_, limit, room) => {
  const mesh = await stage();
  await mesh.router();

  const skills = [{ name: 'slow', description: 'Is slow.', timeout_ms: 20_000, ...limit }];
  const { open } = await mesh.wireRunner({ skills, answer: () => undefined, ...room });
  const client = await mesh.client();

  for (const _ of [1, 2]) {
    const { job_id } = (await client.invoke('slow', {}, async)).data;
    await expect.poll(async () => (await client.job('get', job_id)).data.state).toBe('running');
  }
  await delay(500);

  for (const count of [1, 2]) {
    await expect.poll(() => open).toHaveLength(count);
    open[count - 1].finish();
  }
  expect(open[1].request.timeout_ms).toBeGreaterThan(20_000 - 500);
});

test('jobs behind a limit leave room for others, and can be cancelled', async () => {
  const mesh = await stage();
  const held = gate();
  const narrow = { max_concurrency: 1, timeout_ms: 50_000, execute: held.execute };
  await mesh.router();
  await mesh.runner({ skills: [skill('a', narrow), skill('b', narrow), skill('quick')] });
  const client = await mesh.client();

  const start = async (name: string) => (await client.invoke(name, {}, async)).data.job_id;
  const ending = async (id: string) =>
    (await client.job('wait', id, { timeout_ms: 15_000 })).data.result;

  try {
    await Promise.all(['a', 'b'].map(start));
    await expect.poll(() => held.inputs).toHaveLength(2);

    const inLine = await start('a');
    await expect.poll(async () => (await client.job('get', inLine)).data.state).toBe('running');
    await client.job('cancel', inLine);
    expect.soft((await ending(inLine))?.error.code).toBe('CANCELLED');

    await Promise.all(Array.from({ length: 520 }, (_, n) => start(n % 2 ? 'a' : 'b')));
    expect((await ending(await start('quick')))?.ok).toBe(true);
  } finally {
    held.open();
  }
});
