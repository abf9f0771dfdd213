import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { runCli } from '../support/cli.js';
import { skillFiles, tempFolder } from '../support/folders.js';
import { startMesh, type TestMesh } from '../support/mesh.js';
import { skill } from '../support/skills.js';
import { openWire } from '../support/wire.js';
import { step } from '../support/workflows.js';

const object = (properties, required = Object.keys(properties)) => ({
  type: 'object',
  properties,
  required,
});
const [text, number] = [{ type: 'string' }, { type: 'number' }];

const order = {
  read_only: true,
  input_schema: object({ order_id: text }),
  output_schema: object({ total: number, lines: { type: 'array', items: object({ sku: text }) } }),
};
const refund = {
  input_schema: object({
    amount: number,
    user: text,
    way: { enum: ['card', 'cash'], default: 'card' },
  }),
  bind: { user: '{{user.id}}' },
};

const SOURCE = `name: total_order
description: Adds up an order.
input_schema: { properties: { id: { type: string } } }
workflow:
  - { id: order, skill: order, input: { order_id: '{{input.id}}' } }
  - { id: line, value: '{{user.name}} owes {{task.order.total}}' }
`;
const SLOW = `name: pay_slowly
description: Pays, or says that it has not.
workflow:
  - { id: paid, skill: hang, timeout_ms: 500, on_error: { steps: [{ id: no, value: not paid }] } }
`;
const dir = tempFolder({
  'slow/skill.yaml': SLOW,
  'total/skill.yaml': SOURCE,
  ...skillFiles('order', 'export default () => ({ total: 5, lines: [] })', order),
});

let mesh: TestMesh;
let wire: Awaited<ReturnType<typeof openWire>>;

beforeAll(async () => {
  mesh = await startMesh({
    dirs: [dir],
    skills: [
      skill('refund', refund),
      skill('pack', {
        input_schema: object({ items: { type: 'array', items: object({ code: text }) } }),
      }),
      skill('note', { context: { writes: ['log'] }, errors: ['REFUSED'] }),
      skill('pay', { confirm: true }),
      skill('hang', { execute: (_, { signal }) => once(signal, 'abort') }),
    ],
  });
  wire = await openWire(mesh.server);
});
afterAll(async () => {
  await wire.close();
  await mesh.close();
});

let count = 0;

async function verdicts(...skills) {
  const { data } = await wire.request('skill.announce.default', {
    protocol: 1,
    runner_id: 'r',
    skills,
  });
  return [...data.accepted.map(() => 'accepted'), ...data.rejected.map((it) => it.error.message)];
}

const flow = (steps, fields = {}) => ({
  name: `flow${++count}`,
  description: 'A workflow.',
  input_schema: object({ id: text }),
  workflow: { steps },
  ...fields,
});
const first = step('order', { order_id: '{{input.id}}' });
const paying = (input, more = {}) => [first, step('refund', input, more)];
const note = (id) => step(id, {}, { skill: 'note' });
const branchFor = (...codes) => ({ codes, steps: [{ id: 'b', value: 1 }] });
const catching = (...codes) => ({ ...note('a'), on_error: branchFor(...codes) });

