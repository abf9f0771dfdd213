import { readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { toJson } from '../../../dist/util/json-text.js';
import { runCli } from '../../support/cli.js';
import { startRecorder, variable } from '../rest/rig.js';
import { api, json, object, query, ref, TEXT, workspace } from './documents.js';

/** The manifest of a document's one operation, which takes this body. */
async function withBody(schema: unknown, schemas = {}) {
  const space = workspace();
  const post = { operationId: 'send', requestBody: json(schema), responses: { 200: json(schema) } };
  const { skills } = await space.import(api({ '/': { post } }, { components: { schemas } }));

  expect(skills[0]?.cause).toBeUndefined();
  return space.manifest('shop.send');
}

test('the command writes a folder for each operation, and says what to set', async () => {
  const document = api(
    {
      '/orders': {
        get: {
          operationId: 'listOrders',
          summary: 'Lists the orders.',
          tags: ['sales'],
          parameters: [query('state')],
        },
      },
    },
    {
      security: [{ key: [] }],
      components: { securitySchemes: { key: { type: 'apiKey', in: 'header', name: 'X-Key' } } },
    },
  );
  const space = workspace({ 'api.json': `\ufeff${toJson(document)}` });
  const { code, stdout } = await runCli(['import', 'openapi', 'api.json', '--out', 'skills'], {
    cwd: space.dir,
  });

  expect(code).toBe(0);
  expect(stdout).toMatch(/^added +shop.list_orders +GET \/orders\n\n1 added\./);
  expect(stdout).toMatch(/OPENAPI_SHOP_KEY +required +the whole value of X-Key in the header/);
  expect(space.text('shop.list_orders')).toBe(`\
# Imported from an OpenAPI document. Edit it freely: importing again keeps your changes.

name: shop.list_orders
version: 1.0.0
description: Lists the orders.
tags: [ shop, sales ]
read_only: true
timeout_ms: 30000

endpoint:
  method: GET
  url: ${variable('OPENAPI_SHOP_URL:-http://127.0.0.1:9/v1')}/orders
  query:
    state: "{{input.state}}"
  headers:
    X-Key: ${variable('OPENAPI_SHOP_KEY')}
  response_format: auto

external_schemas: true
input_schema:
  type: object
  properties:
    state: { type: string }
  additionalProperties: false

x-openapi: shop.list_orders
`);
});

test.each([
  ['a: b: c', /neither JSON nor YAML.*line 1/],
  ['{"info": {}}', /neither "openapi" nor "swagger"/],
  ['swagger: "1.2"', /version 1.2 is not supported/],
  ['openapi: 3.1.0\nwebhooks: {}', /it has no paths/],
])('what is no document is refused with the cause: %s', async (text, cause) => {
  await expect(workspace().import(text)).rejects.toThrow(cause);
});

test('a fault costs only the operations that it touches, and no URL is fetched', async () => {
  const service = await startRecorder();
  const space = workspace({ 'bad.yaml': 'a: b: c' });

  const { skills } = await space.import(
    api(
      {
        '/lost': { $ref: 'lost.yaml' },
        '/a': {
          get: { parameters: [{ $ref: '#/nowhere' }] },
          post: { requestBody: { $ref: 'bad.yaml#/a' } },
        },
        '/b': {
          get: { parameters: [{ $ref: `${service.url}/p.json` }] },
          put: { parameters: [{ $ref: '#/x-loop' }] },
        },
        '/c/{undeclared}': {
          get: {
            parameters: [{ name: '', in: 'query' }, query('q', ref('Gone'))],
            responses: { 200: { $ref: '#/none' } },
          },
          post: null,
        },
      },
      { 'x-loop': { $ref: '#/x-loop' } },
    ),
  );
  service.close();

  expect(skills).toMatchObject([
    {
      status: 'failed',
      operation: '/lost',
      cause: expect.stringMatching(/lost.yaml cannot be read: ENOENT/),
    },
    { status: 'failed', cause: 'the $ref #/nowhere leads nowhere' },
    {
      status: 'failed',
      cause: expect.stringMatching(/bad.yaml#\/a cannot be read: it is neither/),
    },
    { status: 'failed', cause: expect.stringMatching(/is a URL, which is not fetched/) },
    { status: 'failed', cause: 'the $ref #/x-loop leads nowhere' },
    {
      status: 'added',
      warnings: [expect.stringContaining('Gone'), expect.stringContaining('#/none')],
    },
  ]);
  expect(service.requests).toEqual([]);
});

test('references lead into other files, and from there to their neighbours and back', async () => {
  const space = workspace({
    'my paths/pets.yaml':
      'post: { requestBody: { content: { application/json: { schema: { $ref: "../types/pet.json#/Pet" } } } } }',
    'types/pet.json': toJson({
      Pet: object({
        tag: { $ref: '#/A b' },
        owner: { $ref: '../api.yaml#/components/schemas/Owner' },
        mate: { $ref: '#/Pet' },
      }),
      'A b': { type: 'integer' },
    }),
  });
  await space.import(
    api(
      { '/pets': { $ref: './my paths/pets.yaml' } },
      { components: { schemas: { Owner: TEXT } } },
    ),
  );

  const fields = { tag: { type: 'integer' }, owner: TEXT, mate: { $ref: '#/$defs/Pet' } };
  expect(space.manifest('shop.post_pets').input_schema).toEqual(
    object(fields, { $defs: { Pet: object(fields) } }),
  );
});

test("a reference does not reach files outside the document's folder, or hidden ones", async () => {
  const secret = toJson({ db: { default: 'hunter2' } });
  const space = workspace({ 'private.json': secret, 'api/.docker/config.json': secret });
  symlinkSync(join(space.dir, 'private.json'), join(space.dir, 'api/link.json'));

  const files = [
    '../private.json',
    join(space.dir, 'private.json'),
    '.docker/config.json',
    'link.json',
  ];
  const parameters = files.map((it, at) => query(`p${at}`, { $ref: `${it}#/db` }));
  const { skills } = await space.import(api({ '/': { get: { parameters } } }), {
    file: 'api/api.json',
  });

  expect(space.text('shop.get')).not.toContain('hunter2');
  expect(skills[0]?.warnings).toEqual(
    files.map(() => expect.stringContaining('it is hidden, or outside')),
  );
});

test("a document cannot name the runner's other variables", async () => {
  const { variables } = await workspace().import(
    api(
      { '/': { get: {} } },
      {
        info: { title: 'AWS secret access' },
        components: { securitySchemes: { key: { type: 'apiKey', in: 'header', name: 'X' } } },
      },
    ),
  );
  expect(variables.at(-1)?.name).toBe('OPENAPI_AWS_SECRET_ACCESS_KEY');
});

test('an operation that says it deletes needs an approval, whatever its method', async () => {
  const space = workspace();
  await space.import(
    api({
      '/chat.delete': { post: { operationId: 'a' } },
      '/#Action=DeleteQueue': { get: { operationId: 'b' } },
      '/users/{id}': {
        patch: { operationId: 'removeUser' },
        get: { operationId: 'getDeleteState' },
      },
      '/deleted/{remove}': { post: { operationId: 'undelete' } },
    }),
  );
  const having = (flag: string) =>
    readdirSync(space.out).filter((it) => it !== '.openapi' && space.manifest(it)[flag]);

  expect(having('confirm')).toEqual(['shop.a', 'shop.b', 'shop.remove_user']);
  expect(having('read_only')).toEqual(['shop.get_delete_state']);
});

test('a field whose schema is true takes any value, and items alone make a list', async () => {
  expect((await withBody(object({ a: true, b: null }))).input_schema).toEqual(
    object({ a: {}, b: {} }),
  );
  expect((await withBody({ items: TEXT })).output_schema).toEqual({ type: 'array', items: TEXT });
});

test("the prefix has only the title's words that name the API", async () => {
  const info = { title: "GitHub's official OpenAPI spec + Octokit extension" };
  expect((await workspace().import(api({ '/': { get: {} } }, { info }))).prefix).toBe('github');
});

test('names are readable, and do not depend on the order', async () => {
  const paths = Object.entries({
    '/a': { get: { operationId: 'getHTTPStatusForIDs' }, post: { operationId: 'repos/créer-un' } },
    '/pets/{petId}': { get: {}, put: { operationId: '../../注文' } },
    '/b': { get: { operationId: 'list' } },
    '/c': { get: { operationId: 'List' } },
    '/c/': { get: { operationId: 'list' } },
  });
  const namesIn = async (entries: typeof paths) =>
    (await workspace().import(api(Object.fromEntries(entries)))).skills.map(
      (it) => `${it.name} ${it.operation}`,
    );

  const names = await namesIn(paths);
  expect(names).toEqual([
    'shop.get_http_status_for_ids GET /a',
    'shop.repos_creer_un POST /a',
    'shop.get_pets_by_pet_id GET /pets/{petId}',
    'shop.put_pets_by_pet_id PUT /pets/{petId}',
    'shop.get_b GET /b',
    expect.stringMatching(/^shop.get_c_\w{8} GET \/c$/),
    expect.stringMatching(/^shop.get_c_\w{8} GET \/c\/$/),
  ]);
  expect((await namesIn(paths.toReversed())).sort()).toEqual(names.sort());
});

test('filters choose by tag, id, route and name, and one that names nothing is refused', async () => {
  const document = api({
    '/a': { get: { tags: ['Sales'] }, post: { operationId: 'makeA' }, put: {}, patch: {} },
    '/b': { get: {} },
  });
  const space = workspace();

  await expect(space.import(document, { tag: ['sale'] })).rejects.toThrow(
    'no tag "sale" (did you mean "Sales"?)',
  );
  expect(
    (await space.import(document, { tag: ['sales'], operation: ['makeA', 'PUT /*', 'get_b'] }))
      .filtered,
  ).toBe(1);
  expect(readdirSync(space.out)).toEqual([
    '.openapi',
    'shop.get_a',
    'shop.get_b',
    'shop.make_a',
    'shop.put_a',
  ]);
});

test('servers: with variables, relative, missing, for one operation, and replaced', async () => {
  const urlsOf = async (servers: unknown, options = {}) => {
    const space = workspace();
    const paths = {
      '/a': { get: {}, put: {}, post: { servers: [{ url: 'https://up.shop.test' }] } },
    };
    await space.import(api(paths, { servers }), options);
    return ['get_a', 'post_a'].map((it) => space.manifest(`shop.${it}`).endpoint.url);
  };
  const regional = [
    { url: 'https://{region}.shop.test/v1/', variables: { region: { default: 'eu' } } },
  ];

  expect(await urlsOf(regional)).toEqual([
    `${variable('OPENAPI_SHOP_URL:-https://eu.shop.test/v1')}/a`,
    `${variable('OPENAPI_SHOP_UP_SHOP_TEST_URL:-https://up.shop.test')}/a`,
  ]);
  for (const servers of [undefined, [{ url: '/v1' }], [{ url: 'https://{tenant}.shop.test' }]]) {
    expect((await urlsOf(servers))[0]).toBe(`${variable('OPENAPI_SHOP_URL')}/a`);
  }
  expect(new Set(await urlsOf(regional, { baseUrl: 'http://127.0.0.1:9' }))).toEqual(
    new Set([`${variable('OPENAPI_SHOP_URL:-http://127.0.0.1:9')}/a`]),
  );
});

test('among alternatives the first usable scheme is taken, or the one that is asked for', async () => {
  const securitySchemes = {
    tls: { type: 'mutualTLS' },
    oidc: { type: 'openIdConnect' },
    login: { type: 'http', scheme: 'basic' },
  };
  const document = api(
    { '/a': { get: {}, put: { security: [{ tls: [] }] } } },
    { security: [{ tls: [] }, { oidc: [] }, { login: [] }], components: { securitySchemes } },
  );
  const first = await workspace().import(document);

  expect(first.variables.map((it) => it.name)).toEqual(['OPENAPI_SHOP_URL', 'OPENAPI_SHOP_TOKEN']);
  expect(first.skills[1]?.warnings).toEqual([
    expect.stringContaining('tls is not defined or not supported'),
  ]);
  expect(
    (await workspace().import(document, { auth: ['login'] })).variables.map((it) => it.name),
  ).toEqual(['OPENAPI_SHOP_URL', 'OPENAPI_SHOP_USER', 'OPENAPI_SHOP_PASSWORD']);
});

test('long numbers in YAML keep their digits', async () => {
  const space = workspace();
  const schema = '{ enum: [725653563933458433, 0.12345678901234567890123], maximum: 1e21 }';
  await space.import(
    `openapi: 3.1.0\npaths: { /a: { get: { parameters: [{ name: n, in: query, schema: ${schema} }] } } }`,
  );

  expect(toJson(space.manifest('api.get_a').input_schema.properties.n)).toBe(
    '{"enum":[725653563933458433,0.12345678901234567890123],"maximum":1e+21}',
  );
});

test('a subtype and its parent are merged, and a discriminator is explained', async () => {
  const subtype = (field: string) => ({
    allOf: [ref('Pet'), object({ [field]: TEXT }, { required: [field] })],
  });
  const discriminator = { propertyName: 'kind', mapping: { cat: 'Cat', dog: 'Dog' } };
  const Pet = object({ kind: TEXT }, { oneOf: [ref('Cat'), ref('Dog')], discriminator });

  const { body } = (await withBody(ref('Pet'), { Pet, Cat: subtype('purr'), Dog: subtype('bark') }))
    .input_schema.properties;
  expect(body.description).toBe('Its kind is one of: cat, dog.');
  expect(body.anyOf).toEqual(
    ['purr', 'bark'].map((it) => object({ kind: TEXT, [it]: TEXT }, { required: [it] })),
  );
});

test('a schema that would refuse every value is loosened', async () => {
  const { input_schema, output_schema } = await withBody(
    object({
      size: { type: 'string', enum: [1, true] },
      tags: { type: 'array', enum: ['a'], items: TEXT },
      code: { type: 'String', pattern: '/^a$/i' },
      count: { type: 'int', required: true },
      secret: { type: 'string', writeOnly: true },
    }),
  );

  expect(input_schema.properties).toEqual({
    size: { type: 'string', enum: ['1', 'true'] },
    tags: { type: 'array', items: TEXT },
    code: TEXT,
    count: {},
    secret: { type: 'string', writeOnly: true },
  });
  expect(output_schema.properties).not.toHaveProperty('secret');
});

test('a huge web of schemas is cut to a depth that a model can afford', async () => {
  const numbers = (length: number) => [...Array(length).keys()];
  const linked = (from: number) =>
    object(
      Object.fromEntries(
        numbers(30).map((it) => [`field_${it}`, ref(`S${(from * 31 + it + 1) % 2000}`)]),
      ),
    );
  const manifest = await withBody(
    ref('S0'),
    Object.fromEntries(numbers(2000).map((it) => [`S${it}`, linked(it)])),
  );

  expect(Object.keys(manifest.input_schema.properties)).toHaveLength(30);
  expect(toJson(manifest).length).toBeLessThan(25_000);
});

test('any text of the document is the same text in the manifest', async () => {
  const pieces = [
    ...'#:-\'"\\\n\t{}[],&*!|>%@` é\u2028\0',
    ' #1',
    ': ',
    '---',
    '<<',
    'null',
    '1e3',
    '0o7',
    'a'.repeat(90),
  ];
  const anyText = fc
    .array(fc.constantFrom(...pieces), { minLength: 1, maxLength: 5 })
    .map((it) => it.join(''));
  const texts = [...new Set([...pieces, ...fc.sample(anyText, { seed: 1, numRuns: 150 })])];

  const fields = Object.fromEntries(texts.map((it) => [it, { enum: [it] }]));
  expect((await withBody(object(fields))).input_schema.properties).toEqual(fields);
});
