import { randomBytes } from 'node:crypto';
import { nanos } from '@nats-io/transport-node';
import { expect, test } from 'vitest';
import { describe as note } from '../../dist/bus/storage/sizes.js';
import { auditStage, operation } from '../support/audit.js';
import { codeOf, gate, skill } from '../support/skills.js';
import { inAccount, page, text, untilRefused } from '../support/storage.js';
import type { Json } from '../support/wire.js';

const STREAM = 'skillmesh_audit';
const DAY = nanos(24 * 60 * 60 * 1000);

async function smallMesh() {
  const mesh = await auditStage();
  const router = await mesh.router({ metricsPort: 0 });
  const ran: Json[] = [];

  await mesh.runner({
    skills: [skill('echo'), operation('pay', { execute: (input: Json) => ran.push(input) })],
  });
  await mesh.apply({ audit: { max_size: '1MB' } });

  const pay = (agent: string) => mesh.call(agent, 'pay', { memo: text(20_000) });
  return { ...mesh, firstRouter: router, ran, pay };
}

test('one agent cannot fill the store, operators are warned, and a full one drops nothing', async () => {
  const mesh = await smallMesh();
  const events = await mesh.events();

  const warned = await untilRefused(async () =>
    mesh.logged('quota_filling').length > 0 ? { error: 'warned' } : mesh.pay('hog'),
  );
  expect(warned.error).toBe('warned');
  await events.waitFor({ type: 'quota.filling', agent: 'hog' });
  expect((await page(mesh.firstRouter, '/readyz')).text).toBe(
    `degraded\nhog nears its quota of ${STREAM}\n`,
  );

  const hog = await untilRefused(() => mesh.pay('hog'));
  expect(hog.accepted).toBeGreaterThan(3);
  expect(hog.error).toMatchObject({ code: 'QUOTA_EXCEEDED', retryable: true });
  expect(hog.error.message).toMatch(/400 kB for audit records.*audit\.quota/);

  const { error } = await untilRefused((n) => mesh.pay(`other${n % 3}`));
  expect(error).toMatchObject({ code: 'STORE_FULL', retryable: true });
  expect(error.message).toContain('audit.max_size');
  await events.waitFor({ type: 'store.filling', store: STREAM });

  expect(codeOf(await mesh.call('hog', 'echo', {}))).toBe('ok');
  expect(await mesh.records({ kind: 'call' })).toHaveLength(mesh.ran.length);

  // The count is not in the store of usage, which forgets an agent that is idle for a week.
  await mesh.firstRouter.close();
  await mesh.manager.streams.purge('KV_skillmesh_jobs');
  await mesh.router();
  await mesh.apply({ audit: { max_size: '5MB', quota: '400kB' } });
  expect([await mesh.pay('hog'), await mesh.pay('other0')].map(codeOf)).toEqual([
    'QUOTA_EXCEEDED',
    'ok',
  ]);
});

test('an output that finds no room is left out, and its outcome is kept', async () => {
  const mesh = await smallMesh();
  const held = gate();
  await mesh.runner({ skills: [operation('report', { execute: held.execute })] });

  const answer = mesh.call('web', 'report', { memo: text(20_000) });
  await expect.poll(() => held.inputs).toHaveLength(1);
  await mesh.apply({});
  const max_bytes = (await mesh.auditState()).bytes + 5000;
  await mesh.manager.streams.update(STREAM, { max_bytes });
  held.open();

  expect(codeOf(await answer)).toBe('ok');
  await mesh.expectRecords({ kind: 'call' }, [{ outcome: 'ok', output_cut: 20_011 }]);
  expect((await mesh.records({ kind: 'call' }))[0]).not.toHaveProperty('output');
});

