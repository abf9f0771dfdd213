import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { jetstreamManager } from '@nats-io/jetstream';
import { lt } from 'semver';
import { type Client, connect, startRouter } from 'skillmesh';
import { expect, test } from 'vitest';
import { startLocalServer } from '../../dist/local-server/index.js';
import { load } from '../promises/stores/dump.js';
import { KEPT } from '../promises/stores/shop.js';
import { tempFolder } from '../support/folders.js';
import { captureLog } from '../support/mesh.js';
import { inAccount, storageStage, text } from '../support/storage.js';
import { type Json, openWire } from '../support/wire.js';

const dumped = readFileSync(join(KEPT, '0.1.0/stores.jsonl'), 'utf8').trim().split('\n');
const lines: Json[] = dumped.map((line) => JSON.parse(line));

/** The stores that had streams of their own in 0.1.0, and share one in a new mesh. */
const GUESTS = /slots|rollouts|steps|recent_skills/;

test('the streams of 0.1.0 get limits and lose nothing, and a limit set by hand stays', async () => {
  // Its events have reserved most of this.
  const mesh = await storageStage({ config: 'jetstream { max_file_store: 1100MB }' });

  await load(mesh.connection, lines);
  await mesh.manager.streams.update('KV_skillmesh_lessons', { max_bytes: 5e6 });
  await mesh.manager.streams.update('skillmesh_events', { max_age: 0 });

  const before = await mesh.manager.streams.list().next();
  await mesh.router();
  const isOlderServer = lt(mesh.connection.info?.version ?? '', '2.15.0');

  for (const { config, state } of before) {
    const after = await mesh.manager.streams.info(config.name);
    const hasLimit = !(isOlderServer && GUESTS.test(config.name));
    expect(after.config.max_bytes > 0, config.name).toBe(hasLimit);
    expect(after.config.max_age, config.name).toBe(config.max_age);

    // Its job is too old by now, and ends at once.
    if (config.name === 'skillmesh_queue') continue;
    expect(after.state.messages, config.name).toBeGreaterThanOrEqual(state.messages);
  }
  expect((await mesh.configOf('KV_skillmesh_lessons')).max_bytes).toBe(5e6);
  expect(mesh.logged('store_not_resized')).toEqual([]);
});

test('a router starts where 0.1.0 used up max_streams and then waited', async () => {
  const mesh = await storageStage({ config: inAccount('{ max_streams: 20 }') });
  const made = lines.filter(({ stream }) => stream && !/vectors|lessons/.test(stream.name));
  await load(mesh.connection, made);
  expect(made).toHaveLength(20);

  await mesh.router({ secretKey: randomBytes(32).toString('hex') });
  // The store of credentials is made when it is first used.
  await mesh.ask('skill.admin.credential', { op: 'list' });
  expect(await mesh.manager.streams.names().next()).toHaveLength(20);
});

test('a server that restarts with less room than the stores reserved loses nothing', async () => {
  const dataDir = tempFolder();
  const ids = Array.from({ length: 12 }, (_, n) => `s${n}`);

  async function withMesh(size: string, use: (client: Client) => Promise<void>) {
    const config = `jetstream { max_file_store: ${size} }`;
    const nats = await startLocalServer({ port: 0, dataDir, config });
    const router = await startRouter({ server: nats.url, log: captureLog().log });
    const client = await connect({ server: nats.url });

    await use(client).finally(async () => {
      for (const part of [client, router, nats]) await part.close();
    });
  }

  await withMesh('2GB', async ({ context }) => {
    const values = { text: text(500_000) };
    for (const session_id of ids) await context({ op: 'set', zone: 'user', session_id, values });
  });

  await withMesh('48MB', async ({ context }) => {
    for (const session_id of ids) {
      const { data } = await context({ op: 'get', zone: 'user', session_id });
      expect(Object.keys(data ?? {}), session_id).toEqual(['text']);
    }
  });
});

test('after such a restart, the streams of 0.1.0 that a new mesh lacks are still in use', async () => {
  const dataDir = tempFolder();

  async function guestsWith(size: string, dump: Json[] = []) {
    const config = `jetstream { max_file_store: ${size} }`;
    const nats = await startLocalServer({ port: 0, dataDir, config });
    const wire = await openWire(nats.url);

    try {
      if (dump.length > 0) await load(wire.nats, dump);
      await (await startRouter({ server: nats.url, log: captureLog().log })).close();

      const names = await (await jetstreamManager(wire.nats)).streams.names().next();
      return names.filter((name) => GUESTS.test(name)).sort();
    } finally {
      for (const part of [wire, nats]) await part.close();
    }
  }

  const guests = await guestsWith('2GB', lines);
  expect(guests).toHaveLength(4);
  expect(await guestsWith('48MB')).toEqual(guests);
});
