import { setTimeout as delay } from 'node:timers/promises';
import { SkillError, startRunner } from 'skillmesh';
import { describe, expect, test } from 'vitest';
import { tempFolder } from '../support/folders.js';
import { startService } from '../support/http.js';
import { calling, startModel } from '../support/model.js';
import { skill } from '../support/skills.js';
import { openWire } from '../support/wire.js';
import { workflow } from '../support/workflows.js';
import { NEIGHBOURS, obey, order_id, startShop } from './shop.js';

const steady = { read_only: true, breaker: false, execute: obey };
const brittle = { ...steady, breaker: { failures: 2 } };
let [stumbles, outages] = [1, 1];

const shop = await startShop([
  ...NEIGHBOURS,
  skill('marker'),
  skill('work', { ...steady, slo: { p95_ms: 100 } }),
  skill('guarded', { ...steady, fallback: 'marker' }),
  ...['outside', 'inside'].map((name) => skill(name, brittle)),
  skill('shielded', { ...brittle, fallback: 'marker' }),
  skill('off', { ...steady, fallback: 'marker' }),
  skill('lookup', { ...steady, errors: ['NO_SUCH_ORDER'] }),
  skill('patient', {
    ...steady,
    slo: { p95_ms: 100 },
    retry: { max_attempts: 2 },
    async execute(_input, ctx) {
      if (outages-- <= 0) return {};

      await obey({ outage: true }, ctx).catch(() => {});
      throw new SkillError('EXECUTION_ERROR', 'It is busy.', { retry_after_ms: 800 });
    },
  }),
  skill('tolerant', {
    calls: ['work'],
    async execute(_input, ctx) {
      await ctx.invoke('work', { outage: true, own_ms: 5 });
      await delay(5);
      await ctx.invoke('work', {});
      throw new SkillError('OUTPUT_INVALID', 'It has a bug of its own.');
    },
  }),
  skill('refund', { confirm: true }),
  skill('stumble', {
    ...steady,
    retry: { max_attempts: 2 },
    execute: (_input, ctx) => obey({ outage: stumbles-- > 0, usage: { cost_usd: 0.25 } }, ctx),
  }),
  skill('careless', {
    calls: ['get_order'],
    async execute(_input, ctx) {
      throw new Error((await ctx.invoke('get_order', {})).error.code);
    },
  }),
  skill('mine', {
    input_schema: { type: 'object', properties: { user_id: { type: 'string' } } },
    bind: { user_id: '{{user.id}}' },
  }),
  workflow('personal', [{ id: 'only', skill: 'mine' }]),
  workflow('flow', [
    { id: 'first', skill: 'stumble' },
    { id: 'second', skill: 'work', input: { upstream_ms: 2100 } },
  ]),
]);

const WHERE = 'where is the parcel of my order';

async function ask(request: string, ...turns) {
  return shop.client.ask(request, { model: (await startModel(...turns)).options });
}

