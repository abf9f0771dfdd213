import { describe, expect, it } from 'vitest';
import { objectOf, policyMesh, recording } from '../../support/policies.js';
import { codeOf, gate, skill } from '../../support/skills.js';
import type { Json } from '../../support/wire.js';

const ALLOW = { verdict: 'allow' };
const hook = (execute: (input: Json, ctx: Json) => unknown, fields: Json = {}) =>
  recording('guard', { execute, ...fields });

/** It gives the verdict that the caller has put in the input. */
const obedient = () => hook(({ input }) => input.verdict);

const PAY = objectOf({ amount: { type: 'number' }, verdict: {}, account: { type: 'string' } });
const BEFORE = { name: 'check', skills: ['pay'], before: 'guard' };
const AFTER = { name: 'check', skills: ['pay'], after: 'guard' };

describe('a before hook', () => {
  it('is told of the call, without its bound fields, and really runs for a dry run', async () => {
    const guard = hook(({ input }) => ({ verdict: 'change', input: { amount: input.amount * 2 } }));
    const pay = recording('pay', { input_schema: PAY, bind: { account: '{{caller.user}}' } });
    const { ann } = await policyMesh([guard.skill, pay.skill], [BEFORE]);
    const kim = ann.onBehalfOf({ id: 'kim', groups: ['staff'] });

    await kim.invoke('pay', { amount: 1 });
    expect(codeOf(await kim.invoke('pay', { amount: 1 }, { dry_run: true }))).toBe('ok');

    const told = {
      ...{ policy: 'check', phase: 'before', skill: 'pay', version: expect.any(String) },
      caller: { agent: 'ann', user: 'kim', groups: ['staff'] },
      input: { amount: 1 },
    };
    expect(guard.inputs).toEqual([
      { ...told, dry_run: false },
      { ...told, dry_run: true },
    ]);
    expect(pay.inputs).toEqual([{ amount: 2, account: 'kim' }]);
  });

  it('refuses the call by anything but a sound verdict, and gets round no check', async () => {
    const pay = recording('pay', {
      input_schema: PAY,
      bind: { account: '{{caller.agent}}' },
      confirm: 'input.amount == 50',
    });
    const { call } = await policyMesh(
      [obedient().skill, pay.skill],
      [
        { name: 'big', skills: ['pay'], when: 'input.amount > 100', deny: 'Too much.' },
        { name: 'odd', skills: ['pay'], when: 'input.amount == 13', confirm: true },
        BEFORE,
      ],
    );
    const change = (input: Json) => ({ verdict: 'change', input });

    for (const [verdict, message] of [
      [{ verdict: 'refuse', message: 'Not today.' }, 'Not today.'],
      [true, 'got no verdict from guard'],
      [{ verdict: 'ok' }, 'got no verdict from guard'],
      [{ verdict: 'change' }, 'input: missing'],
      [{ ...ALLOW, input: {} }, 'does not go with "allow"'],
      [change({ amount: 'much' }), 'made the input invalid'],
      [change({ amount: 1, account: 'bob' }), 'may not set account'],
      [change({ amount: 500 }), 'Too much.'],
    ]) {
      expect((await call('pay', { amount: 1, verdict })).error).toMatchObject({
        code: 'POLICY_DENIED',
        message: expect.stringContaining(`${message}`),
        retryable: false,
      });
    }
    for (const [amount, changed] of [
      [1, 13],
      [13, 1],
      [1, 50],
      [50, 1],
    ]) {
      const answer = await call('pay', { amount, verdict: change({ amount: changed }) });
      expect(codeOf(answer)).toBe('CONFIRMATION_REQUIRED');
    }
    expect(pay.inputs).toEqual([]);
  });

  it('refuses the call if it crashes or times out, which takes no fallback and opens no breaker', async () => {
    const guard = hook(
      ({ input }) =>
        input.hang
          ? new Promise(() => {})
          : input.ok
            ? ALLOW
            : Promise.reject(new Error('private')),
      { timeout_ms: 1000, breaker: false },
    );
    const spare = recording('spare');
    const { call } = await policyMesh(
      [guard.skill, skill('pay', { fallback: 'spare' }), spare.skill],
      [BEFORE],
    );

    expect((await call('pay', { hang: true })).error).toMatchObject({
      code: 'POLICY_DENIED',
      retryable: true,
    });
    for (let count = 0; count < 25; count++) {
      const { error } = await call('pay');
      expect(error.message).toBe(
        'The policy check got no verdict from guard: it gave EXECUTION_ERROR.',
      );
    }
    expect(codeOf(await call('pay', { ok: true }))).toBe('ok');
    expect(spare.inputs).toEqual([]);
  });

  it('is not asked about its own calls, for which every other policy holds', async () => {
    const guard = hook(
      async (_, ctx) => {
        const codes = [await ctx.invoke('lookup', {}), await ctx.invoke('secret', {})].map(codeOf);
        return codes.join() === 'ok,POLICY_DENIED' ? ALLOW : codes;
      },
      { calls: ['lookup', 'secret'] },
    );
    const outer = skill('outer', {
      calls: ['lookup'],
      execute: (_: Json, ctx: Json) => ctx.invoke('lookup', {}),
    });
    const { call } = await policyMesh(
      [guard.skill, outer, skill('lookup'), skill('secret')],
      [
        { name: 'all', before: 'guard' },
        { name: 'closed', skills: ['secret', 'guard'], deny: true },
      ],
    );

    expect(codeOf((await call('outer')).data)).toBe('ok');
    expect(guard.inputs.map((it) => it.skill)).toEqual(['outer', 'lookup']);
    expect(codeOf(await call('guard'))).toBe('POLICY_DENIED');
  });

  it('needs no right of the caller, and must belong to the owner that the policy names', async () => {
    const mesh = await policyMesh([skill('pay')], []);
    const guard = hook(() => ALLOW, { owner: 'security' });
    await mesh.runner({ skills: [guard.skill], owner: 'security' });

    const apply = (owner: string) =>
      mesh.request('skill.admin.apply', {
        agents: { ann: { team: 'default' } },
        policies: [{ ...BEFORE, owner }],
      });

    expect((await apply('audit')).data.warnings).toEqual([
      expect.stringContaining('belongs to security'),
    ]);
    expect((await mesh.call('pay')).error).toMatchObject({
      code: 'POLICY_DENIED',
      retryable: false,
    });
    expect(guard.inputs).toEqual([]);

    await apply('security');
    expect(codeOf(await mesh.call('pay'))).toBe('ok');
    expect(codeOf(await mesh.call('guard'))).toBe('FORBIDDEN');
  });

  it('leaves a resumed workflow the input that it began with, whatever is applied meanwhile', async () => {
    const guard = hook(() => ({ verdict: 'change', input: { amount: 2 } }));
    const last = recording('last');
    const steps = [
      { id: 'first', skill: 'first' },
      { id: 'last', skill: 'last', input: { amount: '{{input.amount}}' } },
    ];
    const flow = skill('pay', { execute: undefined, input_schema: PAY, workflow: { steps } });
    const ask = { name: 'ask', skills: ['last'], confirm: true };
    const mesh = await policyMesh([guard.skill, skill('first'), last.skill, flow], [BEFORE, ask]);

    const { job_id } = (await mesh.call('pay', { amount: 1 }, { async: true })).data;
    await mesh.waitingFor(job_id, 'CONFIRMATION_REQUIRED');
    await mesh.apply([{ name: 'closed', skills: ['pay'], deny: true }, ask]);
    await mesh.approve((await mesh.job(job_id)).approval_id);

    expect(codeOf(await mesh.resultOf(job_id))).toBe('ok');
    expect(last.inputs).toEqual([{ amount: 2 }]);
    expect(guard.inputs).toHaveLength(1);
  });
});

