import { join } from 'node:path';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { runCli } from '../../support/cli.js';
import { startMesh, type TestMesh } from '../../support/mesh.js';
import type { Json } from '../../support/wire.js';
import { startRecorder } from '../rest/rig.js';
import { api, json, object, query, ref, TEXT, workspace } from './documents.js';

const LIST = { type: 'array', items: TEXT };
const id = { name: 'id', in: 'path', required: true, schema: TEXT };

const SHOP = api(
  {
    '/orders/{id}': {
      parameters: [{ $ref: '#/components/parameters/id' }],
      get: {
        operationId: 'getOrder',
        parameters: [
          query('id'),
          { ...query('tags', LIST), explode: false },
          { ...query('filter', object({ state: TEXT })), style: 'deepObject' },
          { name: 'where', in: 'query', ...json(object({ n: { type: 'integer' } })) },
          query("it's {{odd}}"),
          query('in'),
          { name: 'X-Locale', in: 'header', schema: TEXT },
          { name: 'Idempotency-Key', in: 'header', required: true, schema: TEXT },
          { name: 'cart', in: 'cookie', schema: TEXT },
        ],
        responses: { 200: json(ref('Order')) },
      },
      put: { operationId: 'putOrder', requestBody: json(object({ id: TEXT })) },
      delete: { operationId: 'deleteOrder', security: [{ login: [] }] },
    },
    '/orders': {
      post: {
        operationId: 'createOrder',
        requestBody: { $ref: '#/components/requestBodies/order' },
      },
      get: {
        operationId: 'listOrders',
        security: [{ key: [], session: [] }],
        parameters: [
          { ...query('api_key'), required: true },
          { ...query('version', { type: 'string', default: '2' }), required: true },
          query('limit', { type: 'integer', default: 20 }),
        ],
      },
    },
    '/${HOME}/{{x}/files/{+path}#variant': { get: { operationId: 'getFile', security: [] } },
    '/news': { get: { operationId: 'getNews', security: [{}, { extra: [] }] } },
    '/photos': {
      post: {
        operationId: 'addPhoto',
        requestBody: {
          content: {
            'multipart/form-data': {
              schema: object({ photo: { type: 'string', format: 'binary' }, note: TEXT }),
            },
          },
        },
      },
      put: { operationId: 'putPhoto', requestBody: { content: { 'image/png': {} } } },
      patch: {
        operationId: 'patchPhoto',
        requestBody: { content: { 'application/json-patch+json': { schema: LIST } } },
      },
    },
  },
  {
    security: [{ token: [] }],
    components: {
      parameters: { id },
      requestBodies: { order: { required: true, ...json(ref('Order')) } },
      schemas: {
        Order: object(
          {
            id: { type: 'string', readOnly: true },
            customer: { type: 'integer', format: 'int64' },
            size: { type: 'integer', minimum: 0, exclusiveMinimum: true, default: 1 },
            parent: { nullable: true, allOf: [ref('Order')] },
            pay: { nullable: true, oneOf: [object({ card: TEXT }), object({ iban: TEXT })] },
            code: { type: 'string', pattern: '\\A[a-z]++\\Z' },
          },
          { required: ['id', 'customer'] },
        ),
      },
      securitySchemes: {
        token: { type: 'http', scheme: 'Bearer' },
        login: { type: 'http', scheme: 'basic' },
        key: { type: 'apiKey', in: 'query', name: 'api_key' },
        session: { type: 'apiKey', in: 'cookie', name: 'sid' },
        extra: { type: 'apiKey', in: 'header', name: 'X-Extra' },
      },
    },
  },
);

const OLD = `
swagger: 2.0
info: { title: Old }
host: 127.0.0.1:9
basePath: /api
securityDefinitions: { oauth: { type: oauth2, flow: implicit } }
security: [{ oauth: [] }]
paths:
  /notes:
    get:
      parameters:
        - { name: csv, in: query, type: array, items: { type: string } }
        - { name: pipes, in: query, type: array, collectionFormat: pipes }
        - { name: multi, in: query, type: array, collectionFormat: multi }
        - { name: token, in: query, type: string, required: true, description: Authentication token. }
    post:
      parameters:
        - { name: text, in: formData, type: string, required: true }
        - { name: to, in: formData, type: array }
    put:
      parameters: [{ name: file, in: formData, type: file }]
    patch:
      parameters: [{ name: note, in: body, schema: { properties: { text: { type: string, x-nullable: true } } } }]
`;

