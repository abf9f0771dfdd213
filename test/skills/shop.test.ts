import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from 'vitest';
import { startSampleCarrier } from '../../skills/_shop/samples/sample-carrier.js';
import { startSampleOffice } from '../../skills/_shop/samples/sample-office.js';
import { startSampleWarehouse } from '../../skills/_shop/samples/sample-warehouse.js';
import { runCli } from '../support/cli.js';
import { startMesh, type TestMesh } from '../support/mesh.js';
import { codeOf } from '../support/skills.js';
import { openWire } from '../support/wire.js';

const samples = {
  wms: await startSampleWarehouse(),
  carrier: await startSampleCarrier(),
  office: await startSampleOffice(),
};

const flip = (name: string, switches: object) =>
  fetch(`${samples[name].url}/switches`, { method: 'PUT', body: JSON.stringify(switches) });

let mesh: TestMesh;
beforeAll(async () => {
  for (const [name, { url }] of Object.entries(samples)) {
    vi.stubEnv(`SHOP_${name.toUpperCase()}_URL`, url);
  }
  mesh = await startMesh({ dirs: ['skills/_shop'] });
  await vi.waitUntil(async () => (await mesh.client.describe('process_return')).ok, 20_000);
});

afterEach(() => Promise.all(Object.keys(samples).map((name) => flip(name, {}))));
afterAll(async () => {
  await mesh?.close();
  for (const sample of Object.values(samples)) sample.close();
  vi.unstubAllEnvs();
});

describe('order_status_query', () => {
  const query = (order_id: string) => mesh.invoke('order_status_query', { order_id });

  async function counted(name: string) {
    const text = await (await fetch(`${mesh.runner.metricsUrl}/metrics`)).text();
    return Number(new RegExp(`^\\w*${name}\\S* (\\d+)$`, 'm').exec(text)?.[1] ?? 0);
  }

  test('asks the warehouse and then the carrier', async () => {
    expect(await query('10000001')).toMatchObject({
      data: { tracking_number: 'SP-1001', status: 'in_transit', location: 'Leipzig depot' },
      warnings: [],
    });
    expect((await query('10000002')).error).toMatchObject({
      code: 'NO_TRACKING_NUMBER',
      details: { state: 'picking' },
    });

    const wrong = await Promise.all(['9'.repeat(20), '9'.repeat(21), '9999999'].map(query));
    expect(wrong.map(codeOf)).toEqual([
      'ORDER_NOT_FOUND',
      'INPUT_INVALID_FORMAT',
      'INPUT_INVALID_FORMAT',
    ]);
    expect([await counted('wms_requests'), await counted('carrier_requests')]).toEqual([3, 1]);
  });

  test.each([
    ['wms', 'WMS_UNAVAILABLE'],
    ['carrier', 'TRACKING_SERVICE_ERROR'],
  ])('any fault of the %s is %s, and is not retried', async (upstream, code) => {
    for (const fault of ['error', 'garbage', 'hang_up']) {
      await flip(upstream, { fault });
      expect(await query('10000003')).toMatchObject({
        error: { code, retryable: true },
        attempts: 1,
      });
    }
    expect(await counted(`${upstream}_failures`)).toBe(3);
  });

  test('the snapshot answers while an upstream is down, or the skill is disabled', async () => {
    const data = { location: 'Hamburg warehouse', as_of: '2025-03-03T02:00:00Z' };
    const fromSnapshot = { data, warnings: [{ code: 'FALLBACK_USED' }] };

    for (const upstream of ['carrier', 'wms']) {
      await flip(upstream, { fault: 'error' });
      expect(await query('10000001')).toMatchObject(fromSnapshot);
    }

    const state = (to: string) =>
      runCli(['state', 'order_status_query', to, '--server', mesh.server]);
    await state('disabled');
    expect(await query('10000001')).toMatchObject(fromSnapshot);
    await state('active');
  });

  test('five calls at a time reach a slow warehouse, and it is given up before the deadline', async () => {
    const before = await counted('wms_requests');
    await flip('wms', { delay_ms: 60_000 });

    const answers = Promise.all(Array(6).fill('10000003').map(query));
    await expect.poll(() => counted('wms_requests')).toBe(before + 5);
    await flip('wms', {});

    const codes = (await answers).map(codeOf).sort();
    expect(codes).toEqual([...Array(5).fill('WMS_UNAVAILABLE'), 'ok']);
  });
});

describe('process_return', () => {
  const request = (reason: string, more = {}, session_id = 'ada') =>
    mesh.invoke('process_return', { order_id: '10000003', reason, ...more }, { session_id });

  const refunds = async () =>
    (await (await fetch(`${samples.office.url}/refunds`)).json()).map(
      ({ amount_cents, state }) => `${amount_cents} ${state}`,
    );

  async function approved(reason: string, summary: string) {
    const before = await refunds();
    const { error } = await request(reason);

    expect(error).toMatchObject({ code: 'CONFIRMATION_REQUIRED', details: { summary } });
    expect(await refunds()).toEqual(before);

    const wire = await openWire(mesh.server);
    await wire.request('skill.approval.kim', {
      op: 'approve',
      approval_id: error.details.approval_id,
    });
    await wire.close();
    return request(reason);
  }

  beforeAll(async () => {
    for (const id of ['ada', 'bob']) {
      await mesh.client.context({ op: 'set', zone: 'user', session_id: id, values: { id } });
    }
  });

  test("only the customer's own delivered order can be returned", async () => {
    expect(codeOf(await request('Broken.', {}, 'bob'))).toBe('ORDER_NOT_FOUND');
    expect(codeOf(await request('Broken.', {}, 'nobody'))).toBe('CONTEXT_MISSING');
    expect(codeOf(await request('Broken.', { order_id: '10000001' }))).toBe('NOT_RETURNABLE');
  });

  test('an unclear reason gets one question and then a person, who gets a sensitive one at once', async () => {
    expect((await request('Not good.')).data.outcome).toBe('question');
    expect([
      (await request('Just not good.', { clarified: true })).data,
      (await request('The broken lid burnt me.')).data,
    ]).toEqual(['t-1', 't-2'].map((ticket_id) => ({ outcome: 'handed_over', ticket_id })));
    expect(await refunds()).toEqual([]);
  });

  test('the refund is undone if the label fails', async () => {
    await flip('carrier', { fault: 'error' });
    const { error } = await approved('Too small.', 'Would refund 49.00 EUR for order 10000003.');

    expect(error.details).toMatchObject({ step: 'label', undone: ['refund'] });
    expect(await refunds()).toEqual(['4900 cancelled']);
  });

  test('an approved return is refunded once, with the shipping if the shop is at fault', async () => {
    const { data } = await approved('Broken.', 'Would refund 53.95 EUR for order 10000003.');

    expect(data).toEqual({
      outcome: 'refunded',
      amount_cents: 5395,
      label_url: 'https://carrier.example/labels/1.pdf',
    });
    expect(codeOf(await request('Broken.'))).toBe('NOT_RETURNABLE');
    expect(await refunds()).toEqual(['4900 cancelled', '5395 issued']);
  });
});
