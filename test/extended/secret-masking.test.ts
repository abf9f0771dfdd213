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

test("on_error and a calling skill read an error's details as they were, and the agent does not", async () => {
  const details = { customer: 'c-1742', limit: 5000, token: TOKEN };
  const execute = () => Promise.reject(new SkillError('REFUSED', 'Not c-1742.', { details }));
  const fields = { errors: ['REFUSED'], execute };
  const watched: Json[] = [];
  const on_error = { steps: [step('note', { seen: '{{error.details}}' })] };

  const mesh = await tokenMesh([
    skill('charge', {
      ...fields,
      ...binding(
        { id: '{{user.id}}', limit: '{{user.limit}}', token: '{{user.token}}' },
        TAKES_TOKEN.input_schema.properties,
      ),
    }),
    skill('note'),
    workflow('passes_on', [step('charge')]),
    workflow('handles', [step('charge', {}, { on_error })]),
    workflow('handles_inner', [step('passes_on', {}, { on_error })]),
    workflow('relays', [step('calls', { also: '{{user.limit > 0}}' })]),
    skill('watch', {
      read_only: true,
      execute(input: Json) {
        watched.push(input.error.details);
        return { verdict: 'allow' };
      },
    }),
    skill('calls', {
      ...binding({ id: '{{user.id}}' }),
      calls: ['charge'],
      execute: async (_: Json, ctx: Json) => (await ctx.invoke('charge', {})).error.details,
    }),
  ]);
  await mesh.set({ limit: 5000 });
  const seen = { ...details, token: '***' };

  expect((await mesh.invoke('handles')).data).toEqual({ seen });
  expect((await mesh.invoke('handles_inner')).data).toEqual({ seen: { ...seen, step: 'charge' } });
  // A skill learns no value of the user zone that it was not given.
  expect((await mesh.invoke('calls')).data).toEqual({ ...seen, limit: '***' });
  expect((await mesh.invoke('relays')).data).toEqual({ ...seen, limit: '***' });

  await mesh.apply({ policies: [{ name: 'watch', skills: ['charge'], after: 'watch' }] });
  expect((await mesh.invoke('handles')).data).toEqual({ seen });
  expect(watched).toEqual([{ customer: '***', limit: '***', token: '***' }]);

  for (const _time of ['first', 'again']) {
    const { error } = await mesh.invoke('passes_on', {}, { idempotency_key: 'k' });
    expect(error.details).toEqual({ customer: '***', limit: '***', token: '***', step: 'charge' });
  }
});

test('an unmarked token that a step has bound and returned is on no record of its workflow', async () => {
  const onRecord = { audit: 'full', capture: true };
  const mesh = await tokenMesh([
    echoing('pay', binding({ token: '{{user.token}}' })),
    skill('note', onRecord),
    workflow('flow', [step('pay'), step('note', { said: '{{task.pay.said}}' })], onRecord),
  ]);
  const events = await mesh.events();

  const { data, trace_id } = await mesh.invoke('flow');
  expect(data).toEqual({ said: `used ${TOKEN}` });
  await events.waitFor({ trace_id, skill: 'flow' });

  // The input and output of `note`, and the output of `flow`.
  const audit = async () => JSON.stringify(await mesh.ask('skill.admin.audit', {}));
  await expect.poll(async () => (await audit()).match(/used /g)).toHaveLength(3);
  expectClean(await audit(), await events.stored());
});

test('a value that only chooses a token, or stands beside it, stays in the output', async () => {
  const execute = ({ token }: Json) => ({ token, country: 'Germany', account: 'Savings' });
  const choosing = (name: string, token: string) => echoing(name, { bind: { token }, execute });

  const mesh = await tokenMesh([
    choosing('by_test', "{{user.country == 'Germany' ? user.token : user.id}}"),
    choosing('by_key', "{{'Bearer ' + user.accounts[user.country].token}}"),
    echoing('send', { bind: undefined, execute }),
    workflow('flow', [step('send', { token: '{{user.accounts[input.at].token}}' })], {
      input_schema: ANY,
    }),
  ]);
  await mesh.set({ country: 'Germany', accounts: { Germany: { name: 'Savings', token: TOKEN } } });

  for (const name of ['by_test', 'by_key', 'flow']) {
    const { data } = await mesh.invoke(name, { at: 'Germany' });
    expect(data).toEqual({ token: '***', country: 'Germany', account: 'Savings' });
  }
});

test('a token is sensitive also where an inner workflow picks it from a computed input', async () => {
  const mesh = await tokenMesh([
    echoing('send', { bind: undefined }),
    workflow('inner', [step('send', { token: '{{input.keys[input.at].token}}' })], {
      input_schema: ANY,
    }),
    workflow(
      'outer',
      [step('inner', { keys: '{{has(user.keys) ? user.keys : []}}', at: 'main' })],
      {
        confirm: true,
      },
    ),
  ]);
  await mesh.set({ keys: { main: { token: TOKEN } } });

  await mesh.invoke('outer');
  const { approvals } = (await mesh.decide('list')).data;
  expect(approvals).toMatchObject([{ context: { user: { keys: { main: { token: '***' } } } } }]);
});

test('a masked output warns also when it is replayed or cached, so that no step acts on it', async () => {
  const mesh = await tokenMesh([
    echoing('pay'),
    echoing('look', { read_only: true, cache_ttl_ms: 60_000, execute: (input: Json) => input }),
    skill('send'),
    workflow('flow', [step('look'), step('send', { to: '{{task.look.token}}' })]),
  ]);

  for (const _time of ['first', 'again']) {
    const { warnings } = await mesh.invoke('pay', {}, { idempotency_key: 'k' });
    expect.soft(warnings.map(({ code }: Json) => code)).toContain('OUTPUT_MASKED');
    expect(codeOf(await mesh.invoke('flow'))).toBe('WORKFLOW_FAILED');
  }
});

test("an error names a field of the input, even if a user's value is the same word", async () => {
  const { bind, input_schema } = binding({ via: '{{user.via}}' }, { email: { type: 'string' } });
  const mesh = await tokenMesh([
    skill('notify', { bind, input_schema: { ...input_schema, required: ['email'] } }),
  ]);
  await mesh.set({ via: 'email' });

  expect((await mesh.invoke('notify')).error).toMatchObject({
    message: expect.stringMatching(/^email: missing/),
    details: { fields: [{ field: 'email' }] },
  });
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
