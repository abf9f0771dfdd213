import { SkillError } from 'skillmesh';
import { expect, test } from 'vitest';
import { auditStage, operation } from '../support/audit.js';
import { codeOf, skill } from '../support/skills.js';
import { text } from '../support/storage.js';
import { ALICE } from '../support/users.js';
import type { Json } from '../support/wire.js';
import { step, workflow } from '../support/workflows.js';

const CALLS = { kind: 'call' };
const SECRET = { type: 'string', 'x-sensitive': true };

async function meshWith(...skills: Json[]) {
  const mesh = await auditStage();
  await mesh.router();
  await mesh.runner({ skills });
  const web = await mesh.client('web');

  return { ...mesh, web, alice: web.onBehalfOf(ALICE) };
}

test('an approved refund is on record before it runs, with who asked and who approved', async () => {
  let whileRunning: Json[] = [];
  const mesh = await meshWith(
    skill('refund', {
      category: 'operation',
      input_schema: { properties: { order: {}, card: SECRET, customer: {} } },
      output_schema: { properties: { refund: {}, receipt: SECRET } },
      bind: { customer: '{{caller.user}}' },
      async execute() {
        whileRunning = await mesh.records(CALLS);
        return { refund: 'r1', receipt: 'hush' };
      },
    }),
  );
  const refund = (): Promise<Json> =>
    mesh.alice.invoke('refund', { order: 7, card: 'hush' }, { idempotency_key: 'k' });

  const { approval_id } = (await refund()).error.details;
  await mesh.ask('skill.approval.kim', { op: 'approve', approval_id: 'made_up' });
  await mesh.ask('skill.approval.kim', { op: 'approve', approval_id });
  const { call_id, trace_id } = await refund();
  expect((await refund()).warnings).toMatchObject([{ code: 'IDEMPOTENT_REPLAY' }]);

  const who = { agent: 'web', user: ALICE.id, skill: 'refund', approver: 'kim', approval_id };
  expect(whileRunning).toMatchObject([{ ...who, outcome: 'unknown' }]);
  await mesh.expectRecords({}, [
    { ...who, kind: 'decision', action: 'approve', outcome: 'ok' },
    {
      ...{ ...who, id: call_id, trace_id, groups: ALICE.groups, version: '0.1.0' },
      key_id: expect.any(String),
      input: { order: 7, card: '***', customer: '***' },
      ...{ outcome: 'ok', effect: 'done', output: { refund: 'r1', receipt: '***' } },
    },
  ]);
  expect((await mesh.auditState()).messages).toBe(4);
});

test('the level follows the category and the approval, unless the manifest sets one', async () => {
  const fail = () => Promise.reject(new SkillError('NO_STOCK', 'None of these left.'));
  const mesh = await meshWith(
    skill('plain'),
    skill('small', { confirm: 'input.n > 5' }),
    operation('quiet', { audit: 'none' }),
    operation('brief', { audit: 'summary' }),
    operation('failing', { errors: ['NO_STOCK'], execute: fail }),
    operation('checked', { input_schema: { required: ['other'] } }),
    skill('look', { read_only: true, audit: 'full', cache_ttl_ms: 60_000 }),
  );

  for (const name of ['plain', 'small', 'quiet', 'checked']) await mesh.web.invoke(name, { n: 1 });
  await mesh.web.invoke('brief', { n: 1 }, { dry_run: true });
  expect((await mesh.auditState()).messages).toBe(0);

  for (const name of ['brief', 'failing', 'look', 'look']) await mesh.web.invoke(name, { n: 1 });
  const asked: Json = await mesh.web.invoke('small', { n: 9 });
  await mesh.ask('skill.approval.kim', { op: 'approve', ...asked.error.details });
  await mesh.web.invoke('small', { n: 9 });

  await mesh.expectRecords(CALLS, [
    { skill: 'brief', outcome: 'ok' },
    { skill: 'failing', outcome: 'failed', error_code: 'NO_STOCK', message: 'None of these left.' },
    { skill: 'look', effect: 'none', input: { n: 1 }, output: { n: 1 } },
    { skill: 'small', approver: 'kim', input: { n: 9 }, outcome: 'ok' },
  ]);
  expect(JSON.stringify(await mesh.records({ skill: 'brief' }))).not.toMatch(/input|output/);
});

test("the serving version's level holds for a caller who names an earlier one", async () => {
  const mesh = await meshWith(skill('look', { version: '1.0.0' }));
  await mesh.runner({ skills: [skill('look', { version: '1.1.0', audit: 'full' })] });

  await mesh.web.invoke('look', { n: 1 }, { version: '1.0.0' });
  await mesh.expectRecords(CALLS, [{ version: '1.0.0', input: { n: 1 }, outcome: 'ok' }]);
});

