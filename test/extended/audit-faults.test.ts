import { expect, test } from 'vitest';
import { auditStage, operation } from '../support/audit.js';
import { startRelay } from '../support/relay.js';
import { codeOf, gate, skill } from '../support/skills.js';
import type { Json } from '../support/wire.js';
import { step, workflow } from '../support/workflows.js';

const STREAM = 'skillmesh_audit';
const CALLS = { kind: 'call' };
const slowly = { timeout_ms: 100_000 };

/** While its stream takes no message, writes to the audit store fail and all else works. */
async function meshWithSwitch() {
  const mesh = await auditStage();
  const router = await mesh.router();
  const limit = (max_msg_size: number) => mesh.manager.streams.update(STREAM, { max_msg_size });

  return { ...mesh, firstRouter: router, breakStore: () => limit(1), mendStore: () => limit(-1) };
}

test('a call whose record cannot be stored does not start, and keeps its approval and key', async () => {
  const mesh = await meshWithSwitch();
  let runs = 0;
  await mesh.runner({ skills: [skill('refund', { confirm: true, execute: () => ++runs })] });
  const refund = (more = {}) => mesh.call('web', 'refund', {}, { idempotency_key: 'k', ...more });

  const { approval_id } = (await refund()).error.details;
  await mesh.ask('skill.approval.kim', { op: 'approve', approval_id });
  await mesh.expectRecords({}, [{ outcome: 'ok' }]);

  await mesh.breakStore();
  const refused = await Promise.all([
    refund({ timeout_ms: 1500 }),
    mesh.ask('skill.admin.state', { skill: 'refund', state: 'disabled' }),
  ]);
  for (const { error } of refused)
    expect(error).toMatchObject({ retryable: true, message: expect.stringContaining('audit') });
  expect(runs).toBe(0);

  await mesh.mendStore();
  expect(await refund()).toMatchObject({ data: 1, warnings: [] });
  await mesh.expectRecords(CALLS, [{ approval_id, outcome: 'ok' }]);
});

test('an outcome outlasts an outage of the store, and a router that stops waits for it', async () => {
  const mesh = await meshWithSwitch();
  const held = gate();
  await mesh.runner({ skills: [operation('refund', { execute: held.execute })] });

  const answer = mesh.call('web', 'refund', { n: 1 });
  await expect.poll(() => held.inputs).toHaveLength(1);
  await mesh.breakStore();
  const tries = await (await mesh.wire()).listen('skill.audit.end.>');
  held.open();
  expect(codeOf(await answer)).toBe('ok');

  const stopped = mesh.firstRouter.close();
  const before = tries.length;
  await expect.poll(() => tries.length).toBeGreaterThan(before + 1);
  await mesh.mendStore();
  await stopped;

  await mesh.router();
  expect(await mesh.records()).toMatchObject([{ outcome: 'ok', output: { n: 1 } }]);
});

test('a start whose acknowledgement is lost is stored once', async () => {
  const mesh = await auditStage();
  const relay = await mesh.keep(startRelay(mesh.nats.port));
  await mesh.router({ server: relay.server });
  await mesh.runner({ skills: [operation('refund')] });

  relay.dropAnswersAfter('skill.audit.start');
  const answer = (await mesh.client('web')).invoke('refund', {});
  await expect.poll(async () => (await mesh.auditState()).messages).toBe(1);
  relay.cut();

  expect(codeOf(await answer)).toBe('ok');
  await mesh.expectRecords({ outcome: 'ok' }, [{ skill: 'refund' }]);
  await mesh.expectRecords({ outcome: 'unknown' }, []);
  expect(new Set((await mesh.records()).map((it) => it.id)).size * 2).toBe(
    (await mesh.auditState()).messages,
  );
});

test('after a router dies a record reads as unknown, until its result is recovered or settled', {
  timeout: 120_000,
}, async () => {
  const mesh = await auditStage();
  const doomed = await mesh.routerProcess();
  const held = gate();
  const heldUp = { execute: held.execute, ...slowly };

  await mesh.runner({
    skills: [
      ...['refund', 'ship', 'bill'].map((name) => operation(name, heldUp)),
      workflow('resumed', [step('ship')], { audit: 'full', ...slowly }),
      workflow('orphaned', [step('bill')], slowly),
    ],
  });
  const mute = await mesh.wireRunner({
    skills: [{ name: 'wire', description: 'Wires.', audit: 'full', ...slowly }],
    answer: () => undefined,
  });

  const wire = await mesh.wire();
  const keyed = (name: string) => ({ skill: name, input: { n: 1 }, idempotency_key: name });
  const repeat = (name: string): Promise<Json> => mesh.ask('skill.invoke.web', keyed(name));

  for (const body of [...['refund', 'wire', 'resumed'].map(keyed), { skill: 'orphaned' }])
    wire.publish('skill.invoke.web', body, '_INBOX.nobody');
  await expect.poll(() => held.inputs.length + mute.open.length).toBe(4);

  await doomed.stop('SIGKILL');
  await mesh.router();
  expect((await mesh.records()).map((it) => it.outcome)).toEqual(Array(5).fill('unknown'));

  held.open();
  const [, , unheard] = await Promise.all(['refund', 'resumed', 'wire'].map(repeat));
  await mesh.ask('skill.admin.settle.ada', { ...unheard.error.details, outcome: 'happened' });

  const recovered = { outcome: 'ok', effect: 'done', resolved: 'recovered' };
  await mesh.expectRecords({ skill: 'refund' }, [{ ...recovered, output: { n: 1 } }]);
  await mesh.expectRecords({ skill: 'wire' }, [{ outcome: 'ok', resolved: 'settled' }]);
  for (const skill of ['resumed', 'ship', 'bill']) await mesh.expectRecords({ skill }, [recovered]);
  expect(held.inputs).toHaveLength(3);
});

