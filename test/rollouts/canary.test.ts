import { SkillError } from 'skillmesh';
import { expect, test } from 'vitest';
import { skill } from '../support/skills.js';
import { startWireRunner } from '../support/wire-runner.js';
import { sharedMesh } from './mesh.js';

const twoVersions = sharedMesh();

const bySession = (n: number) => ({ session_id: `s${n}` });
const onCanary = (answers) => answers.flatMap((it, n) => (it.version === '1.1.0' ? n : []));

test('sessions stay on their version, on every router and as the share grows', async () => {
  const it = await twoVersions('sticky');
  await it.start('canary', { percent: 10 });

  const first = onCanary(await it.calls(500, bySession));
  expect(first.length).toBeGreaterThan(30);
  expect(first.length).toBeLessThan(70);

  for (const n of first.slice(0, 20))
    expect((await it.call({}, bySession(n))).version).toBe('1.1.0');
  expect(onCanary(await it.calls(500, bySession))).toEqual(first);

  await it.start('canary', { percent: 50 });
  expect(onCanary(await it.calls(500, bySession))).toEqual(expect.arrayContaining(first));
});

test('a range takes part if it holds both versions, and a pinned version never', async () => {
  const it = await twoVersions('pinned');
  await it.start('canary', { percent: 50 });
  const share = async (version: string) => onCanary(await it.calls(60, () => ({ version }))).length;

  expect([await share('1.0.0'), await share('~1.0'), await share('1.1.0')]).toEqual([0, 0, 60]);
  expect([0, 60]).not.toContain(await share('^1'));
});

test('a key starts one call, an approval holds, and the cache keeps versions apart', async () => {
  const tell = (version: string) => ({ execute: () => version });
  const both = { ...tell('1.0.0'), read_only: true, cache_ttl_ms: 60_000, confirm: 'input.n < 0' };
  const it = await twoVersions('mixed', both, tell('1.1.0'));
  await it.start('canary', { percent: 50 });

  for (let n = 0; n < 20; n++) {
    const { data, version } = await it.call({ n: 1 }, bySession(n));
    expect(data).toBe(version);
  }

  for (let n = -1; n > -10; n--) {
    const asked = await it.call({ n });
    await it.wire.request('skill.approval', { op: 'approve', ...asked.error.details });
    expect(await it.call({ n })).toMatchObject({ ok: true, version: asked.version });
  }

  const keyed = () => it.calls(20, (n) => ({ idempotency_key: `k${n}` }));
  const before = onCanary(await keyed());
  await it.operate('rollback');
  expect(before).not.toEqual([]);
  expect(onCanary(await keyed())).toEqual(before);
});

test.each([
  ['failures', new Error('Broken.')],
  ['refusals', new SkillError('NOT_FOUND', 'Nothing there.')],
])('a canary with more %s is rolled back once, and stays out', async (cause, error) => {
  const both = { read_only: true, errors: ['NOT_FOUND'], fallback: 'idle' };
  const it = await twoVersions(cause, both, { execute: () => Promise.reject(error) });
  await it.start('canary', { percent: 20 });
  await it.calls(200);

  const rolledBack = { type: 'rollout.rolled_back', skill: cause };
  const [event] = await it.events.waitFor(rolledBack);
  expect(event).toMatchObject({ version: '1.1.0', serving: '1.0.0', cause });
  expect(event.evidence.candidate[cause]).toBeGreaterThan(3);

  await it.candidate.close();
  await it.host([it.versions[1]]);
  expect(await it.served()).toEqual(['1.0.0']);

  // An operator who comes a moment too late changes nothing.
  expect((await it.operate('rollback')).data).toMatchObject({ serving: '1.0.0', cause });
  expect((await it.operate('promote')).error.message).toMatch('was rolled back');
  expect(await it.events.stored(rolledBack)).toHaveLength(1);
});

test('calls that are lost with its runner count against a canary', async () => {
  const it = await twoVersions('dying', { read_only: true });
  await it.start('canary', { percent: 20 });
  await it.candidate.close();

  const skills = [(await it.mesh.client.describe('dying', { version: '1.1.0' })).data];
  const doomed = await startWireRunner(it.mesh.server, { skills, answer: () => undefined });
  await it.status();

  const answers = it.calls(200);
  await expect.poll(() => doomed.open.length).toBeGreaterThan(15);
  await doomed.close();
  await answers;

  await expect.poll(it.status).toMatchObject({ rollback: { cause: 'failures' } });
});

test('one failing session holds a canary back, until others show that it is well', async () => {
  const execute = ({ bad }) => (bad ? Promise.reject(new Error('Broken.')) : {});
  const it = await twoVersions('doubted', { execute, breaker: false });
  await it.start('canary', { percent: 50 });
  const [unlucky] = onCanary(await it.calls(20, bySession));

  await it.start('canary', { percent: 50, steps: [100], step_ms: 0, step_calls: 5 });
  for (let n = 0; n < 8; n++) await it.call({ bad: true }, bySession(unlucky));

  await expect.poll(it.status).toMatchObject({
    rollout: { state: 'running' },
    evidence: { candidate: { failures: 8 }, doubts: ['failures'] },
  });
  await expect.poll(() => it.served(500)).toEqual(['1.1.0']);
});

