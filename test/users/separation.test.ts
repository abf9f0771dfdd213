import { SkillError } from 'skillmesh';
import { testSkill } from 'skillmesh/testing';
import { expect, test } from 'vitest';
import { codeOf, gate, skill } from '../support/skills.js';
import { ALICE, BOB, usersMesh } from '../support/users.js';
import { step, workflow } from '../support/workflows.js';

const whoami = skill('whoami', {
  read_only: true,
  input_schema: { type: 'object', properties: { who: {}, groups: {}, agent: {} } },
  bind: { who: '{{caller.user}}', groups: '{{caller.groups}}', agent: '{{caller.agent}}' },
});

test('the user reaches nested calls, steps, fallbacks and jobs, and their events', async () => {
  const mesh = await usersMesh(
    whoami,
    skill('outer', {
      calls: ['whoami'],
      execute: async (_input, ctx) => (await ctx.invoke('whoami', {}, { on_behalf_of: BOB })).data,
    }),
    workflow('flow', [step('outer')]),
    skill('broken', {
      read_only: true,
      fallback: 'whoami',
      retry: { max_attempts: 1 },
      execute() {
        throw new SkillError('SKILL_UNAVAILABLE', 'Away.');
      },
    }),
  );
  const events = await mesh.events();
  const herself = { who: ALICE.id, groups: ['support'], agent: 'web' };

  for (const name of ['whoami', 'outer', 'flow', 'broken'])
    expect((await mesh.alice.invoke(name, {})).data, name).toEqual(herself);

  const started = await mesh.alice.invoke('flow', {}, { async: true });
  expect((await mesh.alice.job('wait', started.data.job_id)).data.result.data).toEqual(herself);

  await events.waitFor({ type: 'job.done' });
  const ofAgent = await events.stored({ agent: 'web' });
  expect(new Set(ofAgent.map(({ user }) => user))).toEqual(new Set([ALICE.id]));
});

test('a skill learns who the user is only through bind, and no input or option says otherwise', async () => {
  const mesh = await usersMesh(whoami);
  const wire = await mesh.wire();
  const requests = await wire.listen('skill.run.>');
  await mesh.runner({ skills: [skill('echo')] });

  await mesh.alice.invoke('echo', { text: 'hello' });
  await expect.poll(() => JSON.stringify(requests)).toContain('hello');
  expect(JSON.stringify(requests)).not.toMatch(/alice|support/);

  const forged = await mesh.alice.invoke('whoami', { who: 'bob' }, { on_behalf_of: BOB });
  expect(forged).toMatchObject({ data: { who: ALICE.id }, warnings: [{ code: 'INPUT_IGNORED' }] });

  expect((await mesh.web.invoke('whoami', { who: 'bob' })).error).toMatchObject({
    code: 'CONTEXT_MISSING',
    message: '{{caller.user}} has no value without on_behalf_of.',
  });
});

test('keys and cached results of one user are never those of another, or of the agent', async () => {
  let count = 0;
  const execute = (_input, ctx) => ({ count: ++count, key: ctx.idempotencyKey });
  const mesh = await usersMesh(
    skill('pay', { execute }),
    skill('look', { read_only: true, cache_ttl_ms: 60_000, execute }),
  );
  const otherAlice = (await mesh.client('app')).onBehalfOf(ALICE);
  const callers = [mesh.alice, mesh.bob, mesh.web, otherAlice];

  async function everyone(name: string, options = {}) {
    const outputs = [];
    for (const caller of callers) outputs.push((await caller.invoke(name, {}, options)).data);
    return outputs;
  }

  const paid = await everyone('pay', { idempotency_key: 'k' });
  expect(paid.map((it) => it.count)).toEqual([1, 2, 3, 4]);
  expect(new Set(paid.map((it) => it.key)).size).toBe(4);
  expect(await everyone('pay', { idempotency_key: 'k' })).toEqual(paid);

  const seen = await everyone('look');
  expect(seen.map((it) => it.count)).toEqual([5, 6, 7, 8]);
  expect(await everyone('look')).toEqual(seen);

  // A key stays hers when her groups change, and a cached result does not.
  const moved = mesh.web.onBehalfOf({ ...ALICE, groups: ['finance'] });
  expect((await moved.invoke('pay', {}, { idempotency_key: 'k' })).data).toEqual(paid[0]);
  expect((await moved.invoke('look', {})).data.count).toBe(9);
});

