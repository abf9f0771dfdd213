import { expect, test } from 'vitest';
import { Feed } from '../../dist/ops/console/activity/feed.js';
import { Recent } from '../../dist/ops/console/activity/recent.js';
import { Series } from '../../dist/ops/console/activity/series.js';

const NOON = Date.UTC(2025, 0, 1, 12);
const MINUTE = 60_000;

const call = (fields = {}) => ({
  type: 'call.completed',
  skill: 'echo',
  attempts: 1,
  duration_ms: 5,
  ...fields,
});

test('a steady rate does not dip at its end while the latest events are on their way', () => {
  const series = new Series();
  for (let ms = 10; ms <= 12_500; ms += 10) series.add(call(), NOON + ms);

  const { calls, seconds } = series.points('5m', NOON + 13_500).at(-1);
  expect(calls / seconds).toBeCloseTo(100, 0);
});

test('a call counts as recent in its own minute and the four after', () => {
  const recent = new Recent();
  recent.add(call(), NOON + 30_000, NOON + 30_000);

  const callsAt = (minutes: number) => recent.figures(NOON + minutes * MINUTE).total.calls;
  expect([0.9, 4.9, 5].map(callsAt)).toEqual([1, 1, 0]);
});

test('the feed forgets old successes, keeps a failure among them, and holds no values', () => {
  const feed = new Feed(new Date(NOON));

  feed.add(call({ trace_id: 'old' }));
  feed.add(call({ trace_id: 'old', type: 'call.failed', input: { card: '4111' } }));
  for (let count = 0; count < 11_000; count++) feed.add(call());

  const { events } = feed.page({ text: 'old' });
  expect(events.map(({ type }) => type)).toEqual(['call.failed']);
  expect(JSON.stringify(events)).not.toContain('4111');
});

test('a flood of retries does not push out the loss of a runner', () => {
  const feed = new Feed(new Date(NOON));

  feed.add({ type: 'runner.lost' });
  for (let count = 0; count < 11_001; count++) feed.add({ type: 'call.retried' });

  expect(feed.page({ type: 'runner' }).events).toHaveLength(1);
});

test('events that are read back stand after the new ones', () => {
  const [feed, earlier] = [NOON, NOON - MINUTE].map((time) => new Feed(new Date(time)));

  feed.add(call({ id: 'new' }));
  earlier.add(call({ id: 'old', type: 'call.failed' }));
  feed.prepend(earlier);

  expect(feed.page({}).events.map(({ id }) => id)).toEqual(['new', 'old']);
});