const OLD_TOKEN = 'old/0123456789abcdef';

const space = workspace();
let mesh: TestMesh;
let service: Awaited<ReturnType<typeof startRecorder>>;

beforeAll(async () => {
  service = await startRecorder();
  await space.import(SHOP, { baseUrl: `${service.url}/v2` });
  await space.import(OLD, { file: 'old.yaml' });

  const secrets = {
    OPENAPI_SHOP_TOKEN: 'tok',
    OPENAPI_SHOP_USER: 'ann',
    OPENAPI_SHOP_PASSWORD: 'pw',
    OPENAPI_SHOP_KEY: 'k&1',
    OPENAPI_SHOP_SESSION_KEY: 's1',
    OPENAPI_OLD_TOKEN: OLD_TOKEN,
  };
  for (const [name, value] of Object.entries({ ...secrets, OPENAPI_OLD_URL: service.url }))
    vi.stubEnv(name, value);
  mesh = await startMesh({ dirs: [space.out] });
});

afterAll(async () => {
  service.close();
  await mesh.close();
  vi.unstubAllEnvs();
});

async function call(name: string, input = {}, options = {}): Promise<Json> {
  service.requests.length = 0;
  const answer = await mesh.invoke(name, input, options);
  return { ...answer, sent: service.requests[0] };
}

test('parameters go where the document puts them, in its styles', async () => {
  const { sent } = await call('shop.get_order', {
    id: '../a b',
    query_id: 'q',
    tags: ['x', 'y'],
    filter: { state: 'new' },
    where: { n: 1 },
    'it_s __odd__': 'o',
    in: 'i',
    'X-Locale': 'de',
    cart: 'c',
  });

  expect(sent.url.split('?')[0]).toBe('/v2/orders/..%2Fa%20b');
  expect(Object.fromEntries(new URLSearchParams(sent.url.split('?')[1]))).toEqual({
    id: 'q',
    tags: 'x,y',
    'filter[state]': 'new',
    where: '{"n":1}',
    "it's {{odd}}": 'o',
    in: 'i',
  });
  expect(sent).toMatchObject({
    method: 'GET',
    text: '',
    headers: { 'x-locale': 'de', cookie: 'cart=c', authorization: 'Bearer tok' },
  });
});

test('a misspelt parameter is refused, and not left out', async () => {
  expect(await call('shop.get_order', { id: '1', tag: ['x'] })).toMatchObject({
    ok: false,
    sent: undefined,
  });
});

test("the document's path is text, and not a variable or a placeholder", async () => {
  const { sent } = await call('shop.get_file', { HOME: 'h', x: 'y', path: 'a/b c' });
  expect(sent.url).toBe('/v2/%24h/%7By/files/a/b%20c');
});

test('a body with cycles, nullable unions and long numbers goes as it is, with no default added', async () => {
  const input = {
    customer: 725653563933458433n,
    parent: { customer: 1, parent: null, pay: {} },
    pay: null,
    code: 'abc',
    extra: 1,
  };

  expect((await call('shop.create_order', input)).sent.text).toBe(
    '{"customer":725653563933458433,"parent":{"customer":1,"parent":null,"pay":{}},"pay":null,"code":"abc","extra":1}',
  );
  expect((await call('shop.create_order', { customer: 1, size: 0 })).error.code).toBe(
    'INPUT_OUT_OF_RANGE',
  );
  expect((await call('shop.create_order', { parent: {} })).error.message).toMatch(
    /customer: missing/,
  );
});

test('a body whose field has the name of a parameter is given as body', async () => {
  const { sent } = await call('shop.put_order', { id: 'old', body: { id: 'new' } });
  expect(sent).toMatchObject({ method: 'PUT', url: '/v2/orders/old', text: '{"id":"new"}' });
});

