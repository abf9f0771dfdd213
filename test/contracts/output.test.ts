import { SkillError } from 'skillmesh';
import { testSkill } from 'skillmesh/testing';
import { expect, test } from 'vitest';
import { skill } from '../support/skills.js';

const run = async (execute: () => unknown, fields = {}) =>
  (await testSkill(skill('give', { execute, ...fields }))).invoke();

const id = { properties: { id: {} } };
const noisy = { id: 1, debug: 'secret' };

test.each([
  ['an object', id, noisy, { id: 1 }],
  ['a closed object', { ...id, additionalProperties: false }, noisy, { id: 1 }],
  ['list items', { items: id }, [noisy], [{ id: 1 }]],
  ['a map', { additionalProperties: id }, { a: noisy }, { a: { id: 1 } }],
  [
    'a reference',
    { properties: { a: { $ref: '#/$defs/a' } }, $defs: { a: id } },
    { a: noisy },
    { a: { id: 1 } },
  ],
  ['a tree', { properties: { id: {}, kid: { $ref: '#' } } }, { kid: noisy }, { kid: { id: 1 } }],
  ['patterns', { patternProperties: { '^\\p{L}{2}$': {} } }, noisy, { id: 1 }],
  ['allOf', { allOf: [id, { properties: { a: {} } }] }, { ...noisy, a: 2 }, { id: 1, a: 2 }],
  ['anyOf', { anyOf: [id, { type: 'null' }] }, noisy, { id: 1 }],
  ['no declared properties', { type: 'object' }, noisy, noisy],
  ['more allowed', { ...id, additionalProperties: true }, noisy, noisy],
  ['no schema', undefined, noisy, noisy],
])('undeclared output with %s', async (_name, output_schema, returned, expected) => {
  expect((await run(() => returned, { output_schema })).data).toEqual(expected);
});

test('output that breaks its schema is withheld', async () => {
  const output_schema = { properties: { total: { type: 'number' } } };
  const answer = await run(() => ({ total: '12 secret' }), { output_schema });

  expect(answer.error).toMatchObject({
    code: 'OUTPUT_INVALID',
    message: expect.stringContaining('total'),
  });
  expect(JSON.stringify(answer)).not.toContain('secret');
});

test('a skill may fail with the codes that it declares, and no others', async () => {
  const execute = () => Promise.reject(new SkillError('NO_ORDER', 'None.', { details: { id: 1 } }));

  expect((await run(execute, { errors: ['NO_ORDER'] })).error).toMatchObject({
    code: 'NO_ORDER',
    retryable: false,
    details: { id: 1 },
  });
  expect((await run(execute)).error.code).toBe('EXECUTION_ERROR');
});

test('a failure is retryable only if repeating the call is safe', async () => {
  const execute = () => Promise.reject(new SkillError('OVERLOADED', 'Busy.', { retryable: true }));

  expect((await run(execute, { idempotent: true })).error.retryable).toBe(true);
  expect((await run(execute)).error.retryable).toBe(false);
});
