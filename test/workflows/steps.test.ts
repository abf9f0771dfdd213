import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { collectEvents } from '../support/events.js';
import { startMesh, type TestMesh } from '../support/mesh.js';
import { codeOf, gate, skill } from '../support/skills.js';
import { act, ledger, step, workflow } from '../support/workflows.js';

const { entries, noting } = ledger();
const [meeting, items, rivals] = [gate(), gate(), gate()];
const echo = (id, input, more = {}) => step(id, input, { skill: 'echo', ...more });

const skills = [
  // Before the skills that they call, since the order must not matter.
  workflow('outer', [step('inner', { refuse: '{{input.refuse}}' })]),
  workflow('inner', [echo('deep', { n: 1 }), step('act', { refuse: '{{input.refuse}}' })]),

  skill('echo', { read_only: true }),
  skill('meet', { read_only: true, execute: meeting.execute }),
  skill('work', { read_only: true, execute: items.execute }),
  skill('rival', { read_only: true, execute: rivals.execute }),
  noting('act'),
  noting('unact'),

  workflow(
    'templates',
    [
      echo('first', { n: '{{input.n}}', text: '{{input.text}}', absent: '{{input.absent}}' }),
      { id: 'twice', value: '{{task.first.n * 2}}' },
      echo('last', { line: '{{user.name}}: {{task.first.text}} {{[task.twice]}}' }),
    ],
    {
      output: { first: '{{task.first}}', line: '{{task.last.line}}', size: '{{size(input.text)}}' },
    },
  ),
  workflow('choice', [
    { when: 'input.n > 1', id: 'big', value: 'big', else: [{ id: 'small', value: 'small' }] },
    { when: 'input.n > 100', fail: { code: 'TOO_BIG', message: '{{input.n}} is too big.' } },
  ]),
  workflow('side_by_side', [
    { parallel: [step('a', { n: 1 }, { skill: 'meet' }), step('b', { n: 2 }, { skill: 'meet' })] },
  ]),
  workflow('each', [
    {
      id: 'rows',
      for_each: '{{input.rows}}',
      concurrency: 3,
      steps: [
        step('work', { row: '{{index}}' }),
        { id: 'cells', for_each: '{{item}}', value: '{{task.work.row}}:{{item}}' },
      ],
    },
  ]),
  workflow('mended', [
    act('a'),
    {
      id: 'part',
      steps: [act('b'), act('c', { refuse: true })],
      on_error: {
        codes: ['REFUSED'],
        steps: [{ id: 'why', value: '{{error.step}} {{error.code}}' }],
      },
    },
  ]),
  workflow('nesting', [
    echo('first', { n: 0 }),
    step('all', { n: '{{item}}' }, { skill: 'nested', for_each: [1, 2] }),
  ]),
  workflow('nested', [echo('first', { n: '{{input.n}}' })]),
  workflow('in_task', [step('rival', { n: '{{input.n}}' }), echo('second', '{{task.rival}}')]),
];

let mesh: TestMesh;
beforeAll(async () => {
  mesh = await startMesh({ skills });
});
afterAll(() => mesh.close());
beforeEach(() => void entries.splice(0));

test('a lone placeholder keeps its type, and what it gives is never expanded again', async () => {
  const values = { name: '{{input.n}}', secret: 's' };
  await mesh.client.context({ op: 'set', zone: 'user', session_id: 'ada', values });

  const text = '{{user.secret}}';
  expect((await mesh.invoke('templates', { n: 2, text }, { session_id: 'ada' })).data).toEqual({
    first: { n: 2, text },
    line: '{{input.n}}: {{user.secret}} [4]',
    size: 15,
  });

  expect((await mesh.invoke('templates', { n: 2, text })).error).toMatchObject({
    code: 'WORKFLOW_FAILED',
    message: 'Step last: {{user.name}} has no value.',
  });
});

test('a condition chooses a branch, and one that cannot be decided fails its step', async () => {
  const choose = (n) => mesh.invoke('choice', { n });

  expect([(await choose(1)).data, (await choose(2)).data]).toEqual(['small', 'big']);
  expect((await choose(101)).error).toMatchObject({
    code: 'TOO_BIG',
    message: '101 is too big.',
  });
  expect((await choose(undefined)).error).toMatchObject({
    code: 'WORKFLOW_FAILED',
    details: { step: 'big' },
  });
});

