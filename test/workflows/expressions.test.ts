import { afterAll, beforeAll, expect, test } from 'vitest';
import { startMesh, type TestMesh } from '../support/mesh.js';
import { codeOf, skill } from '../support/skills.js';
import { workflow } from '../support/workflows.js';

const LOOPS = 'input.l.all(a, input.l.all(b, input.l.all(c, a + b + c >= 0)))';
const PATTERN = (text: string) => `${text}.matches('^(a+)+$')`;

const numbers = (length: number) => Array.from({ length }, (_, n) => n);
const NEAR_MISS = `${'a'.repeat(60)}!`;

const skills = [
  skill('echo', { read_only: true }),
  skill('pay', { confirm: `!${PATTERN('input.text')}` }),
  skill('pay_lines', { confirm: 'input.lines.exists(item, item.price > 100)' }),
  skill('greet', {
    input_schema: { properties: { ok: { type: 'boolean' } } },
    bind: { ok: `{{${PATTERN('user.name')}}}` },
  }),
  workflow('loops', [{ id: 'sum', when: LOOPS, value: 'fine' }]),
  workflow('pattern', [{ id: 'found', value: `{{${PATTERN('input.text')}}}` }]),
  workflow('many', [{ id: 'each', for_each: '{{input.rows}}', value: `{{${LOOPS}}}` }], {
    timeout_ms: 2500,
  }),
  workflow('braces', [
    { id: 'all', value: ["{{ {'a': {'b': input.n}} }}", "{{'{{'}}n{{'}}'}}", '{"n":{{input.n}}}'] },
  ]),
  workflow('duration', [{ id: 'wait', value: "{{[duration('1h')]}}" }]),
  workflow('numbers', [
    { id: 'even', for_each: [7, 8, 9], value: '{{index % 2 == 0}}' },
    { id: 'share', value: ['{{task.even}}', '{{input.l.map(item, item / input.n)}}'] },
  ]),
];

let mesh: TestMesh;
beforeAll(async () => {
  mesh = await startMesh({ skills });
});
afterAll(() => mesh.close());

test('a loop or a pattern that would run for years fails its step, and no other run', async () => {
  const input = { l: numbers(10_000), text: NEAR_MISS };

  for (const name of ['loops', 'pattern']) {
    expect((await mesh.invoke(name, input)).error).toMatchObject({
      code: 'WORKFLOW_FAILED',
      message: expect.stringContaining('takes more than 200 ms'),
    });
  }
  expect(codeOf(await mesh.invoke('loops', input, { dry_run: true }))).toBe('PAYLOAD_TOO_LARGE');
  expect((await mesh.invoke('loops', { l: [1, 2] })).data).toBe('fine');
  expect((await mesh.invoke('pattern', { text: 'aa' })).data).toBe(true);
});

test('a run of many costly items gives way to other calls, and ends at its deadline', async () => {
  const order: string[] = [];
  const note = (answer) => order.push(codeOf(answer));

  await Promise.all([
    mesh.invoke('many', { rows: numbers(10_000), l: numbers(20) }).then(note),
    mesh.invoke('echo', {}).then(note),
  ]);
  expect(order).toEqual(['ok', 'EXECUTION_TIMEOUT']);
});

test('a confirm that takes too long asks a person, and such a bind is refused', async () => {
  const values = { name: NEAR_MISS };
  await mesh.client.context({ op: 'set', zone: 'user', session_id: 's', values });

  expect(codeOf(await mesh.invoke('pay', { text: 'aa' }))).toBe('ok');
  expect(codeOf(await mesh.invoke('pay', { text: NEAR_MISS }))).toBe('CONFIRMATION_REQUIRED');
  expect(codeOf(await mesh.invoke('greet', {}, { session_id: 's' }))).toBe('PAYLOAD_TOO_LARGE');
});

test('a loop may call its items "item", any number has a remainder, and none is infinite', async () => {
  const pay = async (price) => codeOf(await mesh.invoke('pay_lines', { lines: [{ price }] }));
  expect([await pay(5), await pay(500)]).toEqual(['ok', 'CONFIRMATION_REQUIRED']);

  expect((await mesh.invoke('numbers', { l: [1], n: 2 })).data).toEqual([
    [true, false, true],
    [0.5],
  ]);
  expect((await mesh.invoke('numbers', { l: [1], n: 0 })).error.message).toContain('Infinity');
});

test('a placeholder may hold braces, and must give JSON', async () => {
  expect((await mesh.invoke('braces', { n: 1 })).data).toEqual([
    { a: { b: 1 } },
    '{{n}}',
    '{"n":1}',
  ]);
  expect((await mesh.invoke('duration', {})).error.message).toContain('JSON has no type');
});
