import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import fc from 'fast-check';
import { parseJson, toJson } from 'skillmesh';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { runCli } from '../support/cli.js';
import { tempFolder } from '../support/folders.js';
import { startMesh, type TestMesh } from '../support/mesh.js';
import { codeOf, gate, skill } from '../support/skills.js';
import { stage } from '../support/stage.js';
import { openWire, type Wire } from '../support/wire.js';

const ID = 725653563933458433n;
const integer = { type: 'integer' };
const taking = (properties: object) => ({ input_schema: { properties } });
const keysOf = (input) => Object.keys(input.sort);

const service = createServer(async (request, response) => response.end(await text(request)));
let mesh: TestMesh;
let wire: Wire;

beforeAll(async () => {
  await once(service.listen(0, '127.0.0.1'), 'listening');
  const about = (name: string) => `name: ${name}\ndescription: Echoes.\n`;
  const dir = tempFolder({
    'http/skill.yaml': `${about('http')}endpoint: http://127.0.0.1:${service.address().port}`,
    'child/skill.yaml': `${about('child')}isolation: true`,
    'child/execute.mjs': `import { parseJson, toJson } from 'skillmesh';
      export default (input) => parseJson(toJson(input));`,
  });

  const skills = [
    skill('echo'),
    skill('cached', { read_only: true, cache_ttl_ms: 60_000 }),
    skill('sort', { execute: keysOf, read_only: true, cache_ttl_ms: 60_000 }),
    skill('get', {
      ...taking({ id: integer, mass: { type: 'number' } }),
      output_schema: { properties: { id: integer, mass: {} } },
    }),
    skill('bounded', {
      ...taking({
        id: { ...integer, maximum: ID },
        of: { enum: [ID] },
        ids: { uniqueItems: true },
        even: { multipleOf: 2 },
        to: {},
        shop: { default: ID },
      }),
      input_rules: { to: { allow: [ID] } },
    }),
    skill('first', {
      ...taking({ limit: { default: 10 }, page: { default: 1 }, to: { type: 'array' } }),
      input_rules: { to: { truncate: 1 } },
      read_only: true,
      fallback: 'second',
      execute: () => Promise.reject(new Error('down')),
    }),
    ...Object.entries({
      capped: { input_rules: { limit: { cap: 20 } } },
      careful: { confirm: 'input.limit > 20' },
    }).map(([name, guard]) =>
      skill(name, {
        ...taking({ limit: { default: 10 } }),
        ...guard,
        read_only: true,
        fallback: 'second',
        execute: () => Promise.reject(new Error('down')),
      }),
    ),
    skill('double', { ...taking({ mass: { type: 'number' } }), execute: ({ mass }) => mass * 2 }),
    skill('second', { ...taking({ limit: { default: 50 } }), read_only: true }),
    ...[true, false].map((read_only) =>
      skill(read_only ? 'read' : 'write', {
        read_only,
        output_schema: { required: ['id'] },
        execute: (it) => (it.large ? { id: 'x'.repeat(2 ** 24) } : it.nan ? Number.NaN : {}),
      }),
    ),
  ];
  mesh = await startMesh({ dirs: [dir], skills });
  wire = await openWire(mesh.server);
});

afterAll(async () => {
  await wire.close();
  await mesh.close();
  service.close();
});

/** As another language would send and read it. */
async function raw(skill: string, input: string, more = ''): Promise<string> {
  const body = `{"skill":"${skill}","input":${input}${more}}`;
  return (await wire.nats.request('skill.invoke', body, { timeout: 30_000 })).string();
}

async function asJob(name: string, input: object) {
  const queued = await mesh.invoke(name, input, { async: true });
  return (await mesh.client.job('wait', queued.data.job_id)).data.result.data;
}

