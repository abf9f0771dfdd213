import { SkillError } from 'skillmesh';
import { expect, test } from 'vitest';
import { runCli } from '../../support/cli.js';
import { objectOf, policyMesh, recording } from '../../support/policies.js';
import { codeOf, skill } from '../../support/skills.js';
import type { Json } from '../../support/wire.js';
import { step, workflow } from '../../support/workflows.js';

const MAIL = 'ada@example.com';
const CACHED = { read_only: true, cache_ttl_ms: 60_000 };
const HIDE = { name: 'hide', mask: ['email'] };

const get = skill('get', { read_only: true, execute: () => ({ mail: MAIL }) });
const codesOf = ({ warnings = [] }: Json) => warnings.map((it: Json) => it.code);

const recordsOf = async (mesh: Json, name: string): Promise<Json[]> =>
  (await mesh.request('skill.admin.audit', { kind: 'call', skill: name })).data.records;

test("a cached result is no way round a new policy on a workflow's step", async () => {
  const counted = recording('get', { read_only: true, execute: () => ({ mail: MAIL }) });
  const mesh = await policyMesh([counted.skill, workflow('report', [step('get')], CACHED)], []);
  await mesh.call('report');
  expect((await mesh.call('report')).data).toEqual({ mail: MAIL });
  expect(counted.inputs).toHaveLength(1);

  await mesh.apply([{ ...HIDE, skills: ['get'] }]);
  expect((await mesh.call('report')).data).toEqual({ mail: '***' });

  await mesh.apply([{ name: 'no', skills: ['get'], deny: true }]);
  expect(codeOf(await mesh.call('report'))).toBe('POLICY_DENIED');
});

test('each approval of a cached skill or of its step lets one call run, and that is on record', async () => {
  const salary = skill('salary', { ...CACHED, confirm: true });
  const mesh = await policyMesh([salary, workflow('report', [step('salary')], CACHED)], []);

  for (const name of ['salary', 'salary', 'report', 'report']) {
    const { error } = await mesh.call(name);
    expect(error?.code).toBe('CONFIRMATION_REQUIRED');

    await mesh.approve(error.details.approval_id);
    expect(codeOf(await mesh.call(name))).toBe('ok');
  }
  expect(await recordsOf(mesh, 'salary')).toHaveLength(4);
});

test('no step acts on a value that was masked in a fallback or a nested call, and a repeat is warned', async () => {
  const send = recording('send');
  const sending = (name: string) =>
    workflow(`via_${name}`, [step(name), step('send', { to: `{{task.${name}.mail}}` })]);

  const mesh = await policyMesh(
    [
      get,
      send.skill,
      skill('broken', {
        read_only: true,
        fallback: 'get',
        execute: () => Promise.reject(new Error('down')),
      }),
      skill('relay', {
        read_only: true,
        calls: ['get'],
        execute: async (_: Json, ctx: Json) => (await ctx.invoke('get', {})).data,
      }),
      ...['broken', 'relay'].map(sending),
    ],
    [{ ...HIDE, skills: ['get'] }],
  );

  for (const name of ['via_broken', 'via_relay'])
    expect(codeOf(await mesh.call(name))).toBe('WORKFLOW_FAILED');
  expect(send.inputs).toEqual([]);

  for (const name of ['get', 'get', 'relay', 'relay']) {
    const answer = await mesh.call(name, {}, { idempotency_key: name });
    expect(codesOf(answer).filter((it: string) => it === 'OUTPUT_MASKED')).toHaveLength(1);
  }
});

