import { connect } from 'skillmesh';
import { testSkill } from 'skillmesh/testing';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { runCli } from '../support/cli.js';
import { collectEvents } from '../support/events.js';
import { skillFiles, tempFolder } from '../support/folders.js';
import { startMesh, type TestMesh } from '../support/mesh.js';
import { codeOf, gate, skill } from '../support/skills.js';
import { stage } from '../support/stage.js';

const held = gate();
const ofUser = {
  input_schema: { required: ['user_id'], properties: { user_id: { type: 'string' }, n: {} } },
  bind: { user_id: '{{user.id}}' },
};
const counting = { context: { reads: ['n'], writes: ['n'] } };

const put = skill('put', {
  context: { reads: ['a'], writes: ['a', 'b', 'c'] },
  async execute({ values, hold, crash }, ctx) {
    const seen = { a: ctx.task.get('a'), secret: ctx.task.get('secret') };
    if (hold) await held.execute({});

    for (const [key, value] of Object.entries(values ?? {})) ctx.task.set(key, value);
    ctx.notes.why = 'asked to';
    if (crash) throw new Error('Too late.');
    return seen;
  },
});

const dir = tempFolder({
  ...skillFiles(
    'count_py',
    'def execute(inputs, deps, ctx):\n    ctx.task.set("n", (ctx.task.get("n") or 0) + 1)\n    ctx.notes["by"] = "py"\n',
    counting,
    'execute.py',
  ),
  ...skillFiles(
    'count_apart',
    "export default (_, ctx) => ctx.task.set('n', ctx.task.get('n') + 1)",
    {
      ...counting,
      isolation: true,
    },
  ),
});

let mesh: TestMesh;
beforeAll(async () => {
  mesh = await startMesh({
    dirs: [dir],
    skills: [
      put,
      skill('orders', { ...ofUser, read_only: true, cache_ttl_ms: 60_000 }),
      skill('pay', ofUser),
      skill('relay', {
        calls: ['orders'],
        read_only: true,
        cache_ttl_ms: 60_000,
        execute: async (_, ctx) => (await ctx.invoke('orders', {}, { session_id: 'bob' })).data,
      }),
    ],
  });
  for (const id of ['ada', 'bob']) await set('user', id, { id });
});
afterAll(() => mesh.close());

const ID = { user: 'session_id', task: 'task_id', skill: 'call_id' };
const ask = (op, zone, id, more = {}) => mesh.client.context({ op, zone, [ID[zone]]: id, ...more });
const get = async (zone, id) => (await ask('get', zone, id)).data;
const set = (zone, id, values, expect?) => ask('set', zone, id, { values, expect });
const warningsOf = (answer) => answer.warnings.map((it) => it.code);

test('any text is an id, and a zone belongs to the agent that made it', async () => {
  const ids = ['ada@example.com', '订单 1', 'a.b', 'a_b', '*', '>', 'x'.repeat(256)];
  for (const id of ids) await set('task', id, { id, constructor: 1 });
  for (const id of ids) expect(await get('task', id)).toEqual({ id, constructor: 1 });

  expect(await get('user', ids[0])).toEqual({});
  expect((await set('task', '*', { constructor: null, more: [1] })).data).toEqual({
    id: '*',
    more: [1],
  });

  const other = await connect({ server: mesh.server, agent: 'other' });
  expect((await other.context({ op: 'get', zone: 'user', session_id: 'ada' })).data).toEqual({});
  expect(codeOf(await other.invoke('orders', {}, { session_id: 'ada' }))).toBe('CONTEXT_MISSING');
  await other.close();
});

test('a wrong request or a full zone changes nothing', async () => {
  await set('task', 'full', { kept: 1 });
  const many = Object.fromEntries(Array.from({ length: 1000 }, (_, n) => [n, n]));

  expect(codeOf(await set('task', 'full', { big: 'x'.repeat(600_000) }))).toBe('PAYLOAD_TOO_LARGE');
  expect(codeOf(await set('task', 'full', many))).toBe('PAYLOAD_TOO_LARGE');
  expect(codeOf(await set('task', 'full', { kept: 2 }, { kept: 0 }))).toBe('CONTEXT_CONFLICT');
  expect(codeOf(await set('task', 'full', JSON.parse('{"__proto__": 1}')))).toBe('REQUEST_INVALID');
  expect((await set('task', undefined, {})).error.message).toBe('task_id: missing');
  expect(codeOf(await set('skill', 'c', {}))).toBe('REQUEST_INVALID');
  expect(await get('task', 'full')).toEqual({ kept: 1 });

  expect((await set('task', 'full', { kept: 2 }, { kept: 1, other: null })).data).toEqual({
    kept: 2,
  });
});

