import { expect, test } from 'vitest';
import { compare } from '../../dist/router/rollouts/comparison.js';
import { rollbacks, type Scene, usualMs } from './simulation.js';

const RUNS = 20;
const TENTH = { percent: 10, calls: 4000 };

test.each<[string, Partial<Scene>]>([
  ['both fail one call in twenty', { fails: () => 0.05, ms: (_, random) => usualMs(random) }],
  ['an outage hits both', { fails: ({ n }) => (n > 1000 && n < 2000 ? 0.9 : 0) }],
  ['a few sessions always fail', { sessions: 100, fails: ({ session }) => Number(session < 1) }],
  ['a few sessions are slow', { sessions: 50, ms: ({ session }) => (session < 3 ? 900 : 10) }],
  ['it starts cold', { ms: ({ n, isCanary }) => (isCanary && n < 400 ? 900 : 10) }],
  ['it takes 3 ms in place of 1', { ms: ({ isCanary }) => (isCanary ? 3 : 1) }],
])('a canary is kept when %s', (_, scene) => {
  expect(rollbacks(RUNS, { ...TENTH, ...scene })).toEqual([]);
});

const worse = ({ isCanary }) => (isCanary ? 0.2 : 0.01);

test.each<[string, string, Partial<Scene>]>([
  ['it fails one call in five', 'failures', { fails: worse }],
  ['it does so at 1%', 'failures', { fails: worse, percent: 1, calls: 20_000 }],
  ['it does so at 50%', 'failures', { fails: worse, percent: 50 }],
  [
    'it does so in few sessions',
    'failures',
    { fails: (it) => 0.2 * +it.isCanary, percent: 50, sessions: 16 },
  ],
  [
    'it does so only late',
    'failures',
    { fails: (it) => (it.n > 15_000 ? worse(it) : 0.01), calls: 20_000 },
  ],
  [
    'it takes three times as long',
    'slow',
    { ms: (it, random) => usualMs(random) * (it.isCanary ? 3 : 1) },
  ],
])('a canary is rolled back when %s', (_, cause, scene) => {
  const ended = rollbacks(RUNS, { ...TENTH, ...scene });

  expect(ended.map((it) => it.cause)).toEqual(Array(RUNS).fill(cause));
  expect(Math.max(...ended.map((it) => it.failures))).toBeLessThan(100);
});

test.each([
  [{ a: 1, b: 2 }, { b: 2, a: 1 }, [], []],
  [{ a: 1 }, { a: '1', b: null }, [], ['a', 'b']],
  [{ a: [1] }, { a: [1, 2] }, [], ['a']],
  ['x', 'y', [], ['$']],
  [[{ id: 1 }], [{ id: 2 }], [], ['[].id']],
  [[{ id: 1 }], [{ id: 2 }], ['[].id'], []],
  [{ a: { b: 1 }, ab: 1 }, { a: { b: 2 }, ab: 2 }, ['a'], ['ab']],
  [{ a: [{ b: 1, c: 1 }] }, { a: [{ b: 2, c: 2 }] }, ['$.a[*].b'], ['a[].c']],
  [{ x: { at: 1, n: 1 } }, { x: { at: 2, n: 2 } }, ['*.at'], ['x.n']],
])('%j and %j, ignoring %j, differ in %j', (a, b, ignore, fields) => {
  const outcomes = [a, b].map((data) => ({ ok: true, data }));
  expect(compare(outcomes, 'trace', { ignore }).differences.map((it) => it.field)).toEqual(fields);
});
