import { join } from 'node:path';
import { Type } from '@sinclair/typebox';
import fc from 'fast-check';
import { testSkill } from 'skillmesh/testing';
import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { z } from 'zod';
import { z as z3 } from 'zod/v3';
import { checkManifest } from '../../dist/contracts/manifest/check.js';
import { parseManifest } from '../../dist/runners/folders/read-manifest.js';
import { tempFolder } from '../support/folders.js';
import { skill } from '../support/skills.js';

async function load(content: string | Uint8Array, file = 'skill.yaml', code = true) {
  const dir = tempFolder({
    [file]: content,
    ...(code && { 'execute.mjs': 'export default () => 1' }),
  });

  try {
    const skill = await testSkill(dir);
    await skill.close();
    return skill.manifest;
  } catch (error) {
    return error.message.replace(join(dir, '/'), '');
  }
}

const BASE = 'name: get_order\ndescription: Gets an order.\n';

test('only name and description are needed', async () => {
  expect(await load(BASE)).toEqual({
    name: 'get_order',
    description: 'Gets an order.',
    version: '0.1.0',
    owner: 'default',
    tags: [],
    category: 'atomic',
    input_schema: { type: 'object' },
    timeout_ms: 10_000,
    read_only: false,
    idempotent: false,
  });
});

describe('other spellings', () => {
  test('a time limit by another name, unquoted dates, and examples that expect an error', async () => {
    const manifest = await load(`${BASE}max_execution_time_ms: 700
examples:
  - { input: { day: 2030-05-06 } }
  - { input: {}, output: { success: false, error_code: NO_ORDER } }
errors: NO_ORDER
x-team-notes: anything`);

    expect(manifest).toMatchObject({ timeout_ms: 700, errors: ['NO_ORDER'] });
    expect(manifest.examples).toEqual([
      { input: { day: '2030-05-06' } },
      { input: {}, error: 'NO_ORDER' },
    ]);
  });

  test('an entry from a service registry', async () => {
    const entry = {
      skill_name: 'find_rooms',
      description: '查找会议室',
      category: 'perception',
      output_schema: { type: 'array' },
      endpoint: 'http://127.0.0.1:1/rooms',
      auth_required: true,
      rate_limit: 20,
    };

    expect(await load(JSON.stringify(entry), 'skill.json', false)).toMatchObject({
      name: 'find_rooms',
      description: '查找会议室',
      read_only: true,
      idempotent: true,
      allow: ['*'],
      rate_limit: { per_second: 20 },
    });
  });

  test('an id with a title, and a map of fields as schema', async () => {
    const meta = {
      skill_id: 'room.book',
      name: 'Book a room',
      description: 'Books.',
      input_schema: {
        type: { type: 'string', required: true },
        note: { type: 'string', nullable: true },
      },
    };

    expect(await load(JSON.stringify(meta), 'meta.json')).toMatchObject({
      name: 'room.book',
      title: 'Book a room',
      input_schema: {
        type: 'object',
        required: ['type'],
        properties: { type: { type: 'string' }, note: { type: ['string', 'null'] } },
      },
    });
  });
});

test.each([
  ['skill.yaml', 'name: a\ndescription: |\n  Two\n  lines é\n'],
  ['skill.json', '{\n\t"name": "a",\n\t"description": "Two\\nlines é\\n"\n}\n'],
])('%s means the same with a BOM or CRLF', async (file, text) => {
  for (const saved of [text, `\ufeff${text}`, `\ufeff${text.replaceAll('\n', '\r\n')}`]) {
    expect(await load(saved, file)).toMatchObject({ name: 'a', description: 'Two\nlines é\n' });
  }
});