test("a step's sensitive values are on no record of its workflow", async () => {
  const pin = objectOf({ pin: { type: 'string', 'x-sensitive': true } });
  const execute = ({ pin }: Json) => Promise.reject(new SkillError('BAD', `Bad pin ${pin}`));
  const onRecord = { audit: 'full' };

  const mesh = await policyMesh(
    [
      skill('mint', { output_schema: pin, execute: () => ({ pin: 'PIN-990-417' }) }),
      skill('use', { input_schema: pin, errors: ['BAD'], execute }),
      workflow('flow_mint', [step('mint')], onRecord),
      workflow('flow_use', [step('mint'), step('use', { pin: '{{task.mint.pin}}' })], onRecord),
    ],
    [],
  );
  expect((await mesh.call('flow_mint')).data).toEqual({ pin: 'PIN-990-417' });
  await mesh.call('flow_use');

  await expect
    .poll(() => recordsOf(mesh, 'flow*'))
    .toMatchObject([{ output: { pin: '***' } }, { message: expect.stringContaining('pin ***') }]);
});

test("an undo that an operator retries is on record under its workflow's mask, also once that is renamed", async () => {
  const refuse = () => Promise.reject(new SkillError('NO', 'No.'));
  const undo = { skill: 'leave', input: { to: '{{task.join.mail}}' } };
  const mesh = await policyMesh(
    [
      skill('join', { execute: () => ({ mail: MAIL }) }),
      skill('leave', { audit: 'full', errors: ['NO'], execute: refuse }),
      skill('stop', { errors: ['NO'], execute: refuse }),
      workflow('flow', [step('join', {}, { undo }), step('stop')]),
    ],
    [{ ...HIDE, skills: ['flow'] }],
  );

  const { run_id } = (await mesh.call('flow')).error.details;
  await mesh.apply([{ ...HIDE, name: 'renamed', skills: ['flow'] }]);
  await expect
    .poll(async () => codeOf(await mesh.request('skill.admin.effects', { op: 'retry', run_id })))
    .toBe('ok');

  const masked = { input: { to: '***' } };
  await expect.poll(() => recordsOf(mesh, 'leave')).toMatchObject([masked, masked]);
});

test('the task zone stays masked when its policy is renamed', async () => {
  const mesh = await policyMesh([get, workflow('flow', [step('get')])], [HIDE]);
  await mesh.call('flow', {}, { task_id: 't' });
  await mesh.apply([{ ...HIDE, name: 'renamed' }]);

  const zone: Json = await mesh.ann.context({ op: 'get', zone: 'task', task_id: 't' });
  expect(zone.data).toEqual({ get: { mail: '***' } });
});

test('the audit table says that a call took effect, though a hook refused its result', async () => {
  const mesh = await policyMesh(
    [
      skill('refund', { category: 'operation', confirm: false }),
      skill('judge', { read_only: true, execute: () => ({ verdict: 'refuse' }) }),
    ],
    [{ name: 'scan', skills: ['refund'], after: 'judge' }],
  );
  await mesh.call('refund');
  await expect.poll(() => recordsOf(mesh, 'refund')).toMatchObject([{ outcome: 'failed' }]);

  const { stdout } = await runCli(['audit', '--kind', 'call', '--server', mesh.server]);
  expect(stdout).toContain('failed: scan (took effect)');
});

test("a workflow's report keeps the name of a step that equals a sensitive value", async () => {
  const mesh = await policyMesh(
    [
      skill('charge', {
        input_schema: objectOf({ scope: { type: 'string', 'x-sensitive': true } }),
      }),
      skill('stop', { errors: ['NO'], execute: () => Promise.reject(new SkillError('NO', 'No.')) }),
      workflow('flow', [step('charge', { scope: 'charge' }), step('stop')]),
    ],
    [],
  );

  expect((await mesh.call('flow')).error.message).toMatch(/: charge\.$/);
});

test('a step may be given *** as written, if no masked value has reached its workflow', async () => {
  const execute = async (_: Json, ctx: Json) => ({ found: (await ctx.invoke('get', {})).ok });
  const mesh = await policyMesh(
    [
      get,
      skill('check', { read_only: true, calls: ['get'], execute }),
      skill('print'),
      workflow('flow', [step('check'), step('print', { divider: '***' })]),
    ],
    [{ ...HIDE, skills: ['get'] }],
  );

  expect((await mesh.call('flow')).data).toEqual({ divider: '***' });
});