test('parallel steps run at once, and items as many at a time as is set', async () => {
  const both = mesh.invoke('side_by_side', {});
  await expect.poll(() => meeting.inputs).toHaveLength(2);
  meeting.open();
  expect((await both).data).toEqual([{ n: 1 }, { n: 2 }]);

  const rows = mesh.invoke('each', { rows: [['a', 'b'], [], ['c'], ['d'], ['e']] });
  await expect.poll(() => items.inputs).toHaveLength(3);
  await mesh.invoke('echo', {});
  expect(items.inputs).toHaveLength(3);

  items.open();
  expect((await rows).data).toEqual([['0:a', '0:b'], [], ['2:c'], ['3:d'], ['4:e']]);
  expect(codeOf(await mesh.invoke('each', { rows: Array(10_001).fill([]) }))).toBe(
    'PAYLOAD_TOO_LARGE',
  );
});

test('workflows nest under one trace, take their flags from their steps, and name the step that failed', async () => {
  const { error, trace_id } = await mesh.invoke('outer', { refuse: true });
  expect(error).toMatchObject({
    code: 'REFUSED',
    message: 'Step inner: Step act: No.',
    details: { step: 'inner/act' },
  });

  const events = await collectEvents(mesh.server);
  const calls = await events.waitFor({ trace_id }, 4);
  const above = (call) => calls.find((it) => it.call_id === call.parent_call_id)?.skill;
  expect(calls.map((it) => `${above(it)} ${it.step} ${it.skill}`).sort()).toEqual([
    'inner act act',
    'inner deep echo',
    'outer inner inner',
    'undefined undefined outer',
  ]);
  await events.close();

  expect((await mesh.client.describe('outer')).data).toMatchObject({
    category: 'composite',
    read_only: false,
  });
  expect((await mesh.client.describe('each')).data).toMatchObject({
    read_only: true,
    idempotent: true,
  });
});

test('on_error takes the place of its own step, whose effects alone are undone', async () => {
  expect((await mesh.invoke('mended', {})).data).toBe('c REFUSED');
  expect(entries).toEqual(['act a', 'act b', 'act c', 'unact b']);
});

test('of two runs in one task, each has its own results and the task has those of one', async () => {
  const runs = [1, 2].map((n) => mesh.invoke('in_task', { n }, { task_id: 'shared' }));
  await expect.poll(() => rivals.inputs).toHaveLength(2);
  rivals.open();

  const answers = await Promise.all(runs);
  expect(answers.map((it) => it.data)).toEqual([{ n: 1 }, { n: 2 }]);
  expect(answers.flatMap((it) => it.warnings.map(({ code }) => code))).toEqual([
    'CONTEXT_CONFLICT',
  ]);

  const { data: first } = answers.find((it) => it.warnings.length === 0);
  const zone = await mesh.client.context({ op: 'get', zone: 'task', task_id: 'shared' });
  expect(zone.data).toEqual({ rival: first, second: first });
});

test('a nested workflow keeps its ids to itself', async () => {
  const { warnings } = await mesh.invoke('nesting', {}, { task_id: 'nest' });
  const zone = await mesh.client.context({ op: 'get', zone: 'task', task_id: 'nest' });

  expect([warnings, zone.data]).toEqual([[], { first: { n: 0 }, all: [{ n: 1 }, { n: 2 }] }]);
});

test('a dry run gives the plan, and calls nothing', async () => {
  const { data } = await mesh.invoke('mended', {}, { dry_run: true });

  expect(entries).toEqual([]);
  expect(data.plan).toEqual([
    'a = act {"tag":"a"}',
    '  to undo: unact {"tag":"{{task.a.tag}}"}',
    'in order:',
    '  b = act {"tag":"b"}',
    '    to undo: unact {"tag":"{{task.b.tag}}"}',
    '  c = act {"tag":"c","refuse":true}',
    '    to undo: unact {"tag":"{{task.c.tag}}"}',
    '  on REFUSED:',
    '    why = "{{error.step}} {{error.code}}"',
  ]);
  expect((await mesh.invoke('choice', { n: 1 }, { dry_run: true })).data.summary).toBe(
    'small = "small"',
  );
});
