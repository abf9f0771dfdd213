import { afterAll, describe, expect, test, vi } from 'vitest';
import { serverFile, stubServer, tool } from '../support/mcp-servers.js';
import { startMesh } from '../support/mesh.js';
import type { Json } from '../support/wire.js';

const PIXEL = { type: 'image', data: 'aGk=', mimeType: 'image/png' };
const text = (text: string) => ({ type: 'text', text });

const counted = { type: 'object', properties: { n: { type: 'integer' } }, required: ['n'] };
const tree = { type: 'array', items: { anyOf: [{ type: 'integer' }, { $ref: '#' }] } };

const tools = [
  tool('plain'),
  tool('count', { outputSchema: counted }),
  tool('tree', { outputSchema: tree }),
  tool('strict', { inputSchema: counted }),
  tool('read', { annotations: { readOnlyHint: true } }),
  tool('put', { annotations: { idempotentHint: true } }),
  tool('boastful', { annotations: { readOnlyHint: true } }),
  tool('loose', { annotations: { readOnlyHint: 'false' }, description: null, title: null }),
  tool('deploy', { description: 'Deploys to production with sk-env-12345.' }),
  tool('get/item'),
  tool('get item'),
  tool('hidden'),
  tool('bad_schema', { inputSchema: { type: 'object', properties: { a: { type: 'text' } } } }),
  tool('bad_shape', { inputSchema: 'none', outputSchema: [], annotations: [] }),
  tool('huge', { inputSchema: { type: 'object', description: 'x'.repeat(300_000) } }),
  tool('maybe', { outputSchema: { type: ['string', 'null'] } }),
  tool('as_task', { execution: { taskSupport: 'required' } }),
  { description: 'It has no name.' },
  null,
];

vi.stubEnv('TEST_GIVEN', 'from-a-variable');
vi.stubEnv('TEST_KEPT_BACK', 'for the runner alone');

/** As bridges and `docker run` take them. The stub ignores them all. */
const SECRET_ARGS = [
  ['--header', 'Authorization: Bearer in-a-header-1'],
  ['--header=X-Api-Key:in-a-header-2'],
  ['-e', 'GITHUB_TOKEN=in-a-variable-3', '-e', 'REGION=eu-west-1'],
  ['--config', '{"apiKey": "in-a-field-4"}'],
  ['http://127.0.0.1/in-a-long-path-step-5/mcp?key=in-a-query-6'],
].flat();

const stub = stubServer(tools, {
  args: ['--api-key', 'sk-arg-67890', ...SECRET_ARGS],
  env: { API_KEY: 'sk-env-12345', STAGE: 'production', PORT: 8080, GIVEN: `\${env:TEST_GIVEN}` },
  disabledTools: ['hidden'],
  skillmesh: {
    tags: ['lab'],
    tools: { boastful: { read_only: false }, deploy: { confirm: true }, dploy: { confirm: true } },
  },
});
const file = serverFile({ 'my lab': stub.entry });
const mesh = await startMesh({ mcp: file });
afterAll(mesh.close);

const call = (name: string, input: Json = {}, options?: Json): Promise<Json> =>
  mesh.invoke(`my_lab.${name}`, input, options);
const manifest = async (name: string) =>
  ((await mesh.client.describe(`my_lab.${name}`)) as Json).data;

describe('the catalogue', () => {
  test('each tool of each page becomes a skill, and an invalid one affects itself only', async () => {
    const { data }: Json = await mesh.client.list({ tags: ['lab'] });
    const names = data.skills.map((it: Json) => it.name.replace(/_[\da-f]{6}$/, '_HASH')).sort();

    expect(names.join(' ').replaceAll('my_lab.', '')).toBe(
      'as_task bad_schema bad_shape boastful count deploy get_item_HASH get_item_HASH huge loose maybe plain put read strict tree',
    );
    expect(mesh.logged('skill_rejected').map((it) => it.cause)).toEqual(
      ['#18', '#19'].map((name) => expect.stringContaining(`${file}: my lab: ${name}: `)),
    );
  });

  test.each([
    ['plain', false, false],
    ['loose', false, false],
    ['put', false, true],
    ['read', true, true],
    ['boastful', false, false],
  ])('%s has read_only %s and idempotent %s', async (name, read_only, idempotent) => {
    expect(await manifest(name)).toMatchObject({ read_only, idempotent });
  });

  test("an operator's guard holds, and one on a misspelt tool is named", async () => {
    expect((await call('deploy')).error.code).toBe('CONFIRMATION_REQUIRED');
    expect(mesh.logged('mcp_setting_unused')).toMatchObject([
      { cause: expect.stringMatching(/no tool "dploy".*deploy/) },
    ]);
  });

  test('a schema that no manifest can hold is left to the server', async () => {
    expect(await call('huge', { a: 1 })).toMatchObject({ ok: true });
    expect(mesh.logged('mcp_schema_ignored')).toMatchObject([
      { cause: expect.stringContaining('huge: input_schema does not fit') },
    ]);
  });

  test('input is held to the schema before the server sees it', async () => {
    expect(await call('strict', {})).toMatchObject({
      error: { code: 'INPUT_MISSING_FIELD' },
      attempts: 0,
    });
  });
});