test('files, and media types of their own', async () => {
  const bytes = Buffer.from([0xff, 0, 0x89]);
  const base64 = bytes.toString('base64');

  const { sent } = await call('shop.add_photo', { photo: { base64, name: 'a.png' }, note: 'é' });
  const form = await new Response(sent.bytes, { headers: sent.headers }).formData();
  expect(form.get('note')).toBe('é');
  expect(Buffer.from(await (form.get('photo') as File).arrayBuffer())).toEqual(bytes);

  expect((await call('shop.put_photo', { body: base64 })).sent).toMatchObject({
    bytes,
    headers: { 'content-type': 'image/png' },
  });
  expect((await call('shop.patch_photo', { body: ['a'] })).sent).toMatchObject({
    text: '["a"]',
    headers: { 'content-type': 'application/json-patch+json' },
  });
});

test('each operation sends the secrets that it asks for, and no other', async () => {
  const { sent } = await call('shop.list_orders', { version: '2' });
  expect(sent.url).toBe('/v2/orders?api_key=k%261&version=2');
  expect(sent.headers).toMatchObject({ cookie: 'sid=s1' });
  expect(sent.headers.authorization).toBeUndefined();

  const anonymous = Object.keys((await call('shop.get_news')).sent.headers);
  expect(anonymous.filter((it) => ['authorization', 'x-extra'].includes(it))).toEqual([]);
});

test('a secret that a success quotes is hidden, and the address is not', async () => {
  const next = `${service.url}/notes?token=`;
  service.replies.push({ body: { next: next + encodeURIComponent(OLD_TOKEN) } });

  expect((await call('old.get_notes')).data).toEqual({ next: `${next}***` });
});

test('a required parameter is asked for even if it has a default', async () => {
  expect((await call('shop.list_orders')).error.message).toMatch(/version: missing/);
});

test('a delete waits for a person', async () => {
  const asked = await call('shop.delete_order', { id: '7' });
  expect(asked).toMatchObject({ error: { code: 'CONFIRMATION_REQUIRED' }, sent: undefined });

  const { approval_id } = asked.error.details;
  await runCli(['approval', 'approve', approval_id, '--approver', 'kim', '--server', mesh.server]);

  expect((await call('shop.delete_order', { id: '7' }, { approval_id })).sent).toMatchObject({
    method: 'DELETE',
    headers: { authorization: `Basic ${btoa('ann:pw')}` },
  });
});

test.each([
  [{ body: { id: 5, more: { a: null } } }, { id: 5, more: { a: null } }],
  [{ body: '<p>Hi</p>', headers: { 'content-type': 'text/html' } }, '<p>Hi</p>'],
  [{ status: 204 }, null],
])('a response that strays from its schema passes whole: %j', async (reply, data) => {
  service.replies.push(reply);
  const answer = await call('shop.get_order', { id: '1' });

  expect(answer.data).toEqual(data);
  expect(answer.warnings).toMatchObject([{ code: 'OUTPUT_MISMATCH' }]);
});

test("Swagger's lists, forms, files and bodies", async () => {
  const two = ['a', 'b'];
  expect((await call('old.get_notes', { csv: two, pipes: two, multi: two })).sent).toMatchObject({
    url: '/notes?csv=a,b&pipes=a%7Cb&multi=a&multi=b',
    headers: { authorization: `Bearer ${OLD_TOKEN}` },
  });
  expect((await call('old.post_notes', { text: 'a&b', to: two })).sent.text).toBe(
    'text=a%26b&to=a,b',
  );
  expect((await call('old.put_notes', { file: btoa('hi') })).sent.text).toMatch(
    /name="file"; filename=.*\r\n\r\nhi\r\n/s,
  );
  expect((await call('old.patch_notes', { text: null })).sent.text).toBe('{"text":null}');
});

test('lint finds no error, and test needs no secret and sends nothing', async () => {
  const dirs = ['shop.get_order', 'shop.create_order', 'shop.delete_order'].map((it) =>
    join(space.out, it),
  );
  service.requests.length = 0;

  const [lint, tested] = await Promise.all([
    runCli(['lint', space.out]),
    runCli(['test', ...dirs], { env: { OPENAPI_SHOP_USER: undefined } }),
  ]);
  expect(lint.stdout).toContain('14 skills: 0 errors');
  expect(lint.stdout).not.toContain('[not-for]');
  expect(tested).toMatchObject({ code: 0, stdout: expect.stringContaining(' 0 failed') });
  expect(service.requests).toEqual([]);
});
