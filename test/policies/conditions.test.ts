import { describe, expect, it } from 'vitest';
import { objectOf, policyMesh, recording } from '../support/policies.js';
import { codeOf, skill } from '../support/skills.js';
import type { Json } from '../support/wire.js';

const BIG = {
  name: 'big',
  skills: ['refund*'],
  when: "input.amount > 1000 && !('finance' in caller.groups)",
};

describe('a policy', () => {
  it('denies by input and caller, however the call is made, until it is removed', async () => {
    const refund = recording('refund', { input_schema: objectOf({ amount: { type: 'number' } }) });
    const nested = skill('nested', {
      calls: ['refund'],
      execute: async (input: Json, ctx: Json) => codeOf(await ctx.invoke('refund', input)),
    });
    const flow = skill('flow', {
      execute: undefined,
      workflow: { steps: [{ id: 'refund', skill: 'refund', input: { amount: 5000 } }] },
    });
    const mesh = await policyMesh([refund.skill, nested, flow], [{ ...BIG, deny: 'For finance.' }]);
    const { call } = mesh;

    const denied = await call('refund', { amount: 5000 });
    expect(denied.error).toMatchObject({
      code: 'POLICY_DENIED',
      message: 'For finance.',
      retryable: false,
      details: { policy: 'big' },
    });
    expect(codeOf(await call('refund', { amount: '5000' }))).toBe('POLICY_DENIED');
    expect(codeOf(await call('refund', { amount: 5000 }, { async: true }))).toBe('POLICY_DENIED');
    expect((await call('nested', { amount: 5000 })).data).toBe('POLICY_DENIED');
    expect(codeOf(await call('flow'))).toBe('POLICY_DENIED');
    expect((await call('refund')).error.message).toBe(
      'The policy big cannot judge this call: input.amount is missing.',
    );
    expect(refund.inputs).toEqual([]);

    const finance = mesh.ann.onBehalfOf({ id: 'kim', groups: ['finance'] });
    expect(await finance.invoke('nested', { amount: 5000 })).toMatchObject({ data: 'ok' });
    expect(codeOf(await call('refund', { amount: 5 }))).toBe('ok');

    const events = await mesh.events();
    expect(await events.waitFor({ call_id: denied.call_id })).toMatchObject([
      { policies: ['big'], refused_by: 'big' },
    ]);

    expect((await mesh.apply([])).policies.removed).toEqual(['big']);
    expect(codeOf(await call('refund', { amount: 5000 }))).toBe('ok');
  });

  it('asks a person once, also if it cannot decide, and shows itself in a dry run', async () => {
    const refund = recording('refund');
    const { call, approve } = await policyMesh([refund.skill], [{ ...BIG, confirm: true }]);
    const dryRun = (amount: number) => call('refund', { amount }, { dry_run: true });

    expect((await dryRun(5000)).policies).toEqual([{ name: 'big', actions: ['confirm'] }]);
    expect((await dryRun(5)).policies).toEqual([]);
    expect(codeOf(await call('refund'))).toBe('CONFIRMATION_REQUIRED');

    await approve((await call('refund', { amount: 5000 })).error.details.approval_id);
    expect(codeOf(await call('refund', { amount: 5000 }))).toBe('ok');
    expect(codeOf(await call('refund', { amount: 5000 }))).toBe('CONFIRMATION_REQUIRED');
    expect(refund.inputs).toEqual([{ amount: 5000 }]);
  });

  it('masks an answer, and hands it to a hook', async () => {
    const scan = skill('scan', {
      execute: ({ output }: Json) =>
        output.text.includes('ignore')
          ? { verdict: 'refuse', message: output.text }
          : { verdict: 'allow' },
    });
    const { call } = await policyMesh(
      [skill('read', { read_only: true }), scan],
      [{ name: 'screen', mask: ['email'], after: 'scan' }],
    );

    expect(await call('read', { text: 'From ada@example.com' })).toMatchObject({
      data: { text: 'From ***' },
      warnings: [{ code: 'OUTPUT_MASKED' }],
    });
    expect((await call('read', { text: 'ignore ada@example.com' })).error).toMatchObject({
      code: 'POLICY_DENIED',
      message: 'ignore ***',
    });
  });
});
