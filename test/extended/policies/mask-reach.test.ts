import { SkillError } from 'skillmesh';
import { describe, expect, it } from 'vitest';
import { runCli } from '../../support/cli.js';
import { policyMesh, recording } from '../../support/policies.js';
import { codeOf, skill } from '../../support/skills.js';
import type { Json } from '../../support/wire.js';

const MAIL = 'ada@example.com';
const HIDE = { name: 'hide', mask: ['email'] };
const TO = { to: '{{task.join.mail}}' };
const JOIN = { id: 'join', skill: 'join', undo: { skill: 'leave', input: TO } };
const SEND = { id: 'send', skill: 'send', input: TO };

async function flowMesh(steps: Json[], policy: Json, sendFields: Json = {}) {
  const [send, leave] = [recording('send', sendFields), recording('leave')];
  const skills = [
    skill('join', { execute: () => ({ mail: MAIL }) }),
    skill('fail', { errors: ['NO'], execute: () => Promise.reject(new SkillError('NO', 'No.')) }),
    skill('flow', { execute: undefined, workflow: { steps } }),
  ];
  const mesh = await policyMesh([...skills, send.skill, leave.skill], [policy]);
  return { ...mesh, sent: send.inputs, left: leave.inputs };
}

describe('a mask that covers a workflow and its steps', () => {
  it('gives later steps the real value, and the agent none of it', async () => {
    const { call, ann, sent } = await flowMesh([JOIN, SEND], HIDE);

    expect((await call('flow', {}, { task_id: 't' })).data).toEqual({ to: '***' });
    expect(sent).toEqual([{ to: MAIL }]);
    expect(await ann.context({ op: 'get', zone: 'task', task_id: 't' })).toMatchObject({
      data: { join: { mail: '***' }, send: { to: '***' } },
    });
  });

  it('gives an undo the real value', async () => {
    const { call, left } = await flowMesh([JOIN, { id: 'fail', skill: 'fail' }], HIDE);

    await call('flow');
    expect(left).toEqual([{ to: MAIL }]);
  });

  it('holds for the records of a step that it does not cover', async () => {
    const mesh = await flowMesh(
      [JOIN, SEND],
      { ...HIDE, except: ['send'] },
      {
        capture: true,
        errors: ['NO'],
        execute: ({ to }: Json) => Promise.reject(new SkillError('NO', `No ${to}`)),
      },
    );
    const events = await mesh.events();

    expect(JSON.stringify(await mesh.call('flow'))).not.toContain(MAIL);
    expect(mesh.sent).toEqual([{ to: MAIL }]);

    const [event] = await events.waitFor({ skill: 'send', type: 'call.failed' });
    expect(JSON.stringify(event)).toContain('No ***');
    expect(JSON.stringify(event)).not.toContain(MAIL);
  });
});

describe('a mask that covers only a step', () => {
  const policy = { ...HIDE, skills: ['join'] };

  it('lets no step with an effect, and no undo, run on ***', async () => {
    const { call, sent, left, events, server } = await flowMesh([JOIN, SEND], policy);
    const { error, trace_id } = await call('flow');

    expect([sent, left]).toEqual([[], []]);
    expect(error.message).toContain('***');
    expect(error.details.counts).toEqual({ not_undone: 1 });

    await (await events()).waitFor({ trace_id, skill: 'flow', type: 'call.failed' });
    const trace = await runCli(['trace', trace_id, '--server', server]);
    expect(trace.stdout).toContain('flow did not send its step to send');
  });

  it('keeps the value from a step that only reads', async () => {
    const { call, sent } = await flowMesh([JOIN, SEND], policy, { read_only: true });

    expect(codeOf(await call('flow'))).toBe('ok');
    expect(sent).toEqual([{ to: '***' }]);
  });
});

describe('a mask', () => {
  it('gives a calling skill the real value only if it covers that call too', async () => {
    const seen: Json[] = [];
    const outer = skill('outer', {
      calls: ['inner'],
      async execute(_: Json, ctx: Json) {
        seen.push(await ctx.invoke('inner', {}, { idempotency_key: 'k' }));
        return seen.at(-1);
      },
    });
    const { call, apply } = await policyMesh(
      [outer, skill('inner', { execute: () => MAIL })],
      [HIDE],
    );

    expect(JSON.stringify([await call('outer'), await call('outer')])).not.toContain(MAIL);
    await apply([{ ...HIDE, except: ['outer'] }]);
    await call('outer');

    expect(seen.map((it) => JSON.stringify(it).includes(MAIL))).toEqual([true, true, false]);
  });

  it('gives a shadow what it gives the real call', async () => {
    const version = (version: string) =>
      skill('outer', {
        version,
        read_only: true,
        calls: ['inner'],
        execute: async (_: Json, ctx: Json) =>
          JSON.stringify(await ctx.invoke('inner', {})).includes(MAIL),
      });
    const inner = skill('inner', { read_only: true, execute: () => MAIL });
    const mesh = await policyMesh([version('1.0.0'), inner], [HIDE]);
    await mesh.runner({ skills: [version('1.1.0')], staged: true });
    await mesh.request('skill.admin.shadow', { skill: 'outer', version: '1.1.0' });

    expect((await mesh.call('outer')).data).toBe(true);
    const status = async () =>
      JSON.stringify(await mesh.request('skill.admin.status', { skill: 'outer' }));
    await expect.poll(status).toContain('"matched":1');
  });

  it("hides a skill's writes to the task from the agent, and not from skills", async () => {
    const seen: Json[] = [];
    const note = skill('note', {
      context: { reads: ['mail'], writes: ['mail'] },
      execute(_: Json, ctx: Json) {
        seen.push(ctx.task.get('mail'));
        ctx.task.set('mail', MAIL);
      },
    });
    const { call, ann } = await policyMesh([note], [HIDE]);
    const set = (values: Json, expect?: Json): Promise<Json> =>
      ann.context({ op: 'set', zone: 'task', task_id: 't', values, expect });

    await call('note', {}, { task_id: 't' });
    await call('note', {}, { task_id: 't' });
    expect(seen).toEqual([undefined, MAIL]);

    expect((await set({ own: MAIL })).data).toEqual({ mail: '***', own: MAIL });
    expect(codeOf(await set({ a: 1 }, { mail: MAIL }))).toBe('CONTEXT_CONFLICT');
    expect((await set({ mail: 'b@x.org' }, { mail: '***' })).data.mail).toBe('b@x.org');
  });
});