test('a canary that fails the only session on it is rolled back', async () => {
  const execute = ({ bad }) => (bad ? Promise.reject(new Error('Broken.')) : {});
  const it = await twoVersions('lonely', {}, { execute });
  await it.start('canary', { percent: 50 });

  const drawn = onCanary(await it.calls(20, bySession));
  const spared = [...Array(20).keys()].find((n) => !drawn.includes(n));
  await it.start('canary', { percent: 50 });

  await it.calls(30, () => bySession(spared));
  for (let n = 0; n < 30; n++) await it.call({ bad: true }, bySession(drawn[0]));
  await expect.poll(it.status).toMatchObject({ rollback: { cause: 'failures' } });
});

test('a canary climbs its steps and is promoted', async () => {
  const it = await twoVersions('climb');
  const flags = [
    '--percent',
    '20%',
    '--steps',
    '50,100',
    '--step-time',
    '0s',
    '--step-calls',
    '20',
  ];
  expect((await it.cli('canary', 'climb', '1.1.0', ...flags)).stdout).toContain('Next: 50%, 100%');

  await expect.poll(() => it.served()).toEqual(['1.1.0']);
  await it.events.waitFor({ type: 'rollout.promoted', skill: 'climb', previous: '1.0.0' });
  expect(await it.events.stored({ type: 'rollout.advanced' })).toMatchObject([{ percent: 50 }]);
  expect(await it.status()).toMatchObject({ serving: '1.1.0', rollout: { state: 'promoted' } });
});

test("a canary's calls go to the stable version while it has no runner", async () => {
  const it = await twoVersions('absent');
  await it.start('canary', { percent: 50 });
  await it.candidate.close();
  await expect.poll(() => it.served()).toEqual(['1.0.0']);

  // A runner without --staged does not cut the trial short.
  await it.host([it.versions[1]]);
  await expect.poll(() => it.served()).toEqual(['1.0.0', '1.1.0']);

  await it.host([skill('absent', { version: '1.2.0' })]);
  expect(await it.status()).toMatchObject({ serving: '1.2.0', rollout: { state: 'superseded' } });
});

test('a rollback needs a live runner, and then holds', async () => {
  const it = await twoVersions('back');
  await it.start('canary');
  expect((await it.operate('promote')).data.version).toBe('1.1.0');
  await it.stable.close();

  expect(await it.cli('rollback', 'back')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/No runner of back@1.0.0 is live.\nStart one, then roll back/),
  });

  await it.host([it.versions[0]]);
  expect((await it.operate('rollback')).data).toMatchObject({ version: '1.1.0', serving: '1.0.0' });
  await it.host([it.versions[1]]);
  expect(await it.served()).toEqual(['1.0.0']);

  const { skills } = (await it.wire.request('skill.admin.status', {})).data;
  expect(skills.map((each) => each.skill)).toContain('back');
  expect(skills.map((each) => each.skill)).not.toContain('idle');
});

test('what cannot be rolled out is refused with the reason', async () => {
  const it = await twoVersions('odd');
  await it.host([skill('odd', { version: '2.0.0', input_schema: { required: ['id'] } })]);
  const why = async (op: string, fields = {}) => (await it.operate(op, fields)).error.message;

  expect(await why('rollback')).toMatch('no earlier release');
  expect(await why('rollback', { version: '1.1.0' })).toMatch('no release before 1.0.0');
  expect(await why('canary', { version: '1.0.0' })).toMatch('already released');
  expect(await why('canary', { version: '2.0.0' })).toMatch('id is now required');
  expect((await it.operate('canary', { version: '3.0.0' })).error).toMatchObject({
    message: expect.stringContaining('has no version 3.0.0'),
    suggestion: expect.stringContaining('--staged'),
  });
  expect(await why('canary', { version: '1.1.0', percent: 100 })).toMatch('nothing is left');
  expect(await why('canary', { version: '1.1.0', steps: [50, 10] })).toMatch('above the last');

  await it.operate('shadow', { version: '2.0.0' });
  expect(await why('canary', { version: '1.1.0' })).toMatch('already has a shadow of 2.0.0');
});

test('a job keeps the version that it began with, and one that has not begun moves on', async () => {
  const it = await twoVersions('long', { idempotent: true });
  const { client, server } = it.mesh;
  await it.stable.close();

  const enqueue = async () => (await it.call({}, { async: true })).data.job_id;
  const job = async (op: string, id: string) => (await client.job(op, id)).data;

  const skills = [(await client.describe('long')).data];
  const doomed = await startWireRunner(server, { skills, answer: () => undefined });
  const begun = await enqueue();
  await expect.poll(() => doomed.open).toHaveLength(1);
  await doomed.close();

  await expect.poll(() => job('get', begun)).toMatchObject({ waiting_for: 'SKILL_UNAVAILABLE' });
  const queued = await enqueue();
  await it.operate('promote');
  expect((await job('wait', queued)).result.version).toBe('1.1.0');

  await it.host([it.versions[0]]);
  expect((await job('wait', begun)).result).toMatchObject({ ok: true, version: '1.0.0' });
});
