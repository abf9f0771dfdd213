import { SkillError } from 'skillmesh';
import { describe, expect, it } from 'vitest';
import { objectOf, policyMesh, recording } from '../../support/policies.js';
import { codeOf, skill } from '../../support/skills.js';
import type { Json } from '../../support/wire.js';

const amount = (more: Json = {}) => objectOf({ amount: { type: 'number', ...more } });
const BIG = { name: 'big', skills: ['pay'], when: 'input.amount > 100' };

describe('a policy covers', () => {
  it('every version of a skill that has had its tag, and skills that come later', async () => {
    const mesh = await policyMesh(
      [skill('pay', { version: '1.0.0' })],
      [{ name: 'frozen', tags: ['money'], except: ['quote'], deny: true }],
    );
    const codeAt = async (version: string) => codeOf(await mesh.call('pay', {}, { version }));
    expect(await codeAt('1.0.0')).toBe('ok');

    const tags = ['money'];
    await mesh.runner({
      skills: [skill('pay', { version: '1.1.0', tags }), skill('quote', { tags })],
    });
    await mesh.runner({ skills: [skill('pay', { version: '1.2.0' })] });

    for (const version of ['1.0.0', '1.1.0', '1.2.0'])
      expect(await codeAt(version)).toBe('POLICY_DENIED');
    expect(codeOf(await mesh.call('quote'))).toBe('ok');
  });

  it('the values that an external service will use', async () => {
    const pay = skill('pay', { external_schemas: true, input_schema: amount({ default: 500 }) });
    const { call } = await policyMesh(
      [pay],
      [{ ...BIG, when: 'has(input.amount) && input.amount > 100', deny: 'No.' }],
    );

    expect((await call('pay')).error.message).toBe('No.');
    expect((await call('pay', { amount: 1, Amount: 500 })).error.message).toContain(
      'may read Amount',
    );
    expect(codeOf(await call('pay', { amount: 1 }))).toBe('ok');
  });

  it('bound fields, and tells nothing of their values', async () => {
    const pay = skill('pay', {
      input_schema: objectOf({ pin: { type: 'string' } }),
      bind: { pin: '{{user.pin}}' },
    });
    const { call, ann } = await policyMesh(
      [pay],
      [{ name: 'pin', when: 'int(input.pin) > 0', deny: true }],
    );
    await ann.context({ op: 'set', zone: 'user', session_id: 's', values: { pin: 'hunter2' } });

    const { error } = await call('pay', {}, { session_id: 's' });
    expect(error.message).toContain('cannot judge');
    expect(JSON.stringify(error)).not.toContain('hunter2');
  });

  it('a job again when it runs, and a cached result', async () => {
    const pay = recording('pay', { confirm: true });
    const read = skill('read', { read_only: true, cache_ttl_ms: 60_000 });
    const mesh = await policyMesh([pay.skill, read], []);

    await mesh.call('read');
    const { job_id } = (await mesh.call('pay', {}, { async: true })).data;
    await mesh.waitingFor(job_id, 'CONFIRMATION_REQUIRED');

    await mesh.apply([
      { name: 'closed', when: "now > timestamp('2020-01-01T00:00:00Z')", deny: true },
    ]);
    await mesh.approve((await mesh.job(job_id)).approval_id);

    expect(codeOf(await mesh.resultOf(job_id))).toBe('POLICY_DENIED');
    expect(codeOf(await mesh.call('read'))).toBe('POLICY_DENIED');
    expect(pay.inputs).toEqual([]);
  });

  it.each([{ deny: true }, { confirm: true }])(
    "a fallback's own defaults, for %o",
    async (action) => {
      const spare = recording('spare', { input_schema: amount({ default: 500 }) });
      const pay = skill('pay', {
        read_only: true,
        input_schema: amount({ default: 5 }),
        fallback: 'spare',
        execute: () => Promise.reject(new Error('down')),
      });
      const { call } = await policyMesh([pay, spare.skill], [{ ...BIG, ...action }]);

      expect((await call('pay')).warnings).toMatchObject([{ code: 'FALLBACK_FAILED' }]);
      expect(codeOf(await call('pay', { amount: 500 }))).not.toBe('ok');
      expect(codeOf(await call('pay', { amount: 7 }))).toBe('ok');
      expect(spare.inputs).toEqual([{ amount: 7 }]);
    },
  );

  it('an undo, which is then listed for an operator to retry', async () => {
    const release = recording('release');
    const fail = skill('fail', {
      errors: ['NO'],
      execute: () => Promise.reject(new SkillError('NO', 'No.')),
    });
    const steps = [
      { id: 'hold', skill: 'hold', undo: { skill: 'release' } },
      { id: 'fail', skill: 'fail' },
    ];
    const mesh = await policyMesh(
      [
        skill('hold'),
        release.skill,
        fail,
        skill('flow', { execute: undefined, workflow: { steps } }),
      ],
      [{ name: 'keep', skills: ['release'], deny: true }],
    );
    const effects = async (body: Json) => (await mesh.request('skill.admin.effects', body)).data;

    await mesh.call('flow');
    const [run] = (await effects({ op: 'list' })).runs;
    expect(run.counts).toEqual({ not_undone: 1 });

    await mesh.apply([]);
    await effects({ op: 'retry', run_id: run.run_id });
    await expect.poll(() => release.inputs).toHaveLength(1);
  });

  it('a shadow, which only makes a dry run of what may need approval', async () => {
    const candidate = recording('pay', { version: '1.1.0', read_only: true });
    const mesh = await policyMesh(
      [skill('pay', { version: '1.0.0', read_only: true })],
      [{ ...BIG, confirm: true }],
    );
    await mesh.runner({ skills: [candidate.skill], staged: true });
    await mesh.request('skill.admin.shadow', { skill: 'pay', version: '1.1.0' });

    await mesh.call('pay', { amount: 1 });
    const status = async () =>
      JSON.stringify(await mesh.request('skill.admin.status', { skill: 'pay' }));
    await expect.poll(status).toContain('"matched":1');
    expect(candidate.inputs).toEqual([]);
  });
});