test('zones, jobs and finds of one user are closed to another, and to the agent', async () => {
  const held = gate();
  const mesh = await usersMesh(skill('slow', { execute: held.execute }), skill('echo'));
  const { alice, bob, web } = mesh;
  const ids = { session_id: 's', task_id: 't' };

  for (const zone of ['user', 'task'])
    await alice.context({ op: 'set', zone, ...ids, values: { mine: 1 } });
  const { call_id } = await alice.invoke('echo', {}, ids);
  const { job_id } = (await alice.invoke('slow', {}, { async: true })).data;
  const { decision_id } = (await alice.find('echo')).data;

  for (const other of [bob, web]) {
    for (const zone of ['user', 'task', 'skill'])
      expect((await other.context({ op: 'get', zone, ...ids, call_id })).data).toEqual({});
    for (const zone of ['user', 'task']) await other.context({ op: 'end', zone, ...ids });

    for (const op of ['get', 'wait', 'cancel'])
      expect(codeOf(await other.job(op, job_id))).toBe('JOB_NOT_FOUND');
    expect(codeOf(await other.feedback(decision_id))).toBe('REQUEST_INVALID');
  }

  held.open();
  expect((await web.job('wait', job_id, { on_behalf_of: ALICE })).data.result.ok).toBe(true);
  expect(codeOf(await alice.feedback(decision_id))).toBe('ok');
  for (const zone of ['user', 'task'])
    expect((await alice.context({ op: 'get', zone, ...ids })).data).toEqual({ mine: 1 });
  expect((await alice.context({ op: 'get', zone: 'skill', call_id })).data.skill).toBe('echo');
});

test('a user that cannot be read is refused, and never taken for no user', async () => {
  const held = gate();
  const mesh = await usersMesh(skill('act', { execute: held.execute }));
  const bodies = {
    invoke: { skill: 'act' },
    list: {},
    describe: { skill: 'act' },
    find: { query: 'act' },
    feedback: { decision_id: 'd' },
    context: { op: 'get', zone: 'user', session_id: 's' },
    job: { op: 'get', job_id: 'j' },
    decision: { approval_id: 'a' },
  };

  for (const on_behalf_of of [null, 'alice', {}, { id: '' }, { id: 7 }, { id: 'a', groups: 'b' }]) {
    for (const [verb, body] of Object.entries(bodies)) {
      const { error } = await mesh.request(`skill.${verb}.web`, { ...body, on_behalf_of });
      expect(error.code, verb).toBe('REQUEST_INVALID');
      expect(error.message, verb).toContain('on_behalf_of');
    }
  }
  expect(held.inputs).toEqual([]);
  expect(() => mesh.web.onBehalfOf(undefined)).toThrow('needs a user');

  await mesh.alice.close();
  expect(codeOf(await mesh.bob.list())).toBe('ok');
});

test('a workflow reads the caller, and its conditions the time', async () => {
  const mesh = await usersMesh(
    workflow(
      'greet',
      [
        {
          id: 'desk',
          when: "'finance' in caller.groups",
          value: 'money',
          else: [{ id: 'desk', value: 'help' }],
        },
        { id: 'late', when: "now > timestamp('2020-01-01T00:00:00Z')", value: true },
        { id: 'early', when: "now < timestamp('2020-01-01T00:00:00Z')", value: true },
      ],
      {
        output: {
          to: '{{caller.user}}',
          desk: '{{task.desk}}',
          late: '{{task.late}}',
          early: '{{task.early}}',
        },
      },
    ),
  );

  expect((await mesh.alice.invoke('greet', {})).data).toEqual({
    to: ALICE.id,
    desk: 'help',
    late: true,
  });
  const keyed = await mesh.bob.invoke('greet', {}, { idempotency_key: 'k' });
  expect(keyed.data).toEqual({ to: 'bob', desk: 'money', late: true });

  await expect(testSkill(workflow('clock', [{ id: 'at', value: '{{now}}' }]))).rejects.toThrow(
    'only a condition can read now',
  );
});