describe('digits', () => {
  const NUMBERS =
    '{"n":[9400111899223197428490,1000000000000000001,-725653563933458433,9007199254740993,12345678901234567.89,0.1234567890123456789012,1.2345678901234567e+19,1e+18,1e-400,0.30000000000000004],"text":"a 9400111899223197428490"}';

  test.each(['echo', 'http', 'child'])('come back from %s exactly', async (name) => {
    expect(await raw(name, NUMBERS)).toContain(`"data":${NUMBERS}`);
  });

  test('of any number come back exactly', async () => {
    const number = fc.stringMatching(/^-?[1-9]\d{0,30}(\.\d{0,30}[1-9])?$/, { size: 'large' });
    const property = fc.asyncProperty(number, async (digits) => {
      expect(await raw('echo', `{"n": ${digits} }`)).toContain(`"data":{"n":${digits}}`);
    });
    await fc.assert(property, { seed: 7, numRuns: 200 });
  });

  test('are a bigint in JavaScript, and a string can bring them too', async () => {
    expect((await mesh.invoke('get', { id: ID })).data).toEqual({ id: ID });
    expect(await mesh.invoke('get', { id: `${ID}` })).toMatchObject({
      data: { id: ID },
      warnings: [{ code: 'INPUT_COERCED' }],
    });

    const { mass } = (await mesh.invoke('get', { mass: '0.50000000000000000001' })).data;
    expect([`${mass}`, mass * 2]).toEqual(['0.50000000000000000001', 1]);
  });

  test.each(['9400111899223197428490', '1000000000000000001', `${ID}`])(
    'that JavaScript has lost of %s are refused',
    async (digits) => {
      expect((await mesh.invoke('get', { id: Number(digits) })).error.message).toContain('bigint');
    },
  );

  test('pass the exported parseJson and toJson', () => {
    expect(parseJson(`[${ID}]`)).toEqual([ID]);
    expect(toJson(parseJson(NUMBERS))).toBe(NUMBERS);
  });

  test('leave a large float a number', async () => {
    expect(await raw('double', '{"mass":100000000000000000000}')).toContain('"data":2e+20');
    for (const mass of [1e18, 5.972e24, Number.MAX_VALUE])
      expect((await mesh.invoke('get', { mass })).data).toEqual({ mass });
  });

  test('tell two ids apart in the cache, under a key and in a job', async () => {
    for (const id of [ID, ID + 1n, ID])
      expect((await mesh.invoke('cached', { id })).data).toEqual({ id });

    const keyed = (id: bigint) => mesh.invoke('echo', { id }, { idempotency_key: 'one' });
    await keyed(ID);
    expect(await keyed(ID)).toMatchObject({
      data: { id: ID },
      warnings: [{ code: 'IDEMPOTENT_REPLAY' }],
    });
    expect(codeOf(await keyed(ID + 1n))).toBe('IDEMPOTENCY_CONFLICT');

    expect(await asJob('echo', { id: ID })).toEqual({ id: ID });
  });

  test('all count in a schema and a rule', async () => {
    const good = { id: ID, of: ID, ids: [ID, ID + 1n], even: ID + 1n, to: ID };
    const { error } = await mesh.invoke('bounded', {
      id: ID + 1n,
      of: ID + 1n,
      ids: [ID, ID],
      even: ID,
      to: ID + 1n,
    });

    expect((await mesh.invoke('bounded', good)).data).toEqual({ ...good, shop: ID });
    expect(error.details.fields.map((it) => it.field).sort()).toEqual(Object.keys(good).sort());
    expect(error.message).toContain(`of: expected ${ID}`);
    expect(await raw('get', '{"id":1.00000000000000000001}')).toContain('INPUT_INVALID_FORMAT');
  });

  test("are kept in a request's id and on the command line", async () => {
    expect(await raw('echo', '{}', `,"id":${ID}`)).toContain(`{"id":${ID},"ok":true`);
    expect(
      (await runCli(['call', 'get', `{"id": ${ID}}`, '--server', mesh.server])).stdout,
    ).toContain(`"id": ${ID}\n`);
  });
});

test('keys keep their order in a job and in the cache', async () => {
  for (const sort of [
    { price: 1, date: -1 },
    { date: -1, price: 1 },
  ]) {
    expect(await asJob('sort', { sort })).toEqual(Object.keys(sort));
    expect((await mesh.invoke('sort', { sort })).data).toEqual(Object.keys(sort));
  }
});

test("a fallback gets its own defaults, and no more than the first skill's rules allow", async () => {
  expect((await mesh.invoke('first', { to: '["a", "b"]' })).data).toEqual({ to: ['a'], limit: 50 });
});