test('a bound field comes from the session alone, past the cache, keys and nested calls', async () => {
  const forged = await mesh.invoke('orders', { user_id: 'bob' }, { session_id: 'ada' });
  expect([forged.data, warningsOf(forged)]).toEqual([{ user_id: 'ada' }, ['INPUT_IGNORED']]);
  expect(codeOf(await mesh.invoke('orders', { user_id: 'bob' }))).toBe('CONTEXT_MISSING');

  for (const session_id of ['ada', 'bob']) {
    expect((await mesh.invoke('orders', {}, { session_id })).data).toEqual({ user_id: session_id });
    expect((await mesh.invoke('relay', {}, { session_id })).data).toEqual({ user_id: session_id });
  }

  for (const name of ['pay', 'relay']) {
    const keyed = (session_id) => mesh.invoke(name, {}, { session_id, idempotency_key: name });
    expect(codeOf(await keyed('ada'))).toBe('ok');
    expect(codeOf(await keyed('bob'))).toBe('IDEMPOTENCY_CONFLICT');
  }

  const { job_id } = (
    await mesh.invoke('pay', { user_id: 'bob' }, { session_id: 'ada', async: true })
  ).data;
  expect((await mesh.client.job('wait', job_id)).data.result.data).toEqual({ user_id: 'ada' });
});

test('a skill reaches its declared keys only, and writes all or nothing, on success', async () => {
  const task_id = 'declared';
  const call = (input, options = {}) => mesh.invoke('put', input, { task_id, ...options });
  await set('task', task_id, { a: 1, secret: 's' });

  expect(warningsOf(await call({ values: { a: 2, secret: 'x' } }))).toEqual([
    'CONTEXT_NOT_WRITTEN',
  ]);
  expect(codeOf(await call({ values: { a: 3 }, crash: true }))).toBe('EXECUTION_ERROR');
  await call({ values: { a: 4 } }, { dry_run: true });

  const written = await call({ values: { a: null, b: 5 } });
  expect([written.data, written.warnings]).toEqual([{ a: 1 }, []]);
  expect(await get('task', task_id)).toEqual({ b: 5, secret: 's' });
});

test('of parallel writers to one key the losers are told, and other keys never conflict', async () => {
  const hold = (values) => mesh.invoke('put', { values, hold: true }, { task_id: 'race' });
  const rivals = [1, 2, 3, 4, 5].map((a) => hold({ a }));
  const others = [hold({ b: 1 }), hold({ c: 1 })];

  await expect.poll(() => held.inputs).toHaveLength(7);
  held.open();

  const warnings = (await Promise.all(rivals)).map((it) => `${it.ok} ${warningsOf(it)}`);
  expect(warnings.toSorted()).toEqual(['true ', ...Array(4).fill('true CONTEXT_CONFLICT')]);
  expect((await Promise.all(others)).flatMap(warningsOf)).toEqual([]);
  expect(await get('task', 'race')).toEqual({ a: warnings.indexOf('true ') + 1, b: 1, c: 1 });
});

test("a call's skill zone lasts as long as its task, and events show keys without values", async () => {
  const task_id = 'kept 任务';
  const { call_id } = await mesh.invoke('count_py', {}, { task_id });
  await mesh.invoke('count_apart', {}, { task_id });

  expect(await get('task', task_id)).toEqual({ n: 2 });
  expect(await get('skill', call_id)).toEqual({
    ...{ skill: 'count_py', version: '0.1.0' },
    ...{ input: {}, output: null, notes: { by: 'py' } },
  });
  expect(await get('skill', (await mesh.invoke('count_py', {})).call_id)).toEqual({});

  const ended = await runCli([
    'context',
    'end',
    'task',
    task_id,
    '--agent',
    'tester',
    '--server',
    mesh.server,
  ]);
  expect([ended.stdout, await get('task', task_id), await get('skill', call_id)]).toEqual([
    'Ended.\n',
    {},
    {},
  ]);

  const events = await collectEvents(mesh.server);
  expect(await events.waitFor({ type: 'context.changed', zone_id: task_id }, 3)).toMatchObject([
    { zone: 'task', keys: ['n'], revision: 1, writer: 'count_py', call_id },
    { revision: 2, writer: 'count_apart' },
    { revision: 3, writer: 'tester', ended: true },
  ]);
  await events.close();
});

test('zones outlive their router, and one that lies idle expires while one in use stays', async () => {
  const own = await stage();
  const [first, client, wire] = [await own.router(), await own.client(), await own.wire()];
  await own.router();
  const task = (op, task_id, values?) => client.context({ op, zone: 'task', task_id, values });

  const writes = Array.from({ length: 40 }, (_, n) => task('set', 'used', { [n]: n }));
  expect(new Set((await Promise.all(writes)).map(codeOf))).toEqual(new Set(['ok']));
  await task('set', 'idle', { n: 1 });
  await first.close();

  const applied = await wire.request('skill.admin.apply', { context: { task_idle: '3s' } });
  expect(applied.data.settings).toEqual(['context']);

  async function stored() {
    expect(Object.keys((await task('get', 'used')).data)).toHaveLength(40);
    return (await wire.request('$JS.API.STREAM.INFO.KV_skillmesh_tasks', {})).state.messages;
  }
  await expect.poll(stored).toBe(1);
  expect((await task('get', 'idle')).data).toEqual({});
});

test('a test gives a skill its context with no mesh', async () => {
  const alone = await testSkill(put);

  const answer = await alone.invoke(
    { values: { b: 2 } },
    { context: { task: { a: 1, secret: 's' } } },
  );
  expect([answer.data, alone.task]).toEqual([{ a: 1 }, { a: 1, b: 2, secret: 's' }]);
  await alone.close();
});