describe('a model serves a request, and trace names the fault that was planted', () => {
  test('a wrong choice', async () => {
    const asked = await ask(WHERE, calling('get_order', { order_id }), 'It has two items.');
    await shop.client.feedback(asked.decision_id, { skill: 'track_parcel' });

    const { stdout, code } = await shop.cli('trace', asked.trace_id);

    expect(code).toBe(0);
    expect(stdout).toMatch(/0\.\d\d {2}track_parcel\n.*0\.\d\d {2}get_order {2}← called\n/);
    expect(stdout).toMatch(/├─ ✓ get_order@0\.1\.0 .*runner …\w{6}.*◀ here/);
    expect(stdout).toContain(
      "The fault lies in the model's choice.\n  track_parcel was right, and was offered in place 1 of 2. The model chose get_order.",
    );
  });

  test('bad arguments', async () => {
    const bad = calling('get_order', { order_id: '#12' });
    const asked = await ask('show the total of my order', bad, bad);

    const { stdout } = await shop.cli('trace', asked.trace_id);

    expect(stdout).toContain('input   {"order_id":"#12"}');
    expect(stdout).toContain(
      'The fault lies in the arguments.\n  get_order refused its arguments: INPUT_INVALID_FORMAT (order_id is invalid).',
    );
  });

  test('a slow upstream', async () => {
    const { url } = await startService(() => delay(400, { body: { in_stock: 3 } }));
    const description = 'Counts what the warehouse has in stock.';
    const manifest = { name: 'get_stock', description, endpoint: url, slo: { p95_ms: 100 } };
    const dirs = [tempFolder({ 'skill.json': JSON.stringify(manifest) })];
    const runner = await startRunner({ server: shop.server, log: shop.log, dirs });

    const asked = await ask(
      'what does the warehouse have in stock',
      calling('get_stock'),
      'Three.',
    );
    const { verdict } = JSON.parse((await shop.cli('trace', asked.trace_id, '--json')).stdout);
    await runner.close();

    expect(verdict).toMatchObject({ fault: 'upstream', skill: 'get_stock' });
    expect(verdict.reason).toMatch(/against an slo of 100 ms.* waiting for its endpoint/);
  });

  test('a shortlist without the right skill', async () => {
    const asked = await ask(WHERE, calling('track_parcel', { order_id }), 'In Oslo.');

    expect((await shop.trace(asked.trace_id)).findings).toEqual([]);
    expect((await shop.trace(asked.trace_id, 'refund')).verdict.fault).toBe('shortlist');
  });

  test('arguments that are not JSON, which the model then corrects', async () => {
    const turns = [calling('get_order', '{"order_id": '), calling('get_order', { order_id })];
    const { spans, findings } = await shop.trace((await ask(WHERE, ...turns, 'Done.')).trace_id);

    expect(spans[0].children[0].event.input).toBe('{"order_id": ');
    expect(findings).toMatchObject([{ fault: 'arguments', recovered: true }]);
  });

  test('a name that the model invents, and then corrects', async () => {
    const turns = [calling('find_parcel'), calling('track_parcel', { order_id })];
    const { findings } = await shop.trace((await ask(WHERE, ...turns, 'In Oslo.')).trace_id);

    expect(findings).toMatchObject([{ fault: 'choice', skill: 'find_parcel', recovered: true }]);
  });

  test.each([
    ['marker', 'marker'],
    ['find the parcel', 'unreadable_name'],
  ])('a call of %s, which is not on offer and does not run', async (name, skill) => {
    const { data } = await shop.client.find(WHERE);
    const answer = await shop.client.offer(data, { format: 'plain' }).invoke(name, {});
    const { spans, findings } = await shop.trace(data.decision_id);

    expect(answer.error.message).toBe(`No skill named ${name} is on offer.`);
    expect(spans[0].children).toMatchObject([{ event: { skill, attempts: 0 } }]);
    expect(findings).toMatchObject([
      { fault: 'choice', reason: `The model chose ${skill}, which was not offered.` },
    ]);
  });

  test('a call that only leads up to the right one is no wrong choice', async () => {
    const turns = ['get_order', 'track_parcel'].map((name) => calling(name, { order_id }));
    const { trace_id, decision_id } = await ask(WHERE, ...turns, 'In Oslo.');

    await shop.client.feedback(decision_id, { skill: 'track_parcel' });
    expect((await shop.trace(trace_id)).findings).toEqual([]);

    await shop.client.feedback(decision_id, { skill: 'get_order', helpful: false });
    expect((await shop.trace(trace_id)).findings).toMatchObject([
      { fault: 'choice', recovered: true },
    ]);
  });
});

test.each([
  ['work', { own_ms: 400 }, {}, 'skill', 'work'],
  ['work', { upstream_ms: 400 }, {}, 'upstream', 'work'],
  ['work', { upstream_ms: 60_000 }, { timeout_ms: 700 }, 'upstream', 'work'],
  ['work', { outage: true }, {}, 'upstream', 'work'],
  ['work', { fail: 'EXECUTION_ERROR' }, {}, 'skill', 'work'],
  ['guarded', { outage: true }, {}, 'upstream', 'guarded'],
  ['patient', {}, {}, 'upstream', 'patient'],
  ['tolerant', {}, {}, 'skill', 'tolerant'],
  ['careless', {}, {}, 'skill', 'careless'],
  ['personal', {}, {}, 'arguments', 'mine'],
  ['invented', {}, {}, 'choice', 'invented'],
  ['refund', { id: 1 }, {}, 'mesh', 'refund'],
])('%s with %j %j is the fault of: %s', async (name, input, options, fault, skill) => {
  const { call_id } = await shop.invoke(name, input, options);

  expect((await shop.trace(call_id)).verdict).toMatchObject({ fault, skill });
});

test.each([
  ['outside', { outage: true }, 'upstream'],
  ['inside', { fail: 'EXECUTION_ERROR' }, 'skill'],
  ['shielded', { outage: true }, 'upstream'],
])('the breaker of %s, opened by %j, is the fault of: %s', async (name, input, fault) => {
  for (const _call of [1, 2]) await shop.invoke(name, input);
  const { call_id, attempts } = await shop.invoke(name, {});

  expect(attempts).toBe(0);
  expect((await shop.trace(call_id)).findings).toMatchObject([{ fault, skill: name }]);
});