test('a store that is full to the brim refuses every change but the one that makes room', async () => {
  const mesh = await smallMesh();
  await mesh.expectRecords({}, [{ outcome: 'ok' }]);
  await mesh.apply({});
  await mesh.expectRecords({ outcome: 'unknown' }, []);
  await mesh.manager.streams.update(STREAM, { max_bytes: (await mesh.auditState()).bytes + 10 });

  const more = { audit: { max_size: '5MB' } };
  const refused = [
    await mesh.ask('skill.admin.state', { skill: 'pay', state: 'disabled' }),
    await mesh.ask('skill.admin.apply', { ...more, agents: { web: { team: 'a' } } }),
    await mesh.pay('web'),
  ];
  expect(refused.map(codeOf)).toEqual(Array(3).fill('STORE_FULL'));

  expect(codeOf(await mesh.ask('skill.admin.apply.ada', more))).toBe('ok');
  expect(codeOf(await mesh.pay('web'))).toBe('ok');
  await mesh.expectRecords({ operator: 'ada' }, [
    { input: { 'audit.max_size': { after: '5MB' } }, outcome: 'ok' },
  ]);
});

test('no smaller size or shorter time destroys records, unless the operator says so', async () => {
  const mesh = await smallMesh();
  const config = () => mesh.configOf(STREAM);
  expect(await config()).toMatchObject({ max_age: 365 * DAY, discard: 'new' });
  expect((await config()).persist_mode).not.toBe('async');

  await mesh.apply({ audit: { keep: '2555d' } });
  for (let n = 0; n < 60; n++) await mesh.pay('web');
  await mesh.apply({ audit: { max_size: '1MB' } });
  expect((await config()).max_age).toBe(2555 * DAY);
  expect(await mesh.records({ kind: 'call' })).toHaveLength(60);

  const { first_ts } = await mesh.auditState();
  await expect.poll(() => Date.now() - Date.parse(first_ts)).toBeGreaterThan(1000);

  for (const audit of [{ keep: '1s' }, { keep: '1s', shortened_from: '365d' }]) {
    const { error } = await mesh.ask('skill.admin.apply', { audit });
    expect(error.message).toMatch(/would delete.*"shortened_from: 2555d"/);
  }
  expect((await mesh.auditState()).first_seq).toBe(1);

  await mesh.apply({ audit: { keep: '1s', shortened_from: '2555d' } });
  await mesh.expectRecords({ kind: 'call' }, []);
});

test.for(['jetstream { max_file_store: 100MB }', inAccount('{ max_file: 100MB }')])(
  'a mesh whose other stores have reserved all the room gets the new ones at full size (%#)',
  async (config) => {
    const mesh = await auditStage({ config });
    const first = await mesh.router();
    await mesh.apply({});
    await mesh.setZone('web', 'ada', 100_000);
    await first.close();

    const sizeOf = async (name: string) => (await mesh.configOf(name)).max_bytes;
    const full = await sizeOf(STREAM);
    const { max_age, description } = await mesh.configOf('KV_skillmesh_keys');
    const total = Number(/total=(\d+)/.exec(description ?? '')?.[1]);

    await mesh.manager.streams.delete(STREAM);

    // A 2.9 server does not give out the very last of its room.
    let max_bytes = 100 * 2 ** 20 - 1000;
    for await (const { config } of mesh.manager.streams.list())
      if (config.name !== 'KV_skillmesh_keys') max_bytes -= config.max_bytes;
    await mesh.manager.streams.update('KV_skillmesh_keys', {
      max_bytes,
      description: note({ total, max_bytes, max_age }),
    });

    await mesh.router({ secretKey: randomBytes(32).toString('hex') });
    await mesh.runner({ skills: [operation('pay')] });
    await mesh.ask('skill.admin.credential', { op: 'list' });

    expect(await sizeOf(STREAM)).toBe(full);
    expect(await sizeOf('KV_skillmesh_credentials')).toBe(Math.floor(total / 100));
    expect(codeOf(await mesh.call('web', 'pay', {}))).toBe('ok');
    expect((await mesh.context('web', 'get', 'user', 'ada')).data.text).toHaveLength(100_000);
    expect(mesh.logged('store_not_resized')).toEqual([]);
  },
);
