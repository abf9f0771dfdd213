import { SkillError } from 'skillmesh';
import { request } from 'undici';
import { afterAll, expect, test } from 'vitest';
import { startGateway } from '../support/gateway.js';
import { startMesh } from '../support/mesh.js';
import { gate, skill } from '../support/skills.js';
import type { Json } from '../support/wire.js';
import { openWire } from '../support/wire.js';

const runs: Json[] = [];
const held = gate();

function fail({ code, ...options }: Json) {
  throw new SkillError(code, 'It failed.', options);
}

const mesh = await startMesh({
  skills: [
    skill('echo', { tags: ['plain'] }),
    skill('charge', {
      dryRun: () => ({ summary: 'Would charge.' }),
      execute: (input: Json) => runs.push(input) && input,
    }),
    skill('greet', {
      description: 'Greets a visitor by name.',
      input_schema: {
        type: 'object',
        properties: { name: { type: 'string' } },
        required: ['name'],
      },
      bind: { name: '{{user.name}}' },
      context: { reads: ['mood'] },
      execute: ({ name }: Json, ctx: Json) => ({ name, mood: ctx.task.get('mood') }),
    }),
    skill('fail', { errors: ['OWN'], idempotent: true, retry: { max_attempts: 1 }, execute: fail }),
    skill('limited', { rate_limit: { per_second: 0.01 } }),
    skill('refund', { confirm: true }),
    skill('export', { async: true, execute: held.execute }),
    skill('slow', {
      timeout_ms: 3_600_000,
      execute: (_: Json, ctx: Json) => new Promise((stop) => (ctx.signal.onabort = stop)),
    }),
  ],
});
const [gateway, wire] = await Promise.all([
  startGateway(['--server', mesh.server, '--agent', 'tester']),
  openWire(mesh.server),
]);
afterAll(async () => {
  await Promise.all([wire.close(), gateway.stop()]);
  await mesh.close();
});

const { ask } = gateway;
const call = (path: string, body: unknown = {}, headers = {}) =>
  ask(`/v1/skills/${path}`, { body, headers });

test('a call takes its input as the body, and keeps long numbers', async () => {
  const { status, text, json } = await call('echo', '{"id": 725653563933458433}');

  expect([status, json.ok, json.skill, json.id]).toEqual([200, true, 'echo', undefined]);
  expect(text).toContain('{"id":725653563933458433}');
  expect((await call('echo', '')).json.data).toEqual({});
});

test('skills are listed, described and found', async () => {
  expect((await ask('/v1/skills?tag=plain')).json.data.skills).toMatchObject([{ name: 'echo' }]);
  expect((await ask('/v1/skills?cursor=refund')).json.data.skills).toMatchObject([
    { name: 'slow' },
  ]);
  expect((await ask('/v1/skills/refund')).json.data).toMatchObject({ confirm: true });
  expect((await ask('/v1/skills/refund?version=9')).status).toBe(404);

  const found = await ask('/v1/find', { body: { query: 'greet a visitor', top_k: 1 } });
  expect(found.json.data.skills).toMatchObject([{ name: 'greet' }]);
});

test('a key runs a call once, and a trace is joined', async () => {
  const trace_id = '4bf92f3577b34da6a3ce929d0e0e4736';
  const traceparent = `00-${trace_id}-00f067aa0ba902b7-01`;

  const first = await call('charge', { n: 1 }, { 'idempotency-key': 'k', traceparent });
  await call('charge', { n: 1 }, { 'idempotency-key': '"k"', traceparent: 'malformed' });

  expect([first.json.trace_id, runs]).toEqual([trace_id, [{ n: 1 }]]);
  expect((await call('charge', { n: 2 }, { 'idempotency-key': 'k' })).status).toBe(422);
});

test('the query gives the session, the task, a dry run, the version and the time limit', async () => {
  const { context } = mesh.client;
  await context({ op: 'set', zone: 'user', session_id: 'a b', values: { name: 'Ada' } });
  await context({ op: 'set', zone: 'task', task_id: 't', values: { mood: 'glad' } });

  const greeted = await call('greet?session_id=a%20b&task_id=t');
  expect(greeted.json.data).toEqual({ name: 'Ada', mood: 'glad' });
  expect((await call('charge?dry_run', { n: 3 })).text).toContain('Would charge.');
  expect((await call('echo?version=9')).status).toBe(404);
  expect((await call('slow?timeout_ms=200')).json.error.message).toContain('deadline');
});

