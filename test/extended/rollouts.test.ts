import { setTimeout as delay } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { rollbacks, usualMs } from '../rollouts/simulation.js';
import { runCli, startCli } from '../support/cli.js';
import { skillFiles, tempFolder } from '../support/folders.js';
import { operating } from '../support/rollouts.js';
import { stage } from '../support/stage.js';
import type { Json } from '../support/wire.js';

const IN_FLIGHT = 32;
const SESSIONS = 2000;

/** Which calls fail follows from the seed and the input alone. */
const code = ({ fails = 0, currency = 'EUR', ms = 2 }) => `
  import { createHash } from 'node:crypto';

  export default async function execute({ seed, n }) {
    await new Promise((resolve) => setTimeout(resolve, ${ms}));
    const chance = createHash('sha256').update(seed + ' ' + n).digest().readUInt32BE() / 2 ** 32;
    if (chance < ${fails}) throw new Error('Broken.');
    return { total: { amount: n, currency: '${currency}' }, at: process.hrtime().join('.') };
  }`;

/** Two routers and a runner for each version, all of them processes, under a steady load. */
async function start(stable: object, candidate: object) {
  const mesh = await stage();

  async function run(role: string, ...args: string[]) {
    const child = startCli([role, ...args, '--server', mesh.server]);
    await child.waitFor(`${role}_started`);
    return mesh.keep(Promise.resolve({ ...child, close: () => child.stop('SIGKILL') }));
  }

  const host = (version: string, traits: object, ...flags: string[]) =>
    run(
      'runner',
      tempFolder(skillFiles('quote', code(traits), { version, read_only: true })),
      ...flags,
    );

  const routers = [await run('router'), await run('router')];
  const runners = [await host('1.0.0', stable), await host('1.1.0', candidate, '--staged')];
  const client = await mesh.client();
  const load = { seed: 0, isOn: true, answers: [] as Json[] };

  async function keepCalling(first: number) {
    for (let n = first; load.isOn; n += IN_FLIGHT) {
      const [{ seed }, sentAt] = [load, Date.now()];
      const session_id = `${seed} ${n % SESSIONS}`;
      const { ok, version } = await client.invoke('quote', { seed, n }, { session_id });
      load.answers.push({ ok, version, sentAt });
    }
  }

  const callers = Array.from({ length: IN_FLIGHT }, (_, first) => keepCalling(first));
  async function stopLoad() {
    load.isOn = false;
    await Promise.all(callers);
  }
  await mesh.keep(Promise.resolve({ close: stopLoad }));

  /** The versions that answer the next calls. */
  async function nextVersions() {
    const from = load.answers.length + IN_FLIGHT;
    await expect.poll(() => load.answers.length).toBeGreaterThan(from + 500);
    return [...new Set(load.answers.slice(from).map((it) => it.version))];
  }

  return {
    ...{ run, host, routers, runners, load, stopLoad, nextVersions },
    ...operating(await mesh.wire(), 'quote'),
    failed: () => load.answers.filter((it) => !it.ok).length,
    cli: (...args: string[]) => runCli(['rollout', ...args, '--server', mesh.server]),
    events: await mesh.events(),
  };
}

const lastOnCanary = ({ load }) =>
  load.answers.reduce((last, it) => (it.version === '1.1.0' ? Math.max(last, it.sentAt) : last), 0);

test('a version that fails 20% of calls is rolled back from 10% before 100 have failed', async () => {
  const mesh = await start({}, { fails: 0.2 });
  await mesh.cli('canary', 'quote', '1.1.0', '--percent', '10');

  await expect.poll(mesh.status).toMatchObject({ rollback: { cause: 'failures' } });
  const { rollout } = await mesh.status();
  await expect.poll(mesh.nextVersions).toEqual(['1.0.0']);

  const lateMs = lastOnCanary(mesh) - Date.parse(rollout.ended_at);
  console.log(`${mesh.failed()} calls failed; the last left ${lateMs} ms after the rollback.`);
  expect(mesh.failed()).toBeLessThan(100);
  expect(lateMs).toBeLessThan(1000);

  // Every router is replaced, and the bad version comes back without --staged.
  await mesh.runners[1].stop();
  await mesh.run('router');
  await Promise.all(mesh.routers.map((it) => it.stop()));
  await mesh.host('1.1.0', { fails: 0.2 });
  expect(await mesh.nextVersions()).toEqual(['1.0.0']);

  await mesh.stopLoad();
  const events = await mesh.events.waitFor({ type: 'rollout.rolled_back' });
  expect(events).toMatchObject([{ evidence: { stable: { failures: 0 } } }]);
});

test('a version that is much slower is rolled back', async () => {
  const mesh = await start({}, { ms: 400 });
  await mesh.cli('canary', 'quote', '1.1.0', '--percent', '10');

  await expect.poll(mesh.status).toMatchObject({ rollback: { cause: 'slow' } });
});

test('20 canaries of an equally good version are all kept', async () => {
  const mesh = await start({ fails: 0.05 }, { fails: 0.05 });

  for (let seed = 1; seed <= 20; seed++) {
    mesh.load.seed = seed;
    await mesh.admin('canary', { version: '1.1.0', percent: 50 });

    let status: Json;
    do {
      await delay(100);
      status = await mesh.status();
      expect(status.rollout.state, `seed ${seed}`).toBe('running');
    } while (status.evidence.candidate.calls < 500);

    expect(status.evidence.candidate.failures).toBeGreaterThan(0);
  }
}, 240_000);

test('a good rollout fails no call', async () => {
  const mesh = await start({}, {});
  await mesh.cli('shadow', 'quote', '1.1.0');
  await mesh.cli('canary', 'quote', '1.1.0', '--steps', '10,50,100', '--step-time', '1s');

  await expect
    .poll(mesh.status, { timeout: 90_000 })
    .toMatchObject({ rollout: { state: 'promoted' } });
  await mesh.runners[0].stop();

  expect(await mesh.nextVersions()).toEqual(['1.1.0']);
  expect(mesh.failed()).toBe(0);
}, 120_000);

test('a shadow names the one field that differs', async () => {
  const mesh = await start({}, { currency: 'eur' });
  await mesh.cli('shadow', 'quote', '1.1.0', '--ignore', 'at');

  const comparison = async () => (await mesh.status()).evidence.comparison;
  await expect.poll(async () => (await comparison()).differed).toBeGreaterThan(2000);

  expect((await comparison()).differences).toMatchObject([{ field: 'total.currency' }]);
  expect(await mesh.nextVersions()).toEqual(['1.0.0']);
  expect(mesh.failed()).toBe(0);
});

test.each([1, 1.5])(
  'at %d times the failures, at most 1 in 100 simulated canaries is rolled back',
  (ratio) => {
    const ended = rollbacks(1000, {
      percent: 10,
      calls: 5000,
      fails: ({ isCanary }) => 0.05 * (isCanary ? ratio : 1),
      ms: (_, random) => usualMs(random),
    });

    console.log(`At ${ratio} times the failures, ${ended.length} of 1000 were rolled back.`);
    expect(ended.length).toBeLessThanOrEqual(10);
  },
);
