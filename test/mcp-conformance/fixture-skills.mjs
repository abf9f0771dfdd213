// The fixtures that are ordinary skills.
import { setTimeout as delay } from 'node:timers/promises';
import { defineSkill, SkillError } from 'skillmesh';

const contact = {
  $schema: 'https://json-schema.org/draft/2020-12/schema',
  type: 'object',
  $defs: {
    address: { $anchor: 'addressDef', type: 'object', properties: { city: { type: 'string' } } },
  },
  properties: {
    address: { $ref: '#/$defs/address' },
    contactMethod: { type: 'string', enum: ['phone', 'email'] },
    phone: { type: 'string' },
    email: { type: 'string' },
  },
  allOf: [{ anyOf: [{ required: ['phone'] }, { required: ['email'] }] }],
  if: { properties: { contactMethod: { const: 'phone' } }, required: ['contactMethod'] },
  // biome-ignore lint/suspicious/noThenProperty: it is a keyword of JSON Schema.
  then: { required: ['phone'] },
  else: { required: ['email'] },
  additionalProperties: false,
};

const taking = (properties) => ({ type: 'object', properties });
const job = (name, fields) => defineSkill({ name, description: name, async: true, ...fields });

export const skills = [
  defineSkill({
    name: 'json_schema_2020_12_tool',
    description: 'Takes a way to reach someone.',
    input_schema: contact,
    execute: (input) => input,
  }),
  defineSkill({
    name: 'greet',
    description: 'Greets someone.',
    input_schema: taking({ name: { type: 'string' } }),
    execute: ({ name }) => ({ text: `Hello, ${name}!` }),
  }),
  job('slow_compute', {
    input_schema: taking({ seconds: { type: 'number' }, label: { type: 'string' } }),
    timeout_ms: 120_000,
    execute: ({ seconds, label }, { signal }) => delay(seconds * 1000, { label }, { signal }),
  }),
  job('failing_job', {
    errors: ['REFUSED'],
    execute: () => Promise.reject(new SkillError('REFUSED', 'It always fails.')),
  }),
  job('protocol_error_job', { execute: () => Promise.reject(new Error('It always crashes.')) }),
  job('confirm_delete', {
    input_schema: taking({ filename: { type: 'string' } }),
    confirm: true,
    execute: (input) => input,
  }),
];