test.each([
  ['charge?dryrun=true', { n: 4 }, 400, 'dryrun'],
  ['charge?dry_run=yes', { n: 4 }, 400, 'dry_run'],
  ['charge?dry_run=true&dry_run=false', { n: 4 }, 400, 'dry_run'],
  ['charge?on_behalf_of=bob', { n: 4 }, 400, 'on_behalf_of'],
  ['charge?timeout_ms=0', { n: 4 }, 400, 'timeout_ms'],
  ['charge', '{"n": 4', 400, 'not JSON'],
  ['charge', [4], 400, 'must be an object'],
  ['charge', { n: 4, text: 'x'.repeat(2 ** 22) }, 413, '4 MiB'],
  ['chagre', {}, 404, 'charge'],
  ['a%20%3E', {}, 400, 'REQUEST_INVALID'],
  ['charge/now', {}, 404, 'no route'],
  ['greet', {}, 409, 'CONTEXT_MISSING'],
])('bad request %#, to %s, is refused and runs nothing', async (path, body, status, says) => {
  expect(await call(path, body)).toMatchObject({ status, text: expect.stringContaining(says) });
  expect(runs.filter(({ n }) => n === 4)).toEqual([]);
});

test('a body that is not UTF-8 is refused, and not mended', async () => {
  const body = Buffer.from('{"name": "Zoë"}', 'latin1');
  expect((await fetch(`${gateway.url}/v1/skills/echo`, { method: 'POST', body })).status).toBe(400);
});

test.each([
  [{ code: 'OWN' }, 422, undefined],
  [{ code: 'OWN', retryable: true }, 503, '1'],
  [{ code: 'EXECUTION_ERROR' }, 502, undefined],
  [{ code: 'EXECUTION_ERROR', retryable: false }, 500, undefined],
  [{ code: 'POLICY_DENIED' }, 403, undefined],
  [{ code: 'POLICY_DENIED', retryable: true }, 503, '1'],
  [{ code: 'UNAUTHENTICATED' }, 500, undefined],
])("a skill's %j is HTTP %i", async (thrown, status, retryAfter) => {
  const { headers, ...answer } = await call('fail', thrown);

  expect(answer).toMatchObject({ status, json: { error: { code: thrown.code } } });
  expect(headers['retry-after']).toBe(retryAfter);
});

test('a rate limit says how many seconds to wait', async () => {
  await call('limited');
  const { status, headers, json } = await call('limited');

  expect(status).toBe(429);
  expect(Number(headers['retry-after'])).toBe(Math.ceil(json.error.retry_after_ms / 1000));
  expect(json.error.retry_after_ms).toBeGreaterThan(2000);
});

test('a job is accepted, looked at, waited for and cancelled', async () => {
  const { status, headers, json } = await call('export', { rows: 9 });
  expect([status, headers.location]).toEqual([202, `/v1/jobs/${json.data.job_id}`]);
  expect((await ask(headers.location)).json.data.state).not.toBe('done');

  const waited = ask(`${headers.location}?wait_ms=50000`);
  held.open();
  expect((await waited).json.data.result.data).toEqual({ rows: 9 });

  const { location } = (await call('slow?async=true')).headers;
  expect((await ask(location, { method: 'DELETE' })).status).toBe(200);
  expect((await ask(`${location}?wait_ms=50000`)).json.data.result.error.code).toBe('CANCELLED');
  expect((await ask('/v1/jobs/none')).status).toBe(404);
});

test("a job_id in a skill's own output is no job, also when it is replayed", async () => {
  const send = () => call('echo', { job_id: 'x' }, { 'idempotency-key': 'own' });
  expect([(await send()).status, (await send()).status]).toEqual([200, 200]);
});

test('a caller waits for a decision, and repeats the call', async () => {
  const asked = await call('refund', { id: 7 });
  const { approval_id } = asked.json.error.details;
  expect(asked.status).toBe(403);

  const decided = ask(`/v1/approvals/${approval_id}?wait_ms=50000`);
  await wire.request('skill.approval.kim', { op: 'approve', approval_id });

  expect((await decided).json.data).toMatchObject({ state: 'approved', approver: 'kim' });
  expect((await call(`refund?approval_id=${approval_id}`, { id: 7 })).json.data).toEqual({ id: 7 });
});

test.each([{ host: 'example.test' }, { origin: 'https://example.test' }])(
  'without an issuer, another site is turned away: %j',
  async (headers) => {
    for (const path of ['/v1/skills', '/openapi.json']) {
      const { statusCode, body } = await request(gateway.url + path, { headers });
      expect([statusCode, await body.json()]).toMatchObject([
        403,
        { error: { code: 'FORBIDDEN' } },
      ]);
    }
  },
);