test('nested calls, steps, undos, jobs and fallbacks have records of their own', async () => {
  const mesh = await meshWith(
    ...['pay', 'unpay', 'stand_in'].map((name) => operation(name)),
    skill('broken', { execute: () => Promise.reject(new Error('No.')) }),
    skill('relay', { calls: ['pay'], execute: (_: Json, ctx: Json) => ctx.invoke('pay', {}) }),
    skill('down', {
      read_only: true,
      fallback: 'stand_in',
      input_schema: { properties: { pin: SECRET } },
      execute: () => Promise.reject(new Error('No.')),
    }),
    workflow('order', [step('pay', {}, { undo: { skill: 'unpay' } }), step('broken')]),
  );

  const relayed = await mesh.alice.invoke('relay', {});
  const ordered = await mesh.alice.invoke('order', {});
  const { job_id }: Json = (await mesh.alice.invoke('pay', {}, { async: true })).data;
  await mesh.alice.job('wait', job_id);
  expect(codeOf(await mesh.alice.invoke('down', { pin: '1234' }))).toBe('ok');

  await mesh.expectRecords({ user: ALICE.id, outcome: 'ok' }, [
    { skill: 'pay', parent_call_id: relayed.call_id },
    { skill: 'pay', parent_call_id: ordered.call_id, step: 'pay' },
    { skill: 'unpay', parent_call_id: ordered.call_id },
    { skill: 'pay', job_id },
    { skill: 'stand_in', fallback: true, input: { pin: '***' } },
  ]);
});

test('a policy sets the level and masks the record, and its refusals cannot flood it', async () => {
  const mesh = await meshWith(
    skill('look', { audit: 'none' }),
    ...['pay', 'noisy'].map((name) => operation(name)),
  );
  await mesh.apply({
    policies: [
      { name: 'watch', skills: ['look'], audit: 'full', mask: ['email'] },
      { name: 'hush', skills: ['noisy'], audit: 'none' },
      { name: 'no_pay', skills: ['pay'], deny: 'Not today.' },
    ],
  });

  await mesh.alice.invoke('look', { text: 'Write to ada@example.com.', n: 1 });
  await mesh.alice.invoke('noisy', {});
  await Promise.all(Array.from({ length: 100 }, () => mesh.alice.invoke('pay', { n: 1 })));

  const refusal = { skill: 'pay', user: ALICE.id, outcome: 'refused', policy: 'no_pay' };
  await mesh.expectRecords(CALLS, [
    { skill: 'look', input: { n: 1 }, output: { n: 1 } },
    ...Array(60).fill(refusal),
  ]);
  expect(JSON.stringify(await mesh.records())).not.toContain('ada@');
});

test('a bound secret that a skill hands on to an operation is not on record', async () => {
  const mesh = await meshWith(
    operation('pay'),
    skill('relay', {
      input_schema: { properties: { token: SECRET } },
      bind: { token: '{{user.token}}' },
      calls: ['pay'],
      execute: ({ token }: Json, ctx: Json) => ctx.invoke('pay', { header: `Bearer ${token}` }),
    }),
  );

  await mesh.web.context({
    op: 'set',
    zone: 'user',
    session_id: 's',
    values: { token: 'hush-1234' },
  });
  await mesh.web.invoke('relay', {}, { session_id: 's' });

  const shown = { header: 'Bearer ***' };
  await mesh.expectRecords({}, [{ input: shown, output: shown }]);
});

test('values are kept whole up to the limit, and a cut is stated and hides no other field', async () => {
  const mesh = await meshWith(operation('pay'));

  await mesh.web.invoke('pay', { memo: text(100_000) });
  await mesh.web.invoke('pay', { memo: text(200_000), amount: 5 });

  const abridged = { memo: `${text(500)}…`, amount: 5 };
  await mesh.expectRecords({}, [
    { input: { memo: text(100_000) }, output: { memo: text(100_000) } },
    { input: abridged, input_cut: 200_022, output: abridged, output_cut: 200_022 },
  ]);
});

test("operators' changes are on record without their secrets, and their reads are not", async () => {
  const mesh = await meshWith(skill('echo'));
  const agents = { web: { team: 'default' } };

  await mesh.ask('skill.admin.apply.ada', { agents, events: { keep: '3d' } });
  await mesh.ask('skill.admin.apply.ada', { agents, events: { keep: '4d' } });
  await mesh.ask('skill.admin.apply.ada', { passwrod: 'hush' });
  // A body cannot pass a change off as a read.
  await mesh.ask('skill.admin.state', { skill: 'echo', state: 'disabled', op: 'list' });
  await mesh.ask('skill.admin.settle.bo', { key_id: 'k', outcome: 'happened', data: 'hush' });
  await mesh.ask('skill.admin.effects.bo', { op: 'dismiss', run_id: 'r' });

  await mesh.ask('skill.admin.credential.bo', { op: 'set', credential: 'crm', sealed: 'hush' });
  await mesh.ask('skill.admin.credential.bo', { op: 'list' });

  for (const op of ['list', 'status', 'runners', 'effects'])
    expect(codeOf(await mesh.ask(`skill.admin.${op}.bo`, { op: 'list' }))).toBe('ok');

  await mesh.expectRecords({}, [
    { operator: 'ada', input: { 'agents.web': { after: agents.web } }, output: { added: ['web'] } },
    { kind: 'change', action: 'apply', outcome: 'ok' },
    { action: 'apply', outcome: 'failed', error_code: 'REQUEST_INVALID' },
    { operator: 'anonymous', action: 'state', skill: 'echo', input: { state: 'disabled' } },
    { operator: 'bo', action: 'settle', key_id: 'k', input: { data: '***' }, outcome: 'failed' },
    { action: 'effects.dismiss', input: { run_id: 'r' }, outcome: 'failed' },
    { action: 'credential.set', input: { credential: 'crm', sealed: '***' } },
  ]);

  const records = await mesh.records();
  expect(records[1].input).toEqual({ 'events.keep': { before: '3d', after: '4d' } });
  expect(JSON.stringify(records)).not.toContain('hush');
  expect(codeOf(await mesh.ask('skill.admin.audit', { usr: 'ada' }))).toBe('REQUEST_INVALID');
});
