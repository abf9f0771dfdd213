import { SkillError } from 'skillmesh';
import { expect, test } from 'vitest';
import { CORE, echoing, SESSION, TAKES_TOKEN, TOKEN, tokenMesh } from '../support/secrets.js';
import { codeOf, gate, skill } from '../support/skills.js';
import type { Json } from '../support/wire.js';
import { step, workflow } from '../support/workflows.js';

const REFUSED = {
  code: 'REFUSED',
  message: '401 for ?key=***',
  suggestion: 'Replace "***".',
  details: { sent: [{ token: '***' }], '***': 'revoked' },
};
const USED = { said: 'used ***', length: TOKEN.length };

const ANY = { type: 'object', additionalProperties: true };
const binding = (bind: Json, properties: Json = {}) => ({
  bind,
  input_schema: {
    ...ANY,
    properties: { ...Object.fromEntries(Object.keys(bind).map((it) => [it, {}])), ...properties },
  },
});

function refuse(message: string): never {
  throw new SkillError('REFUSED', message);
}

const expectClean = (...values: unknown[]) => expect(JSON.stringify(values)).not.toContain(CORE);

test('a bound token comes back in no error, output, replay, job, progress, dry run or skill zone', async () => {
  const held = gate();
  const mesh = await tokenMesh([
    echoing('pay'),
    echoing('pay_later', {
      async: true,
      bind: { token: 'Bearer {{user.token}}' },
      async execute({ token }: Json, ctx: Json) {
        const bare = token.slice('Bearer '.length);
        ctx.progress({ at: `trying ${bare}` });
        await held.execute({});
        refuse(`bad ${bare}`);
      },
    }),
  ]);

  expect((await mesh.invoke('pay', { fail: true })).error).toMatchObject(REFUSED);
  expect((await mesh.invoke('pay', { id: 7 }, { dry_run: true })).data.summary).toBe(
    'Would use *** for 7',
  );

  const paid = await mesh.invoke('pay', {}, { task_id: 't' });
  expect(paid).toMatchObject({ data: USED, warnings: [{ code: 'OUTPUT_MASKED' }] });
  expect(await mesh.ann.context({ op: 'get', zone: 'skill', call_id: paid.call_id })).toMatchObject(
    { data: { input: { token: '***' }, output: USED, notes: { used: '***' } } },
  );

  for (const _time of ['first', 'again']) {
    const keyed = await mesh.invoke('pay', { fail: true }, { idempotency_key: 'k' });
    expect(keyed.error).toMatchObject(REFUSED);
  }

  // The job outlives its session, so it must bring along what to hide.
  await mesh.firstRunner.close();
  const job = await mesh.invoke('pay_later');
  await mesh.ann.context({ op: 'end', zone: 'user', ...SESSION });
  await mesh.runner({ skills: mesh.skills });

  await expect
    .poll(async () => ((await mesh.ann.job('get', job.data.job_id)) as Json).data.progress)
    .toEqual({ at: 'trying ***' });
  held.open();
  expect((await mesh.resultOf(job)).error.message).toBe('bad ***');
});

test('a value that is not sensitive is hidden in errors alone, and short ones garble nothing', async () => {
  const mesh = await tokenMesh([
    skill('say', {
      ...binding({ who: '{{user.who}}', agent: '{{caller.agent}}-agent' }),
      errors: ['REFUSED'],
      execute: ({ who, text }: Json) => (text ? refuse(text) : who),
    }),
    skill('crash', {
      ...binding({ key: '{{user.long}}' }),
      execute({ key }: Json) {
        throw new Error(`${'.'.repeat(280)}${key}`);
      },
    }),
    skill(
      'strict',
      binding(
        { who: '{{user.cards}}' },
        { who: { ...ANY, additionalProperties: { type: 'string' } } },
      ),
    ),
    skill('picky', binding({ who: '{{user.who[user.token]}}' })),
  ]);
  const who = { lang: 'en', n: 1, plan: 'free', pin: 90210, mail: { work: 'ada@example.com' } };
  await mesh.set({ who, long: CORE.repeat(5), cards: { [`DE89${CORE}`]: 5 } });
  const said = async (text: string) => (await mesh.invoke('say', { text })).error.message;

  expect(await mesh.invoke('say')).toMatchObject({ data: who, warnings: [] });
  expect(await said('free plan of ada%40example.com, pin 90210')).toBe('*** plan of ***, pin ***');

  const ordinary = 'The freezer of ann-agent is not enabled for 1 mail in lang en (c-1742).';
  expect(await said(ordinary)).toBe(ordinary);

  expect((await mesh.invoke('crash')).error.message).toMatch(/\.\*\*\*…$/);
  expect((await mesh.invoke('strict')).error).toMatchObject({
    message: 'who.***: expected a string, got a number',
    details: { fields: [{ field: 'who.***' }] },
  });
  expect((await mesh.invoke('picky')).error.message).toContain('No such key: ***');
});