describe('results', () => {
  const one = { n: 1 };
  const mixed = [text('a'), PIXEL, text('b'), { ...PIXEL, data: 'aG8=' }];
  const forUser = { ...text('a'), annotations: { audience: ['user'] } };
  const VIDEO = { type: 'video', uri: 'a:b', poster: null };

  test.each([
    ['text', 'plain', { content: [text('a'), text('b')] }, { text: 'a\nb' }],
    ['text for the user', 'plain', { content: [forUser] }, { text: 'a', mcp_content: [forUser] }],
    ['a toolResult', 'plain', { toolResult: one }, one],
    ['a toolResult that is no object', 'plain', { toolResult: 0 }, { result: 0 }],
    ['nothing', 'plain', { content: [] }, { text: '' }],
    ['an image', 'plain', { content: [PIXEL] }, { text: '', mcp_content: [PIXEL] }],
    ['structure alone', 'count', { structuredContent: one }, one],
    ['structure with no schema', 'plain', { content: [], structuredContent: one }, one],
    ['a repeat as text', 'count', { content: [text('{ "n": 1 }')], structuredContent: one }, one],
    [
      'content that says more',
      'count',
      { content: [text('One is left.'), PIXEL], structuredContent: one },
      { ...one, mcp_content: [text('One is left.'), PIXEL] },
    ],
    ['mixed content', 'plain', { content: mixed }, { text: 'a\nb', mcp_content: mixed }],
    [
      'mixed content beside structure',
      'count',
      { content: [text('{"n":1}'), ...mixed], structuredContent: one },
      { ...one, mcp_content: [text('{"n":1}'), ...mixed] },
    ],
    ['text in place of structure', 'count', { content: [text('Done.')] }, { text: 'Done.' }],
    [
      'text beside a null',
      'tree',
      { content: [text('Done.')], structuredContent: null },
      { text: 'Done.' },
    ],
    [
      'a null that is declared',
      'maybe',
      { content: [], structuredContent: null },
      { result: null },
    ],
    ['null content', 'count', { content: null, structuredContent: one }, one],
    [
      'a null in each optional field',
      'plain',
      {
        content: [
          { ...text('a'), annotations: null, _meta: null },
          { ...PIXEL, annotations: { audience: null, priority: 1 }, _meta: { mine: null } },
          { type: 'resource', resource: { uri: 'a:b', text: 'c', mimeType: null, blob: null } },
        ],
        structuredContent: null,
        isError: null,
        _meta: null,
      },
      {
        text: 'a',
        mcp_content: [
          text('a'),
          { ...PIXEL, annotations: { priority: 1 }, _meta: { mine: null } },
          {
            type: 'resource',
            resource: { uri: 'a:b', text: 'c' },
            _meta: { 'skillmesh/server': 'my_lab' },
          },
        ],
      },
    ],
    [
      'a block of an unknown type',
      'plain',
      { content: [text('a'), VIDEO] },
      { text: 'a', mcp_content: [text('a'), VIDEO] },
    ],
    [
      "the server's own mcp_content",
      'plain',
      { content: [PIXEL], structuredContent: { mcp_content: 1 } },
      { result: { mcp_content: 1 }, mcp_content: [PIXEL] },
    ],
  ])('%s survives', async (_kind, name, result, data) => {
    const answer = await call(name, { result });
    expect(answer.error ?? answer.data).toEqual(data);
  });

  test('so does a result beside "error": null', async () => {
    const reply = { result: { content: [text('a')] }, error: null, server: 'mine' };
    expect((await call('plain', { reply })).data).toEqual({ text: 'a' });
  });

  test.each([
    [{ result: 'Hi.' }, ['Hi.'], []],
    [{ result: 5 }, ['5'], []],
    [{ result: ['a', { b: 1 }] }, ['a', '{"b": 1}'], []],
    [{ a: 1, b: 2 }, ['{"b": 2, "a": 1}', 'Mind b.'], ['Mind b.']],
    [{ state: 'not deleted' }, ['deleted'], ['deleted']],
    [{ id: 1250 }, ['25'], ['25']],
    [{ warning: false, n: 3 }, ['warning', '3'], ['warning', '3']],
    [{ old: { n: 1 }, new: { n: 2 } }, ['{"n":1}'], ['{"n":1}']],
    [{ result: ['a', 'b'] }, ['b', 'a'], ['b', 'a']],
  ])('beside %j, of %j only %j is more than a repeat', async (structuredContent, texts, kept) => {
    const { data } = await call('plain', {
      result: { structuredContent, content: texts.map(text) },
    });
    expect(data).toEqual({ ...structuredContent, mcp_content: kept[0] && kept.map(text) });
  });

  test('output that misses its schema comes whole, with a warning', async () => {
    const structuredContent = { n: 'x', extra: 1 };

    expect(await call('count', { result: { structuredContent } })).toMatchObject({
      data: structuredContent,
      warnings: [{ code: 'OUTPUT_MISMATCH' }],
    });
  });

  test('a schema for something else than an object describes the field "result"', async () => {
    expect((await manifest('tree')).output_schema.properties.result.items.anyOf).toEqual([
      { type: 'integer' },
      { $ref: '#/properties/result' },
    ]);
  });

  test.each([
    ['plain', { result: { content: 'text' } }, 'OUTPUT_INVALID'],
    ['plain', { error: { code: -32_602, message: 'No such id.' } }, 'INPUT_INVALID_FORMAT'],
    ['plain', { error: { code: -32_603, message: 'Oops.' } }, 'EXECUTION_ERROR'],
  ])('%s with %j is %s', async (name, orders, code) => {
    expect((await call(name, orders)).error).toMatchObject({ code, retryable: false });
  });

  test('an error result is not held to the output schema, and opens no breaker', async () => {
    const result = { isError: true, content: [text('No such row.')], structuredContent: { e: 1 } };

    for (let count = 0; count < 25; count++) {
      const { error } = await call('count', { result });
      expect(error).toMatchObject({ code: 'TOOL_ERROR', message: 'No such row.' });
    }
  });
});

