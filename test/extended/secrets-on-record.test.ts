import { SkillError } from 'skillmesh';
import { expect, test } from 'vitest';
import { CORE, echoing, SESSION, TOKEN, tokenMesh } from '../support/secrets.js';
import { codeOf, gate, skill } from '../support/skills.js';
import type { Json } from '../support/wire.js';
import { step, workflow } from '../support/workflows.js';

const ON_RECORD = { audit: 'full', capture: true };
const SAID = { said: '{{task.tell.said}}' };

/** Returns the token, which it binds to a field that is not marked as sensitive. */
const tell = (fields: Json = {}) =>
  echoing('tell', { input_schema: { type: 'object', properties: { token: {} } }, ...fields });

async function recordingMesh(skills: Json[]) {
  const mesh = await tokenMesh(skills);
  const events = await mesh.events();
  const audit = async () => (await mesh.ask('skill.admin.audit', {})).data.records;

  return {
    ...mesh,
    /** Waits until so many audit records and events of the skill show `tell`'s words, and finds no token in any. */
    async expectMasked(name: string, counts: { audit: number; events: number }) {
      const showing = (all: Json[]) =>
        all.filter((it) => it.skill === name && JSON.stringify(it).includes('used ')).length;

      await expect
        .poll(
          async () => ({ audit: showing(await audit()), events: showing(await events.stored()) }),
          { timeout: 60_000 },
        )
        .toEqual(counts);
      expect(JSON.stringify([await audit(), await events.stored()])).not.toContain(CORE);
    },
  };
}

test("a step's bound value is in no error that a later step or its workflow makes of it", async () => {
  const execute = ({ said }: Json) => Promise.reject(new SkillError('REFUSED', `Not ${said}.`));
  const mesh = await recordingMesh([
    tell(),
    skill('mail', { ...ON_RECORD, errors: ['REFUSED'], execute }),
    workflow('flow', [step('tell'), step('mail', SAID)], ON_RECORD),
    skill('code', {
      ...ON_RECORD,
      errors: ['REFUSED'],
      calls: ['tell'],
      execute: async (_: Json, ctx: Json) => execute((await ctx.invoke('tell', {})).data),
    }),
  ]);

  for (const name of ['flow', 'code'])
    expect((await mesh.invoke(name)).error.message).toContain('Not used ***.');
  for (const name of ['mail', 'flow', 'code'])
    await mesh.expectMasked(name, { audit: 1, events: 1 });
});

test("a skill's own details are masked, also under the names that the mesh uses", async () => {
  const execute = ({ token }: Json) => {
    const details = { step: `GET ${token}`, job_id: token, counts: {}, undone: [token] };
    throw new SkillError('REFUSED', 'No.', { details });
  };
  const mesh = await tokenMesh([tell({ execute })]);

  expect((await mesh.invoke('tell')).error.details).toEqual({
    step: 'GET ***',
    job_id: '***',
    counts: {},
    undone: ['***'],
  });
});

test('nor is it on the records of a job that it is handed to', async () => {
  const mesh = await recordingMesh([
    tell(),
    skill('later', { ...ON_RECORD, async: true, capture: 'output' }),
    skill('starts', {
      calls: ['tell', 'later'],
      execute: async (_: Json, ctx: Json) =>
        (await ctx.invoke('later', (await ctx.invoke('tell', {})).data)).data,
    }),
  ]);

  expect(codeOf(await mesh.invoke('starts'))).toBe('ok');
  await mesh.expectMasked('later', { audit: 1, events: 1 });
});

test('nor on those of a run that goes on after an approval, when the value has changed', async () => {
  const mesh = await recordingMesh([
    tell(),
    skill('ask', { confirm: true }),
    skill('note', ON_RECORD),
    workflow('flow', [step('tell'), step('ask'), step('note', SAID)], { async: true }),
  ]);

  const accepted = await mesh.invoke('flow');
  const awaited = async () =>
    ((await mesh.ann.job('get', accepted.data.job_id)) as Json).data.approval_id;
  await expect.poll(awaited).toBeDefined();
  await mesh.set({ token: 'a newer one' });
  await mesh.decide('approve', await awaited());

  expect((await mesh.resultOf(accepted)).data).toEqual({ said: `used ${TOKEN}` });
  await mesh.expectMasked('note', { audit: 1, events: 1 });
});

test('nor on those of a result that comes from a key or the cache', async () => {
  const onRecord = { capture: true, audit: 'none' };
  const mesh = await recordingMesh([
    tell({ read_only: true }),
    workflow('keyed', [step('tell')], onRecord),
    workflow('cached', [step('tell')], { ...onRecord, read_only: true, cache_ttl_ms: 60_000 }),
  ]);

  for (const _time of ['first', 'again']) {
    const answers = [
      await mesh.invoke('keyed', {}, { idempotency_key: 'k' }),
      await mesh.invoke('cached'),
    ];
    for (const { data } of answers) expect(data.said).toBe(`used ${TOKEN}`);
  }
  for (const name of ['keyed', 'cached']) await mesh.expectMasked(name, { audit: 0, events: 2 });
});

test('nor on those of an undo that another router sends', { timeout: 90_000 }, async () => {
  const held = gate();
  const mesh = await recordingMesh([
    tell(),
    skill('wait', { timeout_ms: 60_000, execute: held.execute }),
    skill('untell', ON_RECORD),
    workflow('flow', [step('tell', {}, { undo: { skill: 'untell', input: SAID } }), step('wait')], {
      timeout_ms: 60_000,
    }),
  ]);
  const doomed = await mesh.routerProcess();
  await mesh.firstRouter.close();

  (await mesh.wire()).publish('skill.invoke.ann', { skill: 'flow', ...SESSION });
  await expect.poll(() => held.inputs).toHaveLength(1);
  await doomed.stop('SIGKILL');
  await mesh.router();
  held.open();

  await mesh.expectMasked('untell', { audit: 1, events: 1 });
});