test('a call that only gets the result of the router that took its key over is no second refund', async () => {
  const mesh = await meshWithSwitch();
  let runs = 0;
  await mesh.runner({ skills: [operation('refund', { execute: () => ++runs })] });

  await mesh.breakStore();
  const tries = await (await mesh.wire()).listen('skill.audit.start');
  const answer = mesh.call('web', 'refund', {}, { idempotency_key: 'k' });
  await expect.poll(() => tries.length).toBeGreaterThan(0);

  // This is what a router leaves that has taken the key over and made the refund.
  const stored: Json = await mesh.manager.streams.getMessage('KV_skillmesh_keys', {
    last_by_subj: '$KV.skillmesh_keys.>',
  });
  const { holder, sent, ...key } = stored.json();
  await mesh.ask(stored.subject, { ...key, done: { outcome: { ok: true, data: 'theirs' } } });
  await mesh.mendStore();

  expect([(await answer).data, runs]).toEqual(['theirs', 0]);
  await mesh.expectRecords(CALLS, [{ outcome: 'failed', effect: 'none' }]);
});

test('a fallback that runs once the store is back is not on record as having had no effect', async () => {
  const mesh = await meshWithSwitch();
  const held = gate();
  await mesh.runner({
    skills: [
      operation('refund', { fallback: 'by_hand', ...slowly }),
      skill('by_hand', { execute: held.execute, ...slowly }),
    ],
  });

  await mesh.breakStore();
  const givenUp = await (await mesh.wire()).listen('skill.audit.end.>');
  const answer = mesh.call('web', 'refund', {});
  await expect.poll(() => givenUp.length, { timeout: 30_000 }).toBeGreaterThan(0);
  await mesh.mendStore();

  await expect.poll(async () => (await mesh.auditState()).messages).toBe(2);
  held.open();
  expect(codeOf(await answer)).toBe('ok');
  await mesh.expectRecords(CALLS, [{ skill: 'refund', outcome: 'ok', effect: 'done' }]);
});

test('a call that moves on to the next version in a deploy is on record under that version', async () => {
  const mesh = await meshWithSwitch();
  const refund = { name: 'refund', description: 'Refunds.', audit: 'full', ...slowly };
  const old = await mesh.wireRunner({
    skills: [{ ...refund, version: '1.0.0' }],
    answer: () => undefined,
  });

  const answer = mesh.call('web', 'refund', {});
  await expect.poll(() => old.open).toHaveLength(1);
  await mesh.wireRunner({ skills: [{ ...refund, version: '1.0.1' }] });

  old.fallSilent();
  old.beat({ state: 'draining' });
  const error = { code: 'OVERLOADED', message: 'It is leaving.', retryable: true };
  old.open[0].finish({ ok: false, error, started: false });

  const { call_id, version } = await answer;
  expect(version).toBe('1.0.1');
  await mesh.expectRecords(CALLS, [
    { id: call_id, version: '1.0.0', outcome: 'failed', effect: 'none' },
    { id: `${call_id}-2`, version: '1.0.1', outcome: 'ok' },
  ]);
});

test('a workflow that waits for an approval before its first effect gets its outcome', async () => {
  const mesh = await meshWithSwitch();
  await mesh.runner({
    skills: [skill('pay', { confirm: true }), workflow('order', [step('pay')], { audit: 'full' })],
  });

  await mesh.call('web', 'order', {}, { async: true });
  await mesh.expectRecords({}, [{ skill: 'order', outcome: 'unknown', effect: 'none' }]);

  const [{ approval_id }] = (await mesh.ask('skill.approval.kim', { op: 'list' })).data.approvals;
  await mesh.ask('skill.approval.kim', { op: 'approve', approval_id });
  await mesh.expectRecords(CALLS, [
    { skill: 'order', outcome: 'ok', effect: 'done' },
    { skill: 'pay', outcome: 'ok', approver: 'kim' },
  ]);
});

test('an approval whose acknowledgement is lost is not on record as having failed', async () => {
  const mesh = await auditStage();
  const relay = await mesh.keep(startRelay(mesh.nats.port));
  await mesh.router({ server: relay.server });
  await mesh.runner({ skills: [skill('refund', { confirm: true })] });
  const { approval_id } = (await mesh.call('web', 'refund', {})).error.details;

  relay.dropAnswersAfter('"state":"approved"');
  const { error } = await mesh.ask('skill.approval.kim', { op: 'approve', approval_id });
  await mesh.router();
  relay.close();

  await mesh.expectRecords({}, [{ action: 'approve', outcome: 'unknown', error_code: error.code }]);
  expect(codeOf(await mesh.call('web', 'refund', {}))).toBe('ok');
});
