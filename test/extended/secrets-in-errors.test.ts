// Masks spare the mesh's own reports and links. A skill's error that looks like one is masked all the same.
import { SkillError } from 'skillmesh';
import { expect, test } from 'vitest';
import { CORE, echoing, TAKES_TOKEN, tokenMesh } from '../support/secrets.js';
import { skill } from '../support/skills.js';
import type { Json } from '../support/wire.js';
import { step, workflow } from '../support/workflows.js';

/** Returns the user's id, which it binds to a field that is not marked as sensitive. */
const who = skill('who', {
  bind: { id: '{{user.id}}' },
  input_schema: { type: 'object', properties: { id: {} } },
});

test("a skill's details that look like a workflow's report carry no bound value", async () => {
  function refuseAll(...unknown: string[]) {
    const details = { counts: { unknown: 1 }, unknown };
    throw new SkillError('REFUSED', 'Some keys are not known.', { details });
  }
  const nested = async (_: Json, ctx: Json) => refuseAll((await ctx.invoke('who', {})).data.id);
  const mesh = await tokenMesh([
    skill('spare'),
    who,
    echoing('own', { fallback: 'spare', execute: ({ token }: Json) => refuseAll(token) }),
    skill('nested', { fallback: 'spare', errors: ['REFUSED'], calls: ['who'], execute: nested }),
    ...['own', 'nested'].map((it) => workflow(`${it}_flow`, [step(it)])),
  ]);

  for (const name of ['own', 'own', 'nested', 'nested']) {
    const { error } = await mesh.invoke(name, {}, { idempotency_key: name });
    expect(error.details.unknown).toEqual(['***']);
  }
  for (const name of ['own', 'nested']) {
    const { error } = await mesh.invoke(`${name}_flow`);
    expect(error.message).toBe(`Step ${name}: Some keys are not known.`);
    expect(error.details).toEqual({ step: name });
  }
});

test("a step's details are masked in its workflow's error, also under a report's names", async () => {
  function execute({ id }: Json) {
    throw new SkillError('REFUSED', 'No.', {
      details: { unknown: [id], counts: [id], run_id: id },
    });
  }
  const mesh = await tokenMesh([
    who,
    skill('check', { errors: ['REFUSED'], execute }),
    workflow('flow', [step('who'), step('check', { id: '{{task.who.id}}' })]),
  ]);

  const { details } = (await mesh.invoke('flow')).error;
  expect(details).toMatchObject({ unknown: ['***'], no_undo: ['who'], step: 'check' });
  expect(JSON.stringify(details)).not.toContain('c-1742');
});

test("a request to sign in hides a step's or a nested call's sensitive value, also when replayed", async () => {
  const code = 'AUTHORIZATION_REQUIRED';
  async function passOn(_: Json, ctx: Json) {
    const { error } = await ctx.invoke('use', { token: CORE });
    throw new SkillError(code, error.message);
  }
  const mesh = await tokenMesh([
    skill('use', {
      ...TAKES_TOKEN,
      execute: ({ token }: Json) => Promise.reject(new SkillError(code, `${token} has expired.`)),
    }),
    skill('outer', { calls: ['use'], execute: passOn }),
    workflow('flow', [step('use', { token: CORE })]),
  ]);

  for (const name of ['flow', 'flow', 'outer', 'outer']) {
    const { error } = await mesh.invoke(name, {}, { idempotency_key: name });
    expect
      .soft(error)
      .toMatchObject({ code, message: expect.stringContaining('*** has expired.') });
  }
});

test("a skill's own details.step is masked in its workflow's error, and the step's id is not", async () => {
  const execute = ({ id }: Json) =>
    Promise.reject(new SkillError('REFUSED', 'No.', { details: id ? { step: id } : {} }));
  const mesh = await tokenMesh([
    who,
    skill('check', { errors: ['REFUSED'], execute }),
    workflow('quoting', [step('who'), step('check', { id: '{{task.who.id}}' })]),
    workflow('silent', [step('who'), step('check')]),
  ]);

  expect((await mesh.invoke('quoting')).error.details.step).toBe('check/***');

  await mesh.set({ id: 'check' });
  expect((await mesh.invoke('silent')).error.details.step).toBe('check');
});
