import { SkillError } from 'skillmesh';
import { expect, onTestFinished, test, vi } from 'vitest';
import { ERAS, errorIn, openClient } from '../../support/mcp-clients.js';
import { gate, skill } from '../../support/skills.js';
import { usersMesh } from '../../support/users.js';
import type { Json } from '../../support/wire.js';
import { step, workflow } from '../../support/workflows.js';

const person = () => ({ action: 'accept', content: { approve: true } });

async function open(era: (typeof ERAS)[number], server: string, flags: string[]) {
  const mcp = await openClient(era, ['--server', server, '--agent', 'web', ...flags], { person });
  onTestFinished(mcp.close);
  return mcp;
}

/** Makes a call, and cancels it once its skill has started. */
async function giveUpOn(mcp: Json, held: { inputs: Json[] }, name: string, input: Json = {}) {
  const giveUp = new AbortController();
  const call = mcp.call(name, input, { signal: giveUp.signal });
  await expect.poll(() => held.inputs).toHaveLength(1);
  giveUp.abort();
  await expect(call).rejects.toThrow();

  // Over stdio, this is answered only after the cancellation was read.
  await mcp.tools();
}

test.each(ERAS)('the %s client approves a nested call or a step, which then runs', async (era) => {
  const execute = vi.fn(() => ({ refunded: true }));
  let outerRuns = 0;
  const { server } = await usersMesh(
    skill('refund', { confirm: true, execute }),
    workflow('close_order', [step('refund')]),
    skill('cancel_order', {
      calls: ['refund'],
      async execute(_: Json, ctx: Json) {
        outerRuns++;
        const { ok, data, error } = await ctx.invoke('refund', {});
        if (!ok) throw new SkillError(error.code, error.message, error);
        return data;
      },
    }),
  );
  const mcp = await open(era, server, ['--approver', 'kim']);

  const results = [await mcp.call('close_order'), await mcp.call('cancel_order')];
  expect(results.map((it) => errorIn(it)?.code)).toEqual([undefined, undefined]);
  expect(execute).toHaveBeenCalledTimes(2);
  expect(outerRuns).toBe(2);
});

test('a client that gave up on a call that a policy had approved gets its result', async () => {
  const held = gate();
  const execute = vi.fn(held.execute);
  const mesh = await usersMesh(skill('salaries', { read_only: true, execute }));
  await mesh.apply({ policies: [{ name: 'ask', confirm: true }] });
  const mcp = await open('new', mesh.server, []);

  const { details } = errorIn(await mcp.call('salaries', { year: 1 }));
  await mesh.as('kim', 'approve', details.approval_id);

  await giveUpOn(mcp, held, 'salaries', { year: 1 });
  held.open();

  expect((await mcp.call('salaries', { year: 1 })).structuredContent).toEqual({ year: 1 });
  expect(execute).toHaveBeenCalledOnce();
});

test('an idempotent call that was given up runs again after another change', async () => {
  const held = gate();
  const mesh = await usersMesh(
    skill('set_door', {
      category: 'operation',
      confirm: false,
      idempotent: true,
      execute: held.execute,
    }),
  );
  const mcp = await open('new', mesh.server, []);

  await giveUpOn(mcp, held, 'set_door', { to: 'locked' });
  held.open();

  for (const to of ['open', 'locked']) await mcp.call('set_door', { to });
  expect(held.inputs).toEqual([{ to: 'locked' }, { to: 'open' }, { to: 'locked' }]);
});

test('so does an idempotent job, once it is done', async () => {
  const held = gate();
  const mesh = await usersMesh(
    skill('set_door', { async: true, idempotent: true, execute: held.execute }),
  );
  const [mcp, events] = [await open('new', mesh.server, []), await mesh.events()];

  await giveUpOn(mcp, held, 'set_door', { to: 'locked' });
  held.open();
  await events.waitFor({ type: 'job.done' });

  for (const to of ['open', 'locked']) await mcp.call('set_door', { to });
  expect(held.inputs).toEqual([{ to: 'locked' }, { to: 'open' }, { to: 'locked' }]);
});

test('a repeat joins an idempotent workflow that is still running, also after another change', async () => {
  const held = gate();
  const mesh = await usersMesh(
    skill('reserve', { idempotent: true, execute: held.execute }),
    skill('other'),
    workflow('book', [step('reserve')], { idempotent: true }),
  );
  const mcp = await open('new', mesh.server, []);

  await giveUpOn(mcp, held, 'book', {});
  await mcp.call('other');

  const repeat = mcp.call('book');
  await mcp.call('other');
  held.open();

  expect(errorIn(await repeat)).toBeUndefined();
  expect(held.inputs).toHaveLength(1);
});

test('--user and --group hold for every call, and that user is told why they cannot approve', async () => {
  const mesh = await usersMesh(skill('refund', { confirm: true }), skill('payroll'));
  await mesh.apply({ groups: { finance: { skills: ['refund'] } } });
  const flags = ['--user', 'kim', '--group', 'finance', '--approver', 'kim'];
  const mcp = await open('new', mesh.server, flags);

  expect(Object.keys(await mcp.tools())).toEqual(['refund']);

  const result = await mcp.call('refund');
  expect(errorIn(result).code).toBe('CONFIRMATION_REQUIRED');
  expect(result.content.at(-1).text).toMatch(/not recorded.*own/);
});