test('a fallback for a disabled skill is no fault of that skill', async () => {
  const wire = await openWire(shop.server);
  await wire.request('skill.admin.state', { skill: 'off', state: 'disabled' });
  await wire.close();
  const { call_id } = await shop.invoke('off', {});

  expect((await shop.trace(call_id)).verdict).toMatchObject({ fault: 'mesh', recovered: true });
});

test("a skill's own code is not taken for a bug", async () => {
  const { call_id } = await shop.invoke('lookup', { fail: 'NO_SUCH_ORDER' });

  expect((await shop.trace(call_id)).verdict.reason).toContain('may be the right answer');
});

test('a crash of which only the code is on record says where to look next', async () => {
  const crashed = await shop.invoke('lookup', { fail: 'UNDECLARED' });

  expect((await shop.cli('trace', crashed.call_id)).stdout).toMatch(
    /runner's log.*\n.*capture: true/,
  );
});

test("a caller's text can neither steer the terminal nor add a line", async () => {
  const hostile = '\u001b[2J\u009b\u202e\r\nThe fault lies';
  const input = { [hostile]: hostile };
  const { call_id } = await shop.invoke('get_order', input, { trace_id: hostile });

  for (const command of [
    ['trace', call_id],
    ['debug', 'get_order'],
  ]) {
    const { stdout } = await shop.cli(...command);

    expect(stdout).toContain('\\u001b[2J');
    expect(stdout.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
    expect(stdout).not.toMatch(/^\s*The fault lies(?! in the arguments)/m);
  }
});

test('a workflow is a tree of its steps, retries and changes of context', async () => {
  const { trace_id } = await shop.invoke('flow', {}, { task_id: 'task-1' });
  const { stdout } = await shop.cli('trace', trace_id);

  const tree = stdout.split('\n\n')[1].split('\n').slice(1);
  const lines = tree.map((line) => line.slice(32).replace(/ {2}\(.*\)/, ''));

  // A change of context and the next step may fall in the same millisecond.
  expect(lines).toContain('├─ task task-1: flow set first');
  expect(lines.filter((line) => !line.includes('set first'))).toEqual([
    '✓ flow@0.1.0',
    '├─ ✓ first: stumble@0.1.0',
    '│  └─ attempt 1 failed with EXECUTION_ERROR',
    '├─ ✓ second: work@0.1.0  ◀ here',
    '└─ task task-1: flow set second',
  ]);
  expect(tree[1]).toMatch(/2 attempts.*\$0\.50/);
  expect(stdout).toContain('The fault lies in an upstream service.');
});

test('a job is followed through its approval, from any of its ids', async () => {
  const { data, trace_id } = await shop.invoke('refund', { id: 2 }, { async: true });
  const [{ approval_id }] = await shop.events.waitFor({ type: 'approval.requested', trace_id });

  const wire = await openWire(shop.server);
  await wire.request('skill.approval.ada', { op: 'approve', approval_id });
  await wire.close();
  await shop.events.waitFor({ type: 'job.done', trace_id });

  const trace = await shop.trace(approval_id);
  const outline = ({ event, children }) => [
    event.error_code ?? event.type,
    ...children.flatMap(outline),
  ];

  expect(await shop.trace(data.job_id)).toEqual(trace);
  expect(trace.findings).toEqual([]);
  expect(trace.spans.map(outline)).toEqual([
    expect.arrayContaining(['CONFIRMATION_REQUIRED', 'approval.approved', 'job.done']),
  ]);
});

test('a find and its call are joined by the decision, or else by the trace', async () => {
  const { decision_id } = (await shop.client.find(WHERE)).data;
  const { call_id } = await shop.invoke('get_order', { order_id }, { decision_id });
  expect((await shop.trace(call_id, 'track_parcel')).verdict.reason).toContain('place 1');

  await shop.client.find(WHERE, { trace_id: 'untied' });
  await shop.invoke('track_parcel', { order_id }, { trace_id: 'untied' });
  expect((await shop.trace('untied', 'track_parcel')).findings).toEqual([]);
});

test('an id that is not on record fails the command', async () => {
  expect(await shop.cli('trace', 'nothing')).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining('No stored event has the id nothing.'),
  });
});

test('a misspelt --expected is refused, and the shortlist is not blamed', async () => {
  const { decision_id } = (await shop.client.find(WHERE)).data;

  expect(await shop.cli('trace', decision_id, '--expected', 'track_parcl')).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining('track_parcel'),
  });
});