describe('an approval', () => {
  it('that a policy asks for has a key, and lasts an hour at most', async () => {
    const pay = recording('pay', { confirm: 'false', confirm_ttl_ms: 86_400_000 });
    const { request, approve } = await policyMesh([pay.skill], [{ name: 'ask', confirm: true }]);
    const send = (resent?: true) =>
      request('skill.invoke.ann', { skill: 'pay', resend_key: 'k', resent });

    const { approval_id, expires_at } = (await send()).error.details;
    expect(Date.parse(expires_at) - Date.now()).toBeLessThan(2 * 3_600_000);

    await approve(approval_id);
    await send();
    expect((await send(true)).warnings).toMatchObject([{ code: 'IDEMPOTENT_REPLAY' }]);
    expect(pay.inputs).toHaveLength(1);
  });

  it('that a policy asks for meets the same version of a canary again', async () => {
    const mesh = await policyMesh(
      [skill('pay', { version: '1.0.0' })],
      [{ name: 'ask', confirm: true }],
    );
    await mesh.runner({ skills: [skill('pay', { version: '1.1.0' })], staged: true });
    const canary = { skill: 'pay', version: '1.1.0', percent: 50 };
    expect(codeOf(await mesh.request('skill.admin.canary', canary))).toBe('ok');
    const versions = new Set<string>();

    for (let amount = 0; amount < 12; amount++) {
      const asked = await mesh.call('pay', { amount });
      await mesh.approve(asked.error.details.approval_id);

      expect(await mesh.call('pay', { amount })).toMatchObject({
        ok: true,
        version: asked.version,
      });
      versions.add(asked.version);
    }
    expect(versions.size).toBe(2);
  });

  it('that a policy asks for is not passed by a dry run of a skill that only reads', async () => {
    const read = recording('read', { read_only: true });
    const { call } = await policyMesh([read.skill], [{ name: 'ask', confirm: true }]);

    expect(codeOf(await call('read', {}, { dry_run: true }))).toBe('ok');
    expect(codeOf(await call('read'))).toBe('CONFIRMATION_REQUIRED');
    expect(read.inputs).toEqual([]);
  });

  it('that a manifest asks for may depend on the caller and the time', async () => {
    const confirm = "!('finance' in caller.groups) || now.getFullYear() < 2020";
    const { ann } = await policyMesh([skill('pay', { confirm })], []);

    expect(codeOf(await ann.invoke('pay', {}))).toBe('CONFIRMATION_REQUIRED');
    expect(codeOf(await ann.onBehalfOf({ id: 'kim', groups: ['finance'] }).invoke('pay', {}))).toBe(
      'ok',
    );
  });
});