test.each(['capped', 'careful'])(
  "a fallback's defaults do not get round the guard of %s",
  async (name) => {
    expect(await mesh.invoke(name, {})).toMatchObject({
      ok: false,
      warnings: [{ code: 'FALLBACK_FAILED' }],
    });
    expect((await mesh.invoke(name, { limit: 5 })).data).toEqual({ limit: 5 });
  },
);

test('a call that moves to a newer version starts again from what was sent', async () => {
  const own = await stage();
  await own.router();
  const client = await own.client();
  await client.context({ op: 'set', zone: 'user', session_id: 's', values: { id: 'kim' } });

  const held = gate();
  const older = skill('list', {
    ...taking({ limit: { default: 10 }, user: {} }),
    version: '1.0.0',
    bind: { user: '{{user.id}}' },
    execute: held.execute,
  });
  const old = await own.runner({ skills: [older], capacity: 1 });

  const call = () => client.invoke('list', {}, { session_id: 's' });
  const running = call();
  await expect.poll(() => held.inputs).toHaveLength(1);

  const waiting = call();
  await own.runner({
    skills: [skill('list', { ...taking({ limit: { default: 50 } }), version: '1.1.0' })],
  });
  // It binds less, and so is held until it is promoted.
  await (await own.wire()).request('skill.admin.promote', { skill: 'list' });
  void old.close();

  expect((await waiting).data).toEqual({ limit: 50 });
  held.open();
  expect((await running).data).toEqual({ limit: 10, user: 'kim' });
});

test('a result that cannot be handed over says whether its effect happened', async () => {
  for (const input of [{}, { nan: true }]) {
    expect((await mesh.invoke('write', input)).error).toMatchObject({
      code: 'OUTPUT_INVALID',
      message: expect.stringContaining('its effect happened, so the call must not be repeated'),
      suggestion: expect.stringMatching(/^Do not repeat/),
    });
    expect((await mesh.invoke('read', input)).error.message).not.toContain('effect');
  }
  expect((await mesh.invoke('write', { large: true })).error.suggestion).toContain('taken effect');
});

test('a bound that the registry holds rounded is the same contract as the exact one', async () => {
  const own = await stage();
  await own.router();
  const bounded = (maximum: unknown) => taking({ id: { maximum } });

  const old = await own.wireRunner({
    skills: [{ name: 'get', description: 'Old.', ...bounded(2 ** 63) }],
  });
  await old.close();
  await own.runner({ skills: [skill('get', bounded(2n ** 63n - 1n))] });

  const client = await own.client();
  expect(codeOf(await client.invoke('get', { id: 2n ** 63n - 1n }))).toBe('ok');
  expect(codeOf(await client.invoke('get', { id: 2n ** 63n }))).toBe('INPUT_OUT_OF_RANGE');
});

test('a workflow may use what an external service takes and gives beyond its schema', async () => {
  const own = await stage();
  await own.router();
  const user = skill('user', {
    external_schemas: true,
    ...taking({ name: { type: 'string', pattern: '^\\w+$' } }),
    output_schema: { properties: { id: integer } },
  });
  const steps = [{ id: 'got', skill: 'user', input: { name: 'Zoë' } }];
  const greet = skill('greet', {
    execute: undefined,
    workflow: { steps, output: '{{task.got.name}}' },
  });
  await own.runner({ skills: [user, greet] });

  expect((await (await own.client()).invoke('greet', {})).data).toBe('Zoë');
});

test('two skills that choose the same key do not share the result of a fallback', async () => {
  const own = await stage();
  await own.router();
  const caller = (name: string) =>
    skill(name, {
      calls: ['first'],
      execute: async (_, ctx) =>
        (await ctx.invoke('first', { name }, { idempotency_key: 'k' })).data,
    });
  const first = skill('first', {
    read_only: true,
    fallback: 'second',
    execute: () => Promise.reject(new Error('down')),
  });
  await own.runner({ skills: [caller('a'), caller('b'), first, skill('second')] });

  const client = await own.client();
  for (const name of ['a', 'b']) expect((await client.invoke(name, {})).data).toEqual({ name });
});