test.each([
  [paying({ amount: '{{task.order.total}}' }), 'accepted'],
  [
    paying({ amount: '{{task.order.totl}}' }),
    'step refund: task.order.totl: task.order has no totl (did you mean "total"?)',
  ],
  [paying({ amount: '{{task.ordr.total}}' }), 'no earlier step has the id ordr'],
  [paying({ amount: '{{input.amount}}' }), 'input has no amount (it has id)'],
  [paying({ amount: '{{item}}' }), 'there is no item here'],
  [paying({ amont: 1 }), 'input.amont: no such field (did you mean "amount"?)'],
  [paying({}), "refund's input.amount: missing"],
  [paying({ amount: 1, user: 'bob' }), 'input.user: no such field'],
  [paying({ amount: '{{input.id}}' }), 'input.amount: expected number, got string'],
  [paying({ amount: '{{task.order.total}} EUR' }), 'expected number, got string'],
  [paying({ amount: 1, way: 'cheque' }), 'input.way: expected one of'],
  [paying({ amount: 1 }, { when: 'task.order.sum > 1' }), 'task.order has no sum'],
  [paying({ amount: 1 }, { undo: { skill: 'refund', input: {} } }), 'step refund, undo:'],
  [
    paying({ amount: '{{item.price}}' }, { for_each: '{{task.order.lines}}' }),
    'item has no price (it has sku)',
  ],
  [paying({ amount: 1 }, { for_each: '{{task.order.total}}' }), 'for_each: expected a list'],
  [[first, { id: 'a', value: '{{task.order.lines.map(item, item.sku)}}' }], 'accepted'],
  [
    [first, { id: 'a', value: '{{task.order.lines.filter(l, true).map(l, l.skus)}}' }],
    'has no skus (did you mean "sku"?)',
  ],
  [[first, { id: 'a', value: '{{task.order.map(key, key)}}' }], 'accepted'],
  [[first, { id: 'a', value: '{{cel.bind(o, task.order, o.sum)}}' }], 'task.order has no sum'],
  [[catching('REFUSED', 'CIRCUIT_OPEN')], 'accepted'],
  [
    [catching('REFUSD')],
    'step a, on_error: no skill there declares REFUSD (did you mean "REFUSED"?)',
  ],
  [[{ fail: { code: 'NO', message: '' }, on_error: branchFor('NO') }], 'accepted'],
  [[{ id: 'a', value: '{{steps.order}}' }], "task.<id> a step's result"],
  [[note('log')], "step log and note both write the task's key log"],
  [[{ ...note('a'), undo: { skill: 'pay' } }], 'step a may need approval to be undone'],
  [[first, step('pack', { items: '{{task.order.lines}}' })], 'input.items[].code: missing'],
  [[{ parallel: paying({ amount: '{{task.order.total}}' }) }], 'no earlier step has the id order'],
  [[{ parallel: [first, first] }], 'two steps have the id order'],
  [[{ ...first, when: 'true', else: [first] }], 'accepted'],
  [[{ parallel: [note('a'), note('b')] }], "parallel steps both write the task's key log"],
  [[note('a'), note('b')], 'accepted'],
  [[note('a'), step('pay')], 'step pay may need approval when note has had its effect'],
  [[{ parallel: [step('pay'), note('a')] }], 'step pay may need approval'],
  [[first, step('pay'), note('a')], 'accepted'],
  [[{ steps: [{ id: 'a', skil: 'note' }] }], 'workflow.steps[0].steps[0]: skil: no such field'],
  [[{ ...first, value: 1 }], 'expected exactly one of'],
  [[{ skill: 'note' }], 'with skill, it needs id'],
  [[{ id: 'a', value: '{{input.id' }], 'a "{{" has no "}}"'],
  [[{ id: 'a', value: '{{process.exit()}}' }], 'Unknown variable: process'],
  [[{ ...first, when: '{{input.id}}' }], 'without braces'],
])('at registration, %j: %s', async (steps, verdict) => {
  expect(await verdicts(flow(steps))).toEqual([expect.stringContaining(verdict)]);
});

test('a cycle, a false promise and an output that cannot fit are refused too', async () => {
  const cycle = await verdicts(
    flow([step('hen')], { name: 'egg' }),
    flow([step('egg')], { name: 'hen' }),
  );
  expect(cycle).toContain('workflow: it forms a cycle, egg → hen → egg');

  expect(await verdicts(flow([note('a')], { read_only: true }))).toEqual([
    'workflow: it says that it is read_only, and note is not; it says that it is idempotent, and note is not',
  ]);
  expect(await verdicts(flow([first], { output_schema: object({ sum: number }) }))).toEqual([
    'workflow: output.sum: missing',
  ]);
});

test('lint finds the same with no mesh, and a placeholder without quotes', async () => {
  const lint = async (source) =>
    runCli(['lint', join(dir, 'order'), tempFolder({ 'skill.yaml': source })]);
  const [wrong, bare] = await Promise.all([
    lint(SOURCE.replace('order.total', 'order.sum')),
    lint(SOURCE.replace("'{{input.id}}'", '{{input.id}}')),
  ]);

  expect([wrong.code, wrong.stdout]).toEqual([1, expect.stringContaining('task.order has no sum')]);
  expect(bare.stdout).toContain('a placeholder needs quotes around it: "{{input.id}}"');
});

test('a recorded run replays with no mesh, and names what an edit has changed', async () => {
  const total = join(dir, 'total');
  const values = { name: 'Ada', card: '4111' };
  await mesh.client.context({ op: 'set', zone: 'user', session_id: 's', values });

  const flags = ['--session-id', 's', '--agent', 'tester', '--server', mesh.server];
  expect((await runCli(['record', total, '{"id": "7"}', ...flags])).stdout).toContain(
    '1 call, ending in success',
  );
  expect(JSON.parse(readFileSync(join(total, 'recordings/run.json'), 'utf8'))).toEqual({
    format: 1,
    input: { id: '7' },
    context: { user: { name: 'Ada' }, task: {} },
    steps: { order: { skill: 'order', input: { order_id: '7' }, output: { total: 5, lines: [] } } },
    output: 'Ada owes 5',
  });
  expect((await runCli(['test', total])).stdout).toMatch(/passed +recordings\/run.json/);

  writeFileSync(
    join(total, 'skill.yaml'),
    SOURCE.replace("'{{input.id}}'", "'#{{input.id}}'").replace('owes', 'pays'),
  );
  const edited = await runCli(['test', total]);
  expect([edited.code, edited.stdout]).toEqual([
    1,
    expect.stringContaining(
      'step order, input.order_id: was "7", is now "#7"; output: was "Ada owes 5", is now "Ada pays 5"',
    ),
  ]);
});

test('a replay knows that the outcome of a step that timed out is unknown', async () => {
  const slow = join(dir, 'slow');
  const recorded = await runCli(['record', slow, '--server', mesh.server]);

  expect(recorded.stdout).toContain('ending in EXECUTION_TIMEOUT');
  expect((await runCli(['test', slow])).stdout).toMatch(/passed +recordings\/run.json/);
});
