import { expect, onTestFinished, test } from 'vitest';
import { natsServerBinary, versionOf } from '../../dist/local-server/binary.js';
import { auditStage, operation } from '../support/audit.js';
import { startNats } from '../support/nats.js';
import { reservePort } from '../support/ports.js';
import { codeOf, skill } from '../support/skills.js';
import { inAccount, text, untilRefused } from '../support/storage.js';
import type { Json } from '../support/wire.js';

const SLOWLY = { timeout: 60_000 };
const isTooOld = (await versionOf(await natsServerBinary())).startsWith('2.9.');

async function cluster(config: string) {
  const ports = await Promise.all([0, 1, 2].map(reservePort));
  for (const { release } of ports) onTestFinished(release);

  const routes = JSON.stringify(ports.map(({ port }) => `nats://127.0.0.1:${port}`));
  const [first, ...others] = ports.map(({ port }, n) => ({
    config: `server_name: n${n}\ncluster { name: c, listen: "127.0.0.1:${port}", routes: ${routes} }\n${config}`,
  }));

  const mesh = await auditStage(first);
  return { ...mesh, others: await Promise.all(others.map((it) => mesh.keep(startNats(it)))) };
}

test.skipIf(isTooOld)(
  "three replicas fit an account's limit, and a full store can be emptied",
  async () => {
    const mesh = await cluster(
      `jetstream { max_file_store: 100MB }
    ${inAccount('{ max_file: 96MB }').replace('accounts {', 'system_account: sys\naccounts { sys {},')}`,
    );

    await (await mesh.router()).close();
    await mesh.router({ replicas: 3 });
    await mesh.apply({});
    await mesh.runner({ skills: [skill('echo')] });

    for await (const { config } of mesh.manager.streams.list())
      expect([config.name, config.num_replicas]).toEqual([config.name, 3]);

    const { error } = await untilRefused((n) => mesh.setZone('hog', `s${n}`, 100_000));
    expect(error.code).toBe('QUOTA_EXCEEDED');
    expect(codeOf(await mesh.call('other', 'echo', {}, { idempotency_key: 'k' }))).toBe('ok');

    // At its very limit, a replicated stream refuses even a write that would free room.
    const held = async () => (await mesh.manager.streams.info('KV_skillmesh_sessions')).state.bytes;
    const max_bytes = await held();
    await mesh.manager.streams.update('KV_skillmesh_sessions', { max_bytes });

    expect(codeOf(await mesh.setZone('other', 's', 10))).toBe('STORE_FULL');
    expect(codeOf(await mesh.context('hog', 'end', 'user', 's1'))).toBe('ok');
    expect(await held()).toBeLessThan(max_bytes - 100_000);
    expect((await mesh.context('hog', 'get', 'user', 's2')).data.text).toHaveLength(100_000);
  },
  120_000,
);

test.skipIf(isTooOld)(
  'the audit record has each effect once through the loss of its leader, and fills without dropping any',
  async () => {
    const mesh = await cluster('');
    const ran: number[] = [];
    await mesh.router({ replicas: 3 });
    await mesh.runner({ skills: [operation('pay', { execute: ({ n }: Json) => ran.push(n) })] });

    const leader = async () => (await mesh.manager.streams.info('skillmesh_audit')).cluster?.leader;
    await expect
      .poll(async () => {
        if ((await leader()) !== 'n0') return leader();
        await mesh.ask('$JS.API.STREAM.LEADER.STEPDOWN.skillmesh_audit', {});
      }, SLOWLY)
      .toMatch(/^n[12]$/);
    const doomed = mesh.others[(await leader()) === 'n1' ? 0 : 1];

    let count = 0;
    const pay = (memo = '') => mesh.call(`web${count % 3}`, 'pay', { n: count++, memo });
    const payUntil = async (isDone: () => boolean) => {
      while (!isDone()) await pay();
    };

    await payUntil(() => ran.length >= 10);
    await Promise.all([
      doomed.stop(),
      ...[1, 2, 3, 4].map(() => payUntil(() => ran.length >= 300)),
    ]);

    await expect
      .poll(
        async () => codeOf(await mesh.ask('skill.admin.apply', { audit: { max_size: '1MB' } })),
        SLOWLY,
      )
      .toBe('ok');
    expect((await untilRefused(() => pay(text(20_000)))).error.code).toBe('STORE_FULL');

    await mesh.expectRecords({ outcome: 'unknown', kind: 'call' }, []);
    const recorded = (await mesh.records({ outcome: 'ok', kind: 'call' })).map((it) => it.input.n);
    expect(recorded.sort()).toEqual(ran.sort());
  },
  120_000,
);

// A few reads in a hundred get a consumer that is out of reach at first, or a replica that is behind.
test.skipIf(isTooOld)(
  'every read of the audit record finds what was just stored',
  async () => {
    const mesh = await cluster('');
    await mesh.router({ replicas: 3 });
    await mesh.runner({ skills: [operation('pay')] });

    async function payAndRead(agent: string) {
      for (let n = 0; n < 100; n++) {
        const since = new Date().toISOString();
        expect(codeOf(await mesh.call(agent, 'pay', { n }))).toBe('ok');

        expect((await mesh.records({ since, agent })).at(-1)?.input).toEqual({ n });
      }
    }
    await Promise.all(['a', 'b', 'c'].map(payAndRead));
  },
  120_000,
);
