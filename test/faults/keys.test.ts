import { SkillError } from 'skillmesh';
import { expect, test } from 'vitest';
import { runCli } from '../support/cli.js';
import { codeOf, gate, skill } from '../support/skills.js';
import { stage } from '../support/stage.js';

const key = { idempotency_key: 'order 7 / 退款 *' };

test('the same key runs once, on any router, and outlives them all', async () => {
  const mesh = await stage();
  const held = gate();
  const routers = await Promise.all([mesh.router(), mesh.router()]);
  await mesh.runner({ skills: [skill('refund', { execute: held.execute }), skill('other')] });
  const wire = await mesh.wire();
  const call = (input: object = { a: 1, b: 2 }, agent = 'ann', name = 'refund') =>
    wire.request(`skill.invoke.${agent}`, { skill: name, input, ...key });

  const together = Promise.all(Array.from({ length: 20 }, () => call()));
  await expect.poll(() => held.inputs).toHaveLength(1);
  expect([await call({ a: 2 }), await call(undefined, 'ann', 'other')].map(codeOf)).toEqual(
    Array(2).fill('IDEMPOTENCY_CONFLICT'),
  );

  held.open();
  expect(await together).toMatchObject(Array(20).fill({ data: { a: 1, b: 2 } }));

  await Promise.all(routers.map((it) => it.close()));
  await mesh.router();
  expect(await call({ b: 2, a: 1 })).toMatchObject({
    data: { a: 1 },
    attempts: 0,
    warnings: [{ code: 'IDEMPOTENT_REPLAY' }],
  });
  expect(held.inputs).toHaveLength(1);

  await expect.poll(async () => codeOf(await call({ a: 2 }, 'bob'))).toBe('ok');
});

test('a refusal leaves the key free, and a failure after the start is kept', async () => {
  let runs = 0;
  const mesh = await stage();
  await mesh.router();
  await mesh.runner({
    skills: [
      skill('refund', {
        input_schema: { required: ['sum'] },
        check: ({ sum }) => (sum > 9 ? [{ field: 'sum', expected: 'less' }] : []),
        execute: () => Promise.reject(new Error(`run ${++runs}`)),
      }),
      skill('read', {
        idempotent: true,
        execute: () => Promise.reject(new SkillError('SKILL_UNAVAILABLE', `run ${++runs}`)),
      }),
    ],
  });
  const client = await mesh.client();

  const messages = [];
  for (const input of [{}, { sum: 10 }, { sum: 1 }, { sum: 1 }])
    messages.push((await client.invoke('refund', input, key)).error.message);
  expect(messages).toEqual([
    expect.stringContaining('missing'),
    'sum: expected less',
    ...Array(2).fill('The skill failed: run 1'),
  ]);

  for (const run of [2, 3])
    expect((await client.invoke('read', {}, { idempotency_key: 'b' })).error.message).toBe(
      `run ${run}`,
    );
});

test.each([
  ['happened', ['{"id": 5}'], { id: 5 }, 0],
  ['did_not_happen', [], { fresh: true }, 1],
])(
  'an unknown outcome is never run again until an operator says that it %s',
  async (outcome, output, data, runs) => {
    const mesh = await stage();
    await mesh.router();
    const doomed = await mesh.wireRunner({ skills: ['refund'], answer: () => undefined });
    const client = await mesh.client();

    const first = client.invoke('refund', {}, key);
    await expect.poll(() => doomed.open).toHaveLength(1);
    const next = await mesh.wireRunner({
      skills: ['refund'],
      answer: () => ({ ok: true, data: { fresh: true } }),
    });
    await doomed.close();

    const { error } = await first;
    expect([error, (await client.invoke('refund', {}, key)).error]).toMatchObject(
      Array(2).fill({ code: 'OUTCOME_UNKNOWN', retryable: false, details: error.details }),
    );
    expect(next.messages).toEqual([]);

    const settle = () =>
      runCli(['settle', error.details.key_id, outcome, ...output, '--server', mesh.server]);
    expect((await settle()).code).toBe(0);
    expect((await client.invoke('refund', {}, key)).data).toEqual(data);
    expect(next.messages).toHaveLength(runs);
    expect((await settle()).stderr).toContain('has succeeded');
  },
);

test('the client adds a key to an operation, and to no other call', async () => {
  const mesh = await stage();
  const execute = (_input, ctx) => ctx.idempotencyKey ?? null;
  await mesh.router();
  await mesh.runner({
    skills: [
      skill('operation', { category: 'operation', confirm: false, execute }),
      skill('plain', { execute }),
    ],
  });
  const client = await mesh.client();

  const keys = await Promise.all(
    ['operation', 'operation', 'plain'].map(async (name) => (await client.invoke(name, {})).data),
  );
  expect(keys).toEqual([expect.any(String), expect.any(String), null]);
  expect(keys[0]).not.toBe(keys[1]);
});

test('a runner bars a request that it has declared unstarted', async () => {
  const mesh = await stage();
  const held = gate();
  const runner = await mesh.runner({ skills: [skill('refund', { execute: held.execute })] });
  const wire = await mesh.wire();
  const results = await wire.listen('skill.result.default.test');

  const request = {
    call_id: 'c',
    trace_id: 't',
    skill: 'refund',
    version: '0.1.0',
    input: {},
    timeout_ms: 9000,
    attempt: 1,
  };
  for (const fields of [
    { id: 'ask', op: 'status', of: 'late', age_ms: 5 },
    { id: 'late', keep: true },
  ]) {
    wire.publish(
      `skill.run.default.${runner.id}`,
      { ...request, ...fields },
      'skill.result.default.test',
    );
  }

  await expect.poll(() => results.map((it) => it.body.started)).toEqual([false, false]);
  expect(held.inputs).toEqual([]);
});

test('a call that is sent again does not start a fallback with effects again', async () => {
  const mesh = await stage();
  const ran: unknown[] = [];
  await mesh.router();
  await mesh.runner({
    skills: [
      skill('read', {
        read_only: true,
        fallback: 'order',
        execute: () => Promise.reject(new Error('down')),
      }),
      skill('order', { execute: (input) => ran.push(input) }),
    ],
  });
  const wire = await mesh.wire();
  const send = (resent: boolean) =>
    wire.request('skill.invoke', { skill: 'read', resend_key: 'r', resent });

  expect([await send(false), await send(true)].map(codeOf)).toEqual(['ok', 'OUTCOME_UNKNOWN']);
  expect(ran).toHaveLength(1);
});