test("steps, nested calls and fallbacks hide what was passed to them, and so do a workflow's own words", async () => {
  const unbound = { bind: undefined, capture: true };
  const mesh = await tokenMesh([
    echoing('marked', unbound),
    echoing('unmarked', { ...unbound, input_schema: ANY }),
    workflow('flow', [step('marked', { token: '{{user.token}}', fail: '{{input.fail}}' })], {
      input_schema: ANY,
      output: { step: '{{task.marked}}', own: '{{user.token}}' },
    }),
    workflow('loose', [step('unmarked', { token: '{{user.token}}' })]),
    workflow('blunt', [{ fail: { code: 'REFUSED', message: 'No {{user.token}}.' } }], {
      errors: ['REFUSED'],
    }),
    echoing('outer', {
      calls: ['unmarked'],
      execute: async ({ token }: Json, ctx: Json) => ({
        got: JSON.stringify(await ctx.invoke('unmarked', { token })).includes(CORE),
      }),
    }),
    echoing('broken', {
      read_only: true,
      fallback: 'unmarked',
      execute: () => Promise.reject(new Error('down')),
    }),
  ]);
  const events = await mesh.events();

  const flow = await mesh.invoke('flow', {}, { task_id: 't' });
  expect(flow.data).toEqual({ step: USED, own: '***' });

  const failed = await mesh.invoke('flow', { fail: true });
  expect(failed.error.message).toContain(REFUSED.message);

  const plan = await mesh.invoke('flow', {}, { dry_run: true });
  expect(plan.data.summary).toBe('marked = marked {"token":"***"}');

  const zone: Json = await mesh.ann.context({ op: 'get', zone: 'skill', call_id: flow.call_id });
  expect(zone.data.notes.context.user).toEqual({ token: '***' });

  expect((await mesh.invoke('blunt')).error.message).toContain('No ***.');
  expect((await mesh.invoke('outer')).data).toEqual({ got: false });
  expect((await mesh.invoke('broken', { fail: true })).error).toMatchObject(REFUSED);

  // No field is marked on this way, so only the output may have the value.
  const loose = await mesh.invoke('loose');
  expect(loose.data.said).toBe(`used ${TOKEN}`);

  const [event] = await events.waitFor({ trace_id: loose.trace_id, skill: 'unmarked' });
  expect(event).toMatchObject({ input: { token: '***' }, output: USED });
  expectClean(failed, zone, await events.stored(), mesh.lines);
});

test('an approver sees what is not sensitive, the agent sees neither, and the skill gets both', async () => {
  const { properties } = TAKES_TOKEN.input_schema;
  const mesh = await tokenMesh([
    echoing('pay', {
      ...binding(
        { token: '{{user.token}}', id: '{{user.id}}', cvv: '{{user.cvv}}' },
        { ...properties, cvv: { writeOnly: true } },
      ),
      confirm: true,
    }),
    echoing('send', { bind: undefined }),
    workflow('inner', [step('send', { token: 'Bearer {{input.key}}' })], { input_schema: ANY }),
    workflow('flow', [step('inner', { key: '{{user.token}}', id: '{{user.id}}' })], {
      confirm: true,
    }),
  ]);
  await mesh.set({ cvv: '123' });

  const asked = await mesh.invoke('pay', { payee: '123' });
  expect(asked.error.details.summary).toBe('Would use *** for ***');

  const { data: shown } = await mesh.decide('approve', asked.error.details.approval_id);
  expect(shown.summary).toBe('Would use *** for c-1742');
  expect(shown.input).toEqual({ token: '***', cvv: '***', id: 'c-1742', payee: '123' });
  expect((await mesh.invoke('pay', { payee: '123' })).data).toEqual(USED);

  const flow = await mesh.invoke('flow');
  const { approvals } = (await mesh.decide('list')).data;
  expect(codeOf(flow)).toBe('CONFIRMATION_REQUIRED');
  expect(approvals).toMatchObject([
    {
      summary: 'inner = inner {"key":"***","id":"c-1742"}',
      context: { user: { token: '***', id: 'c-1742' } },
    },
  ]);
  expectClean(asked, shown, flow, approvals);
});

test("a policy's hook can hand back a step's input with its token intact", async () => {
  const mesh = await tokenMesh([
    echoing('send', { bind: undefined }),
    workflow('flow', [step('send', { token: '{{user.token}}' })]),
    skill('amend', {
      read_only: true,
      execute: ({ input }: Json) => ({ verdict: 'change', input }),
    }),
  ]);
  await mesh.apply({ policies: [{ name: 'amend', skills: ['send'], before: 'amend' }] });

  expect((await mesh.invoke('flow')).data).toEqual(USED);
});

test('an operator who looks at a failed undo sees no token, even after another router has retried it', async () => {
  const undo = { skill: 'cancel', input: { token: '{{user.token}}', fail: true } };
  const mesh = await tokenMesh([
    skill('book'),
    echoing('cancel', { bind: undefined }),
    workflow('trip', [step('book', {}, { undo }), { fail: { code: 'REFUSED', message: 'No.' } }], {
      errors: ['REFUSED'],
    }),
  ]);
  const events = await mesh.events();
  const { run_id } = (await mesh.invoke('trip')).error.details;

  await mesh.ask('skill.admin.effects', { op: 'retry', run_id });
  await events.waitFor({ type: 'call.failed', skill: 'cancel' }, 2);

  await expect
    .poll(async () => (await mesh.ask('skill.admin.effects', { op: 'get', run_id })).data?.effects)
    .toMatchObject([
      {
        state: 'not_undone',
        undo: { input: { token: '***' } },
        error: { message: REFUSED.message },
      },
    ]);
});