test.each([
  ['name: a', 'description: missing'],
  [`${BASE}timeout: 5`, 'timeout: no such field (did you mean "timeout_ms"?)'],
  [`${BASE}retry: {max_atempts: 2}`, 'did you mean "max_attempts"?'],
  [`${BASE}version: 1.0`, 'version: expected a version with three numbers'],
  [`${BASE}timeout_ms: 5s`, 'timeout_ms: expected an integer'],
  [`${BASE}timeout_ms: 5\nmax_execution_time_ms: 6`, 'keep one'],
  [`${BASE}name: again`, 'unique at line 3'],
  [`${BASE}title: Finds by: id`, 'at line 3; look for a text with ": " that needs quotes'],
  [`${BASE}confirm: ! input.safe`, 'a text that starts with ! needs quotes (line 3)'],
  [`${BASE}confirm: !input.safe && input.big`, 'starts with ! needs quotes'],
  [`${BASE}confirm: !has(input.a) || input.b`, 'a leading ! without them'],
  [`${BASE}workflow: {steps: [{id: a, skill: b, when: ! input.x}]}`, 'with ! needs quotes'],
  [`${BASE}title: The order #12`, 'a text with " #" needs quotes'],
  [`${BASE}input_schema: {description: Short, and clear}`, 'a text with a comma needs quotes'],
  [`${BASE}input_schema: {type: array}`, 'input_schema.type: expected "object"'],
  [
    `${BASE}input_schema: {properties: {a: {type: text}}}`,
    'input_schema.properties.a.type: expected',
  ],
  [`${BASE}input_schema: {properties: {a: {format: emial}}}`, 'did you mean "email"?'],
  [`${BASE}input_schema: {properties: {a: {max_length: 1}}}`, 'did you mean "maxLength"?'],
  [
    `${BASE}input_schema: {properties: {a: {pattern: "("}}}`,
    'input_schema.properties.a: Invalid regular',
  ],
  [`${BASE}output_schema: {$ref: "#/nowhere"}`, "output_schema: can't resolve"],
  [
    `${BASE}input_schema: {properties: {text: {}}}\ninput_rules: {txt: {truncate: 1}}`,
    'did you mean "text"?',
  ],
  [`${BASE}input_schema: {properties: {a: {format: e-mail}}}`, 'did you mean "email"?'],
  [
    `${BASE}input_schema: {properties: {a: {type: string}}}\ninput_rules: {a: {cap: 1}}`,
    'cannot apply',
  ],
  [`${BASE}allow: [sales]`, 'rate_limit: missing'],
  [`${BASE}config: {__proto__: 1}`, '"__proto__" key'],
  ['name: a.*\ndescription: b', 'name: expected a name such as'],
  ['', 'expected fields'],
  [Buffer.from(`\ufeff${BASE}`, 'utf16le'), 'save it as UTF-8'],
])('refuses %j with file, field and cause', async (content, cause) => {
  const message = await load(content);

  expect(message).toMatch(/^skill\.yaml: /);
  expect(message).toContain(cause);
});

describe('a schema given in code', () => {
  const check = (input_schema: unknown) =>
    checkManifest({ name: 'a', description: 'b', input_schema });

  test.each([
    [z.object({ id: z.string() }), 'input_schema: expected plain JSON Schema, got a zod schema'],
    [z3.object({ id: z3.string() }), 'input_schema: expected plain JSON Schema, got a zod schema'],
    [{ id: z.string() }, 'input_schema.id: expected plain JSON Schema'],
    [{ properties: { default: z.string() } }, 'input_schema.properties.default: expected plain'],
    [
      { properties: { a: { type: 'object', b: { enum: [1] } } } },
      'input_schema.properties.a.b: no such',
    ],
    [{ properties: { a: { type: 'integer', default: 1e17 } } }, 'a.default: a number past 2^53'],
    [new (class Order {})(), 'got a function or a class instance'],
    [{ id: { type: 'string' } }, 'input_schema.id: no such keyword; fields go under "properties"'],
  ])('is refused if it would check nothing: %#', (schema, cause) => {
    expect(check(schema).error.message).toContain(cause);
  });

  test.each([
    [{ amount: 'number' }, 'write a field as amount: {type: number}'],
    [{ properties: { amount: { max: 5 } } }, 'did you mean "maximum"?'],
  ])('is refused for a slip of the pen: %j', async (input_schema, cause) => {
    await expect(testSkill(skill('pay', { input_schema }))).rejects.toThrow(cause);
  });

  test('may come from z.toJSONSchema or TypeBox', () => {
    for (const schema of [
      z.toJSONSchema(z.object({ id: z.string() })),
      Type.Object({ id: Type.String() }),
    ]) {
      expect(check(schema).data.input_schema.required).toEqual(['id']);
    }
  });
});

describe('properties', () => {
  const settings = { seed: 1, numRuns: 300 };
  const fields = [
    'name',
    'version',
    'tags',
    'input_schema',
    'output_schema',
    'input_rules',
    'examples',
    'retry',
    'allow',
    'rate_limit',
    'skill_id',
  ];
  const strange = fc.dictionary(fc.constantFrom(...fields), fc.jsonValue({ maxDepth: 3 }), {
    maxKeys: 2,
  });

  test('any text is read or refused with a code', () => {
    const property = fc.property(fc.string({ unit: 'binary' }), (text) => {
      expect(parseManifest(text, 'yaml')).toMatchObject({ error: { code: 'MANIFEST_INVALID' } });
    });
    fc.assert(property, settings);
  });

  test('YAML and JSON agree, and a checked manifest passes again unchanged', () => {
    const property = fc.property(strange, (extra) => {
      const written = JSON.parse(JSON.stringify({ name: 'a', description: 'b', ...extra }));
      const read = parseManifest(JSON.stringify(written), 'json');

      expect(parseManifest(stringify(written), 'yaml')).toEqual(read);
      if (read.ok) expect(checkManifest(read.data)).toEqual(read);
    });
    fc.assert(property, settings);
  });
});