describe("a hook's event", () => {
  it("names its policy, and captures none of the other skill's values", async () => {
    const mesh = await policyMesh(
      [hook(() => ALLOW, { capture: true }).skill, skill('pay')],
      [BEFORE],
    );
    const { call_id } = await mesh.call('pay', { pin: 'hunter2' });

    const [event] = await (await mesh.events()).waitFor({ parent_call_id: call_id });
    expect(event).toMatchObject({ skill: 'guard', hook_of: 'check' });
    expect(JSON.stringify(event)).not.toContain('hunter2');
  });
});

describe('a hook that is away', () => {
  it.each([BEFORE, AFTER])(
    'keeps the skill from running, and a job waits for it: %o',
    async (policy) => {
      const pay = recording('pay');
      const mesh = await policyMesh([pay.skill], [policy]);

      const { job_id } = (await mesh.call('pay', {}, { async: true })).data;
      expect((await mesh.call('pay')).error).toMatchObject({
        code: 'POLICY_DENIED',
        retryable: true,
      });
      await mesh.waitingFor(job_id, 'POLICY_DENIED');
      expect(pay.inputs).toEqual([]);

      await mesh.runner({ skills: [hook(() => ALLOW).skill] });
      expect(codeOf(await mesh.resultOf(job_id))).toBe('ok');

      await mesh.request('skill.admin.state', { skill: 'guard', state: 'disabled' });
      expect((await mesh.call('pay')).error).toMatchObject({
        code: 'POLICY_DENIED',
        retryable: true,
      });
      expect(pay.inputs).toHaveLength(1);
    },
  );
});