describe('what the server is told', () => {
  test("its own variables, and none of the runner's others", async () => {
    const { env, cwd } = (await call('plain')).data;

    expect(env).toMatchObject({ PORT: '8080', GIVEN: 'from-a-variable', PATH: process.env.PATH });
    expect(env).not.toHaveProperty('TEST_KEPT_BACK');
    expect(`${cwd}/mcp.json`).toBe(file);
  });

  test("the call's trace", async () => {
    const { data, trace_id } = await call('plain');
    expect(data.meta.traceparent).toMatch(new RegExp(`^00-${trace_id}-[\\da-f]{16}-01$`));
  });

  test('that a job is cancelled, whose progress it has reported', async () => {
    const { job_id } = (await call('plain', { progress: 3, wait: true }, { async: true })).data;
    const progress = async () => ((await mesh.client.job('get', job_id)) as Json).data.progress;

    await expect.poll(progress).toEqual({ progress: 3, total: 10 });
    await mesh.client.job('cancel', job_id);
    await expect.poll(async () => (await call('plain')).data.cancelled).toHaveLength(1);
  });
});

test('secrets are hidden in descriptions and errors, and settings are not', async () => {
  const said = 'sk-env-12345 sk-arg-67890 from-a-variable 8080';
  const { error } = await call('plain', { result: { isError: true, content: [text(said)] } });

  expect(error.message).toBe('*** *** *** 8080');
  expect((await manifest('deploy')).description).toBe('Deploys to production with ***.');
});

test("an error's other parts are in its details, masked", async () => {
  const link = (key: string) => ({ type: 'resource_link', name: 'log', uri: `a:b?key=${key}` });
  const content = [text('Failed.'), PIXEL, link('sk-env-12345')];
  const structuredContent = { key: 'sk-env-12345' };
  const { error } = await call('plain', { result: { isError: true, content, structuredContent } });

  expect(error.message).toBe('Failed.');
  expect(error.details).toEqual({
    structured_content: { key: '***' },
    mcp_content: [
      text('Failed.'),
      PIXEL,
      { ...link('***'), _meta: { 'skillmesh/server': 'my_lab' } },
    ],
  });
});

test('an error outlasts a part that is too large', async () => {
  const content = [text('Failed.'), { ...PIXEL, data: 'QUJD'.repeat(120_000) }];

  expect((await call('plain', { result: { isError: true, content } })).error).toMatchObject({
    message: 'Failed.',
    details: { mcp_content: expect.stringContaining('left out') },
  });
});

test('the secrets inside an argument are hidden too', async () => {
  const said = `${SECRET_ARGS.join(' ').match(/in-a-[\w-]+/g)} eu-west-1`;
  const { error } = await call('plain', { result: { isError: true, content: [text(said)] } });

  expect(error.message).toBe('***,***,***,***,***,*** eu-west-1');
});
