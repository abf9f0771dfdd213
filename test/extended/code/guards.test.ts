import { testSkill } from 'skillmesh/testing';
import { expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { objectOf, policyMesh } from '../../support/policies.js';
import { codeOf, skill } from '../../support/skills.js';
import { stage } from '../../support/stage.js';
import { exporting, fileOf, project } from './files.js';

const input_schema = z.object({
  to: z.string().trim().toLowerCase(),
  copies: z.array(z.string().trim()).default([]),
  amount: z.number().transform(Math.abs).default(0),
  tags: z
    .string()
    .transform((it) => new Set(it.split(',')))
    .optional(),
});

test('no transform or computed default takes a call past a condition', async () => {
  const fails = () => Promise.reject(new Error('down'));
  const mesh = await policyMesh(
    [
      skill('mail', { input_schema, execute: ({ to }) => to }),
      skill('pay', { input_schema, confirm: 'input.amount > 100' }),
      skill('purge', {
        input_schema: z.object({ days: z.number().default(() => 0) }),
        confirm: 'has(input.days) && input.days < 7',
      }),
      skill('purge_all', {
        input_schema: z.object({ days: z.number().default(() => 0) }),
        confirm: 'input.days < 7',
      }),
      skill('mail_first', { read_only: true, fallback: 'spare', execute: fails }),
      skill('spare', { read_only: true, input_schema }),
      skill('page_first', {
        read_only: true,
        input_schema: objectOf({ to: { type: 'string' }, urgent: { default: false } }),
        fallback: 'spare',
        execute: fails,
      }),
      skill('capped', { input_schema, input_rules: { amount: { cap: 100 } } }),
      skill('refund', { input_schema }),
    ],
    [
      { name: 'boss', skills: ['mail*'], when: 'input.to == "boss"', deny: true },
      { name: 'copy', skills: ['mail'], when: '"boss" in input.copies', deny: true },
      { name: 'tag', skills: ['mail'], when: 'has(input.tags) && input.tags == "x"', deny: true },
      { name: 'page', skills: ['page*'], when: 'input.urgent || input.to == "boss"', deny: true },
      { name: 'quiet', skills: ['capped'], when: 'input.to == "nobody"', audit: 'none' },
      {
        name: 'interns',
        skills: ['refund'],
        when: '"interns" in caller.groups && input.amount > 100',
        deny: true,
      },
    ],
  );
  const client = await mesh.client();
  const code = async (name: string, input: object) => codeOf(await client.invoke(name, input));

  expect((await client.invoke('mail', { to: ' Ada ', tags: 'a,b' })).data).toBe('ada');
  expect(await code('mail', { to: 'boss' })).toBe('POLICY_DENIED');
  expect((await client.invoke('mail', { to: ' Boss ' })).error).toMatchObject({
    code: 'INPUT_INVALID_FORMAT',
    details: { fields: [{ field: 'to' }] },
  });
  expect(await code('mail', { to: 'ada', copies: ['boss '] })).toBe('INPUT_INVALID_FORMAT');

  expect(await code('pay', { to: 'ada', amount: -5 })).toBe('ok');
  expect(await code('pay', { to: 'ada', amount: 500 })).toBe('CONFIRMATION_REQUIRED');
  expect(await code('pay', { to: 'ada', amount: -500 })).toBe('INPUT_INVALID_FORMAT');

  expect(await code('purge', { days: 30 })).toBe('ok');
  expect(await code('purge', {})).toBe('INPUT_INVALID_FORMAT');

  expect(await code('mail_first', { to: 'Ada' })).toBe('ok');
  expect(await code('mail_first', { to: 'Boss' })).not.toBe('ok');
  expect(await code('page_first', { to: 'Ada' })).toBe('ok');
  expect(await code('page_first', { to: 'Boss' })).not.toBe('ok');

  // Nothing is gained by getting past a policy that only takes a call off the record.
  expect(await code('capped', { to: 'Nobody' })).toBe('ok');

  const asked = await mesh.call('purge_all', {});
  await mesh.approve(asked.error.details.approval_id);
  expect(await mesh.call('purge_all', {})).toMatchObject({ ok: true });

  // A runner learns nothing of the conditions, and shows the router only what it has changed.
  const wire = await mesh.wire();
  const [runs, results] = [await wire.listen('skill.run.>'), await wire.listen('skill.result.>')];
  const intern = client.onBehalfOf({ id: 'ada@example.com', groups: ['interns'] });

  expect(codeOf(await intern.invoke('capped', { to: 'ada', amount: 5 }))).toBe('ok');
  expect(codeOf(await intern.invoke('refund', { to: 'ada', amount: -500 }))).toBe(
    'INPUT_INVALID_FORMAT',
  );
  const shown = () => results.flatMap((it) => it.body).flatMap((it) => it.parsed_input ?? []);
  await expect.poll(shown).toEqual([{ amount: 500 }]);
  expect(runs.flatMap((it) => it.body).map((it) => it.guarded)).toEqual([true, true]);
  expect(JSON.stringify(runs)).not.toMatch(/interns|ada@/);
});

test('input rules hold for the parsed input, even if a transform changes its argument', async () => {
  const flip = (it) => Object.assign(it, { amount: Math.abs(it.amount) });
  const subject = await testSkill(
    skill('pay', {
      input_schema: z.preprocess(flip, z.object({ amount: z.number(), on: z.coerce.date() })),
      input_rules: { amount: { cap: 100 }, on: { date_window: { future_days: 1 } } },
    }),
  );
  onTestFinished(subject.close);

  expect(codeOf(await subject.invoke({ amount: -5, on: '2020-01-01' }))).toBe('ok');
  expect(codeOf(await subject.invoke({ amount: -500, on: '2020-01-01' }))).toBe(
    'INPUT_OUT_OF_RANGE',
  );
});

test('a date that is parsed to the moment that it names is judged as it was written', async () => {
  const subject = await testSkill(
    skill('book', {
      input_schema: z.object({ on: z.coerce.date() }),
      input_rules: { on: { allow: ['2020-01-01'] } },
    }),
  );
  onTestFinished(subject.close);

  expect(codeOf(await subject.invoke({ on: '2020-01-01' }))).toBe('ok');
  expect(codeOf(await subject.invoke({ on: '2020-01-02' }))).not.toBe('ok');
});

test('a text that only looks like the same date or number is judged as it was parsed', async () => {
  const input_schema = z.object({
    on: z.string().trim().optional(),
    amount: z
      .number()
      .transform((it) => Math.abs(it).toFixed(2))
      .optional(),
  });
  const mesh = await policyMesh(
    [skill('book', { input_schema, input_rules: { amount: { cap: 100 } } })],
    [
      {
        name: 'eve',
        skills: ['book'],
        when: 'has(input.on) && input.on == "2020-12-24"',
        deny: true,
      },
    ],
  );

  expect(codeOf(await mesh.call('book', { on: '2020-12-23 ', amount: -5 }))).toBe('ok');
  expect(codeOf(await mesh.call('book', { on: '2020-12-24 ' }))).toBe('INPUT_INVALID_FORMAT');
  expect(codeOf(await mesh.call('book', { amount: -500 }))).toBe('INPUT_OUT_OF_RANGE');

  // A job is judged when it runs, and a dry run like a call.
  const { data } = await mesh.call('book', { amount: -500 }, { async: true });
  expect(codeOf(await mesh.resultOf(data.job_id))).toBe('INPUT_OUT_OF_RANGE');
  expect(codeOf(await mesh.call('book', { amount: -500 }, { dry_run: true }))).toBe(
    'INPUT_OUT_OF_RANGE',
  );
});

test.each([
  ['in the router', ''],
  ['in a child process', 'isolation: true,'],
])('a skill %s starts with a changed input only after a yes', async (_where, isolation) => {
  const schema = `z.object({
    amount: z.number().transform(Math.abs),
    text: z.string().transform((it) => it.repeat(9e6)).optional(),
    user: z.string().transform(() => ({ password: 'hunter2' })).optional(),
  })`;
  const fields = `${isolation} input_schema: ${schema}, input_rules: { amount: { cap: 100 } },`;
  const file = fileOf(`import { z } from 'zod';`, exporting('pay', 'input.amount', fields));

  const mesh = await stage();
  await mesh.router({ dirs: [project({ 'skills.ts': file })] });
  const [client, wire] = [await mesh.client(), await mesh.wire()];

  const { data, runner_id, version } = await client.invoke('pay', { amount: -5 });
  expect(data).toBe(5);
  expect(codeOf(await client.invoke('pay', { amount: -500 }))).toBe('INPUT_OUT_OF_RANGE');
  expect(codeOf(await client.invoke('pay', { amount: 1, text: 'ab' }))).toBe('PAYLOAD_TOO_LARGE');
  if (!isolation) return;

  // This stands in for a router that has died.
  const reply = 'skill.result.default.stand-in.1';
  const heard = await wire.listen(reply);
  const ids = { id: 'a', call_id: 'a', trace_id: 'a', attempt: 1, timeout_ms: 20_000 };
  const input = { amount: -5, user: 'ada' };
  wire.publish(
    `skill.run.default.${runner_id}`,
    { ...ids, skill: 'pay', version, input, guarded: true },
    reply,
  );

  await expect.poll(() => heard).toHaveLength(2);
  expect(heard[0].body).toEqual({ id: 'a', parsed_input: { amount: 5 } });
  expect(heard[1].body).toMatchObject({ error: { code: 'OVERLOADED' }, started: false });
});

test('a condition is not evaded by another spelling of a time or a number', async () => {
  const input_schema = z.object({
    at: z
      .string()
      .transform((it) => new Date(it).toISOString())
      .optional(),
    on: z.coerce.date().optional(),
    account: z.string().transform(Number).optional(),
    month: z.string().transform(Number).optional(),
  });
  const when = [
    'has(input.at) && input.at.startsWith("2020-12-24")',
    'has(input.on) && input.on.startsWith("2020-12-24")',
    'has(input.account) && input.account == "7"',
  ].join(' || ');
  const mesh = await policyMesh(
    [skill('book', { input_schema, input_rules: { month: { allow: ['01'] } } })],
    [{ name: 'closed', skills: ['book'], when, deny: true }],
  );
  const code = async (input: object) => codeOf(await mesh.call('book', input));

  expect(await code({ at: '2020-12-23T21:00-02:00', account: '008', month: '01' })).toBe('ok');
  expect(await code({ at: '2020-12-23T23:00-02:00' })).toBe('INPUT_INVALID_FORMAT');
  expect(await code({ on: '2020-12-23T23:00:00-02:00' })).toBe('INPUT_INVALID_FORMAT');
  expect(await code({ account: '007' })).toBe('INPUT_INVALID_FORMAT');
});

test('a text that is read as a number, or the reverse, equals both in a condition', async () => {
  const either = z.union([z.number(), z.string()]);
  const input_schema = z.object({
    count: either.pipe(z.coerce.number()).optional(),
    id: z.string().transform(BigInt).optional(),
    code: either.transform(String).optional(),
    owner: z.string().transform(Number).optional(),
  });
  const when = [
    'has(input.count) && input.count == 900',
    'has(input.id) && input.id in [9007199254740993]',
    'has(input.code) && input.code == "13"',
    'has(input.owner) && input.owner != "7"',
  ].join(' || ');
  const mesh = await policyMesh(
    [skill('book', { input_schema, execute: () => null })],
    [{ name: 'closed', skills: ['book'], when, deny: true }],
  );
  const code = async (input: object) => codeOf(await mesh.call('book', input));

  expect(await code({ count: '901', id: '9007199254740992', code: 14, owner: '7' })).toBe('ok');
  for (const input of [
    { count: '900' },
    { count: '9e2' },
    { id: '9007199254740993' },
    { code: 13 },
  ])
    expect(await code(input)).toBe('INPUT_INVALID_FORMAT');
});

test('a shadow is held to the guards, and an undo is not refused', async () => {
  const [shadowed, undone]: string[][] = [[], []];
  const mesh = await policyMesh(
    [
      skill('mail', { read_only: true, input_schema: objectOf({ to: { type: 'string' } }) }),
      skill('post', {
        input_schema,
        retry: { max_attempts: 2 },
        execute: () => Promise.reject(new Error('down')),
        compensate: ({ to }) => void undone.push(to),
      }),
    ],
    [{ name: 'boss', skills: ['*'], when: 'input.to == "boss"', deny: true }],
  );
  const next = { version: '2.0.0', read_only: true, input_schema };
  const execute = ({ to }) => shadowed.push(to);
  await mesh.runner({ staged: true, skills: [skill('mail', { ...next, execute })] });

  const rollout = { skill: 'mail', version: '2.0.0', percent: 100 };
  expect((await mesh.request('skill.admin.shadow', rollout)).error).toBeUndefined();

  await mesh.call('mail', { to: 'Boss' });
  await mesh.call('mail', { to: 'Ada' });
  await expect.poll(() => shadowed).toEqual(['ada']);

  const runs = await (await mesh.wire()).listen('skill.run.>');
  await mesh.call('post', { to: 'Ada' });

  expect(undone).toEqual(['ada']);
  await expect
    .poll(() => runs.flatMap((it) => it.body).map((it) => it.guarded ?? it.op))
    .toEqual([true, 'compensate', true]);
});

test('a runner gets only three answers about one request', async () => {
  const mesh = await stage();
  await mesh.router();
  const [client, wire] = [await mesh.client(), await mesh.wire()];
  let resolve = (_value: number) => {};
  const done = new Promise((it) => (resolve = it));

  const fields = { input_schema, input_rules: { amount: { cap: 100 } }, execute: () => done };
  await mesh.runner({ skills: [skill('pay', fields)] });
  const runs = await wire.listen('skill.run.>');
  const answer = client.invoke('pay', { to: 'ada', copies: [], amount: 1 });
  await expect.poll(() => runs).toHaveLength(1);

  const [{ reply, body }] = runs;
  const codes: string[] = [];
  for (const amount of [1, 500, 1, 1])
    codes.push(
      codeOf(await wire.request(reply, { id: [body].flat()[0].id, parsed_input: { amount } })),
    );

  expect(codes).toEqual(['ok', 'INPUT_OUT_OF_RANGE', 'ok', 'OVERLOADED']);
  resolve(1);
  expect(codeOf(await answer)).toBe('ok');
});

test('a job whose router dies before its question is judged by the next', async () => {
  const mesh = await stage();
  const first = await mesh.routerProcess();
  const paid: number[] = [];
  let parses = 0;

  const amount = z.number().transform(async (it) => {
    parses++;
    await first.ended;
    return Math.abs(it);
  });
  const pay = skill('pay', {
    input_schema: z.object({ amount }),
    input_rules: { amount: { cap: 100 } },
    timeout_ms: 30_000,
    execute: (input) => paid.push(input.amount),
  });
  await mesh.runner({ skills: [pay] });

  const client = await mesh.client();
  const jobs = [];
  for (const amount of [-500, -5])
    jobs.push(await client.invoke('pay', { amount }, { async: true }));
  await expect.poll(() => parses).toBe(2);
  await first.stop('SIGKILL');
  await mesh.router();

  const ends = await Promise.all(jobs.map((it) => client.job('wait', it.data.job_id)));
  expect(ends.map((it) => codeOf(it.data.result))).toEqual(['INPUT_OUT_OF_RANGE', 'ok']);
  expect(paid).toEqual([5]);
});