describe('an after hook', () => {
  it('judges a masked result that is recovered from a runner after its router has died', async () => {
    const held = gate();
    const guard = hook(({ output }) => ({ verdict: 'change', output: { seen: output } }));
    const mesh = await policyMesh(
      [guard.skill, skill('pay', { execute: held.execute, timeout_ms: 40_000 })],
      [{ ...AFTER, mask: ['email'] }],
    );
    const doomed = await mesh.routerProcess();
    await mesh.firstRouter.close();

    const answer = mesh.call(
      'pay',
      { to: 'ada@example.com' },
      { idempotency_key: 'k', timeout_ms: 40_000 },
    );
    await expect.poll(() => held.inputs).toHaveLength(1);
    await doomed.stop('SIGKILL');
    held.open();
    await mesh.router();

    expect((await answer).data).toEqual({ seen: { to: '***' } });
    expect(held.inputs).toHaveLength(1);
  });

  it.each(['stored', 'recovered'])(
    'judges a %s result, though only a changed input brought it in',
    async (kind) => {
      const held = gate();
      const guard = hook(({ phase }) =>
        phase === 'before' ? { verdict: 'change', input: { amount: 500 } } : { verdict: 'refuse' },
      );
      const mesh = await policyMesh(
        [guard.skill, skill('pay', { execute: held.execute, timeout_ms: 40_000 })],
        [BEFORE, { ...AFTER, name: 'big', when: 'input.amount > 100' }],
      );
      const pay = () =>
        mesh.call('pay', { amount: 5 }, { idempotency_key: 'k', timeout_ms: 40_000 });

      const doomed = kind === 'recovered' && (await mesh.routerProcess());
      if (doomed) await mesh.firstRouter.close();

      const first = pay();
      await expect.poll(() => held.inputs).toHaveLength(1);
      if (doomed) await doomed.stop('SIGKILL').then(() => mesh.router());
      held.open();

      expect([await first, await pay()].map(codeOf)).toEqual(['POLICY_DENIED', 'POLICY_DENIED']);
      expect(held.inputs).toHaveLength(1);
    },
  );

  it('changes an output, which is checked and masked, or an error', async () => {
    const pay = skill('pay', {
      read_only: true,
      output_schema: objectOf({ note: { type: 'string' } }),
      execute: ({ fail }: Json) => (fail ? Promise.reject(new Error('raw')) : { note: 'raw' }),
    });
    const { call } = await policyMesh([obedient().skill, pay], [{ ...AFTER, mask: ['email'] }]);
    const changing = (change: Json, fail = false) =>
      call('pay', { fail, verdict: { verdict: 'change', ...change } });

    expect((await changing({ output: { note: 'a@b.org', extra: 1 } })).data).toEqual({
      note: '***',
    });
    expect((await changing({ output: { note: [] } })).error.message).toContain(
      'made the output invalid',
    );
    expect((await changing({ error: { message: 'Clean.' } }, true)).error).toMatchObject({
      code: 'EXECUTION_ERROR',
      message: 'Clean.',
    });
  });

  it('withholds the result of an effect, which is told, and is neither repeated nor readable', async () => {
    let verdict: Json = { verdict: 'refuse' };
    const pay = recording('pay', { idempotent: true, execute: () => 'receipt' });
    const { call, ann } = await policyMesh([hook(() => verdict).skill, pay.skill], [AFTER]);
    const send = () => call('pay', {}, { idempotency_key: 'k', task_id: 't' });

    const first = await send();
    for (const { error } of [first, await send()]) {
      expect(error).toMatchObject({ code: 'POLICY_DENIED', retryable: false });
      expect(error.message).toContain('its effect happened');
    }
    const zone = await ann.context({
      op: 'get',
      zone: 'skill',
      task_id: 't',
      call_id: first.call_id,
    });
    expect(zone).toMatchObject({ data: { skill: 'pay' } });
    expect(JSON.stringify(zone)).not.toContain('receipt');

    verdict = ALLOW;
    expect((await send()).data).toBe('receipt');
    expect(pay.inputs).toHaveLength(1);
  });

  it("leaves a step's effect on the operator's list if it withholds the step's result", async () => {
    const flow = skill('flow', {
      execute: undefined,
      workflow: { steps: [{ id: 'pay', skill: 'pay', undo: { skill: 'refund' } }] },
    });
    const guard = hook(() => ({ verdict: 'refuse' }));
    const mesh = await policyMesh([guard.skill, skill('pay'), skill('refund'), flow], [AFTER]);

    expect((await mesh.call('flow')).error).toMatchObject({
      code: 'POLICY_DENIED',
      retryable: false,
    });
    const { runs } = (await mesh.request('skill.admin.effects', { op: 'list' })).data;
    expect(runs).toMatchObject([{ counts: { unknown: 1 } }]);
  });
});
