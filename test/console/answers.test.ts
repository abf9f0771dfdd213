import { startRunner } from 'skillmesh';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { codeOf, gate, skill } from '../support/skills.js';
import { order_id, type Shop, startShop } from './shop.js';

let shop: Shop;

const dataOf = async (name: string, body?: object) => (await shop.web.ask(name, body)).data;
const soon = (name: string, body?: object) => expect.poll(() => dataOf(name, body));

// These calls are made before anyone looks, so the console has to read them back.
beforeAll(async () => {
  shop = await startShop();

  await shop.invoke('get_order', { order_id });
  await shop.invoke('get_order', { order_id: 'wrong' });
  await shop.invoke('order_status', {}, { trace_id: 'status' });
});

afterAll(() => shop.close());

test('calls from before and after the first look are each counted once', async () => {
  await soon('summary').toMatchObject({ recent: { calls: 5, failed: 2, refused: 1 }, runners: 2 });
  await shop.invoke('get_order', { order_id });

  async function charted(range: string, skill?: string) {
    const points = await dataOf('series', { range, skill });
    return points.reduce((sum, { calls }) => sum + calls, 0);
  }

  await expect.poll(() => charted('5m')).toBe(6);
  await expect.poll(() => charted('1h')).toBe(6);
  await expect.poll(() => charted('5m', 'get_order')).toBe(4);
});

test('the catalogue leads with what is in trouble, and refused calls are no trouble', async () => {
  await soon('skills', { troubled: true }).toMatchObject({
    skills: [
      { name: 'order_status', condition: 'failing' },
      { name: 'track_parcel', condition: 'failing' },
    ],
    total: 7,
  });

  expect(await dataOf('skills', { text: 'TOTAL items', page: 9 })).toMatchObject({
    skills: [{ name: 'get_order', condition: 'healthy' }],
    page: 0,
  });
});

test('events are filtered, and a cursor gives only what is new', async () => {
  const { events, cursor } = await dataOf('events', { type: 'call.failed' });
  expect(events.map((it) => it.skill)).toContain('track_parcel');
  expect((await dataOf('events', { text: 'input_invalid' })).events).toHaveLength(1);

  const { call_id } = await shop.invoke('markup', {});
  await soon('events', { type: 'call', after: cursor }).toMatchObject({ events: [{ call_id }] });
});

test('a runner shows the calls that it holds, and goes when it leaves', async () => {
  const { execute, open } = gate();
  const skills = [skill('hold', { execute }), skill('other', { owner: 'billing' })];
  const runner = await startRunner({ server: shop.server, log: shop.log, capacity: 4, skills });
  const row = async () => (await dataOf('runners')).find((it) => it.runner_id === runner.id);

  const calls = [shop.invoke('hold', {}), shop.invoke('hold', {})];
  await expect.poll(row).toMatchObject({
    owners: ['billing', 'default'],
    skill_count: 2,
    in_flight: 2,
    capacity: 4,
  });

  open();
  await Promise.all(calls);
  await runner.close();
  await expect.poll(row).toBeUndefined();
});

test("the playground calls with an example's context", async () => {
  const context = { user: { name: 'Ada' } };
  const answer = await dataOf('call', { skill: 'greet', input: {}, context });

  expect(answer).toMatchObject({ ok: true, data: { name: 'Ada' } });
});

test('a whole traceparent opens its trace', async () => {
  const traceparent = '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01';
  const { call_id } = await shop.invoke('markup', {}, { traceparent });

  await soon('trace', { id: traceparent }).toHaveProperty('trace.spans.0.event.call_id', call_id);
});

test('a second rollback from a stale page goes no further back', async () => {
  await shop.admin('promote', { skill: 'quote', version: '1.1.0' });
  const back = { skill: 'quote', version: '1.0.0' };

  expect(await dataOf('rollback', back)).toMatchObject({ version: '1.1.0', serving: '1.0.0' });
  await shop.web.ask('rollback', back);
  expect(await shop.invoke('quote', {})).toMatchObject({ version: '1.0.0' });
});

test.each([
  ['series', { range: '1y' }],
  ['series', { range: '5m', skill: '>' }],
  ['skills', { order: 'constructor' }],
  ['decide', { op: 'list', approval_id: 'a' }],
  ['call', { skill: 'greet', input: [] }],
  ['call', { skill: 'greet', input: {}, context: { name: 'Ada' } }],
])('%s refuses %j', async (name, body) => {
  expect(codeOf(await shop.web.ask(name, body))).toBe('REQUEST_INVALID');
});
