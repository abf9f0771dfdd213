import { jetstreamManager } from '@nats-io/jetstream';
import { SkillError } from 'skillmesh';
import { expect, test } from 'vitest';
import { CORE, echoing, SESSION, TOKEN } from '../support/secrets.js';
import { gate, skill } from '../support/skills.js';
import { stage } from '../support/stage.js';
import { ALICE } from '../support/users.js';
import type { Json } from '../support/wire.js';
import { step, workflow } from '../support/workflows.js';

const SLOWLY = { timeout_ms: 60_000 };

test("a result that is recovered from a dead router's call has no token, and is its user's alone", {
  timeout: 90_000,
}, async () => {
  const mesh = await stage();
  const doomed = await mesh.routerProcess();
  const held = gate();

  const quoting = (name: string, fails: boolean) =>
    echoing(name, {
      ...SLOWLY,
      async execute(input: Json) {
        await held.execute(input);
        if (fails) throw new SkillError('REFUSED', `401 for ${input.token}`);
        return { said: `used ${input.token}` };
      },
    });

  await mesh.runner({
    skills: [
      quoting('pay', true),
      quoting('book', false),
      skill('broken', {
        ...SLOWLY,
        read_only: true,
        fallback: 'pay',
        execute: () => Promise.reject(new Error('down')),
      }),
      skill('cancel', {
        errors: ['REFUSED'],
        execute: () => Promise.reject(new SkillError('REFUSED', 'No.')),
      }),
      workflow(
        'trip',
        [step('book', {}, { undo: { skill: 'cancel', input: { said: '{{task.book.said}}' } } })],
        SLOWLY,
      ),
    ],
  });

  const [web, wire] = await Promise.all([mesh.client('web'), mesh.wire()]);
  const alice = web.onBehalfOf(ALICE);
  await alice.context({ op: 'set', zone: 'user', ...SESSION, values: { token: TOKEN } });

  const options = (name: string) => ({ ...SESSION, idempotency_key: name });
  for (const name of ['pay', 'broken'])
    wire.publish('skill.invoke.web', { skill: name, on_behalf_of: ALICE, ...options(name) });
  wire.publish('skill.invoke.web', { skill: 'trip', on_behalf_of: ALICE, ...SESSION });
  await expect.poll(() => held.inputs).toHaveLength(3);

  await doomed.stop('SIGKILL');
  await mesh.router();
  held.open();

  for (const name of ['pay', 'broken', 'pay', 'broken']) {
    expect.soft(await alice.invoke(name, {}, options(name))).toMatchObject({
      error: { message: '401 for ***' },
    });
  }
  expect(await web.onBehalfOf({ id: 'bob' }).invoke('pay', {}, options('pay'))).toMatchObject({
    error: { code: 'CONTEXT_MISSING' },
  });

  const effects = (body: Json) => wire.request('skill.admin.effects', body);
  async function leftBehind() {
    const [run] = (await effects({ op: 'list' })).data.runs;
    return run && (await effects({ op: 'get', run_id: run.run_id })).data?.effects;
  }

  await expect.poll(leftBehind, { timeout: 60_000 }).toMatchObject([{ state: 'not_undone' }]);
  expect(await leftBehind()).toMatchObject([{ undo: { input: { said: 'used ***' } } }]);
  expect(JSON.stringify(mesh.lines)).not.toContain(CORE);
  expect(held.inputs).toHaveLength(3);
});

test("a recovered error keeps no token in a link of the skill's own", {
  timeout: 90_000,
}, async () => {
  const mesh = await stage();
  const doomed = await mesh.routerProcess();
  const held = gate();

  await mesh.runner({
    skills: [
      echoing('pay', {
        ...SLOWLY,
        input_schema: { type: 'object', properties: { token: {} } },
        async execute(input: Json) {
          await held.execute(input);
          const url = `https://pay.example/?t=${encodeURIComponent(input.token)}`;
          throw new SkillError('AUTHORIZATION_REQUIRED', `Open ${url}`, { details: { url } });
        },
      }),
    ],
  });

  const [ann, wire] = await Promise.all([mesh.client('ann'), mesh.wire()]);
  await ann.context({ op: 'set', zone: 'user', ...SESSION, values: { token: TOKEN } });

  const options = { ...SESSION, idempotency_key: 'k' };
  wire.publish('skill.invoke.ann', { skill: 'pay', ...options });
  await expect.poll(() => held.inputs).toHaveLength(1);

  await doomed.stop('SIGKILL');
  await mesh.router();
  held.open();

  for (const _time of ['recovered', 'replayed']) {
    const { error } = (await ann.invoke('pay', {}, options)) as Json;
    expect(error.message).toBe('Open https://pay.example/?t=***');
    expect(JSON.stringify(error)).not.toContain(CORE);
  }

  // The key holds nothing more than the caller was told.
  const { streams } = await jetstreamManager(wire.nats);
  const stored = await streams.getMessage('KV_skillmesh_keys', {
    last_by_subj: '$KV.skillmesh_keys.>',
  });
  expect(stored?.string()).toContain('pay.example');
  expect(stored?.string()).not.toContain(CORE);
});

test("the error of a step that another router takes over meets the policies' masks, and keeps no token", {
  timeout: 90_000,
}, async () => {
  const mesh = await stage();
  const doomed = await mesh.routerProcess();
  const held = gate();

  async function execute(input: Json) {
    await held.execute(input);
    const url = `https://pay.example/?t=${encodeURIComponent(input.token)}`;
    // A run keeps a step's error only if its effect is in doubt.
    const details = { url, interrupted: true };
    throw new SkillError('AUTHORIZATION_REQUIRED', `Send ada@example.com to ${url}`, { details });
  }
  const input_schema = { type: 'object', properties: { token: {} } };
  await mesh.runner({
    skills: [
      echoing('pay', { ...SLOWLY, input_schema, execute }),
      workflow('order', [step('pay')], SLOWLY),
    ],
  });

  const [ann, wire] = await Promise.all([mesh.client('ann'), mesh.wire()]);
  const policies = [{ name: 'hide', skills: ['pay'], mask: ['email'] }];
  await wire.request('skill.admin.apply', { policies });
  await ann.context({ op: 'set', zone: 'user', ...SESSION, values: { token: TOKEN } });
  await expect.poll(async () => (await ann.describe('order')).ok).toBe(true);

  wire.publish('skill.invoke.ann', { skill: 'order', ...SESSION });
  await expect.poll(() => held.inputs).toHaveLength(1);

  await doomed.stop('SIGKILL');
  await mesh.router();
  held.open();

  const ask = async (body: Json) => (await wire.request('skill.admin.effects', body)).data;
  async function errorLeft() {
    const [run] = (await ask({ op: 'list' })).runs;
    return run && (await ask({ op: 'get', run_id: run.run_id })).effects[0]?.error;
  }

  await expect
    .poll(errorLeft, { timeout: 60_000 })
    .toHaveProperty('code', 'AUTHORIZATION_REQUIRED');
  expect((await errorLeft()).message).toBe('Send *** to https://pay.example/?t=***');
});
