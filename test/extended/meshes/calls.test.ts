import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { SkillError } from 'skillmesh';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { parseJson, toJson } from '../../../dist/util/json-text.js';
import { skillFiles, tempFolder } from '../../support/folders.js';
import { errorIn, openClient } from '../../support/mcp-clients.js';
import { objectOf } from '../../support/policies.js';
import { codeOf, skill } from '../../support/skills.js';
import type { Json } from '../../support/wire.js';
import { workflow } from '../../support/workflows.js';
import { keep, openMesh, startProxy } from './market.js';

/** The `order` of each call that has had its effect, and of each that was aborted. */
const done: string[] = [];
const aborted: string[] = [];
const timesDone = (order: string) => done.filter((it) => it === order).length;

const execute = ({ order }: Json) => ({ order, number: done.push(order) });

async function hang({ order }: Json, { signal }: Json) {
  done.push(order);
  await once(signal, 'abort');
  aborted.push(`${order} ${signal.reason.name}`);
}

const call = (name: string, id = name) => ({
  id,
  skill: name,
  input: { order: '{{input.order}}' },
});
const input_schema = objectOf({ order: { type: 'string' } });

const linkOf = (server: string) => ({
  ...{ type: 'resource_link', name: 'plan', uri: 'file:///plan.md' },
  _meta: { 'skillmesh/server': server },
});

const [ours, staging, theirs] = await Promise.all([
  openMesh(),
  openMesh(),
  openMesh(randomBytes(32).toString('base64')),
]);

await theirs.request('skill.admin.apply', {
  connect: { url: 'https://acme.example.test', gateway: 'partner' },
  credentials: { crm: { kind: 'api_key', owners: ['default'] } },
  policies: [{ name: 'ask', skills: ['checked'], confirm: true }],
});
await theirs.runner({
  dirs: [
    tempFolder({
      'crm/skill.json': JSON.stringify({
        ...{ name: 'crm', description: 'Needs an account.' },
        ...{ credential: 'crm', endpoint: 'http://127.0.0.1:9/never-called' },
      }),
      ...skillFiles('big', 'export default (input) => input', { read_only: true }),
    }),
  ],
  skills: [
    skill('refund', { execute, dryRun: () => ({ summary: 'Would refund.' }) }),
    skill('pay', { category: 'operation', execute }),
    skill('export', { async: true, execute }),
    skill('hang', { execute: hang }),
    skill('hang_job', { async: true, execute: hang }),
    skill('limited', { rate_limit: { per_second: 0.01 }, execute }),
    skill('guarded', { execute }),
    skill('checked', { execute }),
    skill('lookup', {
      ...{ read_only: true, fallback: 'refund' },
      execute: () => Promise.reject(new Error('It is out of order.')),
    }),
    skill('stock', {
      read_only: true,
      input_schema: { ...objectOf({ n: { type: 'integer', default: 3 } }), required: ['n'] },
    }),
    skill('stray', { external_schemas: true, output_schema: { type: 'string' } }),
    skill('wiki.search', { execute: () => ({ mcp_content: [linkOf('wiki')] }) }),
    skill('wiki.mcp.resources.read', { read_only: true, tags: ['mcp-relay'] }),
    skill('fail', {
      errors: ['NO_SUCH_ORDER'],
      execute({ order, code = 'NO_SUCH_ORDER', retryable }: Json) {
        done.push(order);
        throw new SkillError(code, 'It failed.', { retryable, details: { order, job_id: 'x' } });
      },
    }),
    workflow('failing_flow', [call('fail')], { input_schema }),
    workflow('late', [call('refund'), call('checked')], { input_schema }),
    workflow('close', [call('refund'), call('pay')], { input_schema, async: true }),
  ],
});

const gateway = await theirs.gateway(['--user', 'us']);
const proxy = await keep(startProxy(gateway.url));
const importing = { mesh: proxy.url, prefix: 'acme' };
let importer = await ours.runner(importing);

await ours.runner({
  skills: [
    skill('give_up', {
      errors: ['GAVE_UP'],
      async execute({ order }: Json) {
        await vi.waitUntil(() => timesDone(order) > 0, { timeout: 20_000 });
        throw new SkillError('GAVE_UP', 'It gave up.');
      },
    }),
    workflow('race', [{ parallel: [call('acme.hang', 'hang'), call('give_up')] }], {
      input_schema,
    }),
  ],
});

afterEach(() => {
  proxy.faults.length = 0;
  proxy.lasting = undefined;
});

test('a call keeps its long numbers and its trace, and gets the defaults of its own mesh', async () => {
  const text = '{"id":12345678901234567891,"rate":0.1234567890123456789012}';
  const answer = await ours.call('acme.big', parseJson(text), { trace_id: 'order 7/ü' });

  expect(toJson(answer.data)).toBe(text);
  expect(await theirs.events.waitFor({ trace_id: 'order 7/ü' })).toMatchObject([
    { type: 'call.completed', skill: 'big', agent: 'partner' },
  ]);
  expect((await ours.call('acme.stock')).data).toEqual({ n: 3 });
  expect(await ours.call('acme.stock', { n: 'x' })).toMatchObject({
    error: { code: 'INPUT_INVALID_FORMAT' },
    attempts: 0,
  });
});

test('both meshes check the output, and the caller is warned once', async () => {
  expect((await ours.call('acme.stray')).warnings).toMatchObject([{ code: 'OUTPUT_MISMATCH' }]);
});

test('their relays are not imported, and their links lead to no server of ours', async () => {
  expect(codeOf(await ours.call('acme.wiki.mcp.resources.read'))).toBe('SKILL_NOT_FOUND');
  expect((await ours.call('acme.wiki.search')).data).toEqual({ mcp_content: [linkOf('acme')] });
});

test.each(['fail', 'failing_flow'])('the own error of %s arrives as it was', async (name) => {
  const there = await theirs.call(name, { order: 'o' });
  const here = await ours.call(`acme.${name}`, { order: 'o' });

  expect(there.error.code).toBe('NO_SUCH_ORDER');
  expect(here.error).toMatchObject({ ...there.error, details: { order: 'o' } });
  if (name === 'fail') expect(here.error).toEqual(there.error);
});

test.each(['RATE_LIMITED', 'SKILL_NOT_FOUND', 'UNAUTHENTICATED', 'OVERLOADED'])(
  'a skill that throws %s after its effect is not run again',
  async (code) => {
    const again = () =>
      ours.call('acme.fail', { order: code, code, retryable: true }, { idempotency_key: code });

    expect((await again()).error).toMatchObject({ code, retryable: false });
    expect((await again()).error).toMatchObject({ code, retryable: false });
    expect(timesDone(code)).toBe(1);
  },
);

test('a refusal there is safe to repeat, says whose it is, and opens no breaker here', async () => {
  expect(codeOf(await ours.call('acme.limited', { order: 'limited' }))).toBe('ok');

  for (let count = 0; count < 12; count++) {
    const { error } = await ours.call('acme.limited', { order: 'limited' });
    expect(error).toMatchObject({
      ...{ code: 'RATE_LIMITED', retryable: true, retry_after_ms: expect.any(Number) },
      ...{ message: expect.stringContaining('mesh acme'), details: { remote: { mesh: 'acme' } } },
    });
  }
  expect(timesDone('limited')).toBe(1);
});

test('one key is another call for each agent and user', async () => {
  const bob = await ours.client('bob');
  const callers = [ours.ann, bob, bob.onBehalfOf({ id: 'ada' }), bob.onBehalfOf({ id: 'eve' })];
  const numbers = async () => {
    const options = { idempotency_key: 'same' };
    const calls = callers.map((it) => it.invoke('acme.refund', { order: 'keys' }, options));
    return (await Promise.all(calls)).map((it: Json) => it.data.number);
  };

  const first = await numbers();
  expect(new Set(first).size).toBe(4);
  expect(await numbers()).toEqual(first);
});

test('two meshes with one identity there share neither keys nor approvals', async () => {
  await staging.runner(importing);
  const inBoth = async (name: string, options = {}) => [
    await ours.call(name, { order: 'twins' }, options),
    await staging.call(name, { order: 'twins' }, options),
  ];

  await inBoth('acme.refund', { idempotency_key: 'twins' });
  expect(timesDone('twins')).toBe(2);

  const asked = (await inBoth('acme.pay')).map((it) => it.error.details.remote.approval_id);
  expect(new Set(asked).size).toBe(2);
});

test('the fallback of a read does not have its effect again when the answer is lost', async () => {
  proxy.faults.push('reset');

  expect(codeOf(await ours.call('acme.lookup', { order: 'stand-in' }))).toBe('ok');
  expect(timesDone('stand-in')).toBe(1);
});

test.each(['reset', 'bad gateway'] as const)(
  'an answer lost to a %s is asked for again',
  async (fault) => {
    proxy.faults.push(fault, 503, 429);

    expect(await ours.call('acme.refund', { order: fault })).toMatchObject({
      ok: true,
      warnings: [],
    });
    expect(timesDone(fault)).toBe(1);
  },
);

test.each(['reset', 'silence'] as const)(
  'after a lasting %s, a repeat under the key gets the result',
  async (fault) => {
    const order = `lasting ${fault}`;
    const again = (timeout_ms = 1000) =>
      ours.call('acme.refund', { order }, { idempotency_key: order, timeout_ms });
    const unknown = { code: expect.stringMatching(/UNKNOWN|TIMEOUT/), retryable: false };

    proxy.lasting = fault;
    expect((await again()).error).toMatchObject(unknown);
    await expect.poll(() => timesDone(order)).toBe(1);

    // This refusal says nothing of the first request.
    proxy.lasting = 429;
    expect((await again(400)).error).toMatchObject(unknown);

    proxy.lasting = undefined;
    expect((await again(10_000)).data).toMatchObject({ order });
    expect(timesDone(order)).toBe(1);
  },
);

test('a job whose answer is lost outlasts an outage, and is not said to be cancelled', async () => {
  const start = async (order: string) =>
    (await ours.call('acme.export', { order }, { timeout_ms: 1500 })).data.job_id;

  proxy.lasting = 'reset';
  const [kept, given] = [await start('outage'), await start('given up')];
  await expect.poll(() => [timesDone('outage'), timesDone('given up')]).toEqual([1, 1]);
  await importer.close();

  // It ends after as many tries as would end the other job.
  await ours.job('cancel', given);
  expect(codeOf((await ours.job('wait', given)).result)).toBe('OUTCOME_UNKNOWN');

  proxy.lasting = undefined;
  importer = await ours.runner(importing);
  expect((await ours.job('wait', kept)).result.data).toMatchObject({ order: 'outage' });
  expect(timesDone('outage')).toBe(1);
});

test("an x-mesh field of a team's own does not make a skill run again", async () => {
  const own = skill('own', {
    'x-mesh': { region: 'eu' },
    execute({ order }: Json) {
      done.push(order);
      throw new SkillError('OUTCOME_UNKNOWN', 'The bank did not answer.');
    },
  });
  await ours.runner({ skills: [own] });

  const again = () => ours.call('own', { order: 'own field' }, { idempotency_key: 'own' });
  expect([await again(), await again()].map(codeOf)).toEqual(Array(2).fill('OUTCOME_UNKNOWN'));
  expect(timesDone('own field')).toBe(1);
});

test("a proxy's refusal has no effect, and leaves the key free", async () => {
  const again = () => ours.call('acme.refund', { order: 'refused' }, { idempotency_key: 'r' });

  proxy.lasting = 404;
  expect((await again()).error).toMatchObject({ code: 'SKILL_UNAVAILABLE', retryable: true });
  proxy.lasting = undefined;
  expect(codeOf(await again())).toBe('ok');
});

test('a dry run has no effect there', async () => {
  const { data } = await ours.call('acme.refund', { order: 'dry' }, { dry_run: true });

  expect([data.summary, timesDone('dry')]).toEqual(['Would refund.', 0]);
});

test('the deadline carries', async () => {
  const { error } = await ours.call('acme.hang', { order: 'late' }, { timeout_ms: 1000 });

  expect(error).toMatchObject({ code: 'EXECUTION_TIMEOUT', retryable: false });
  await expect.poll(() => aborted, { timeout: 5000 }).toContain('late TimeoutError');
});

test('an async skill is a job here, and cancelling it aborts the skill there', async () => {
  const exported = await ours.call('acme.export', { order: 'job' });
  expect((await ours.job('wait', exported.data.job_id)).result.data).toMatchObject({
    order: 'job',
  });

  const { job_id } = (await ours.call('acme.hang_job', { order: 'cancelled' })).data;
  await expect.poll(() => timesDone('cancelled')).toBe(1);
  await ours.job('cancel', job_id);

  expect(codeOf((await ours.job('wait', job_id)).result)).toBe('CANCELLED');
  await expect.poll(() => aborted).toContain('cancelled AbortError');
});

test('a step that is cancelled here is aborted there', async () => {
  expect(codeOf(await ours.call('race', { order: 'race' }))).toBe('GAVE_UP');
  await expect.poll(() => aborted).toContain('race AbortError');
});

test('only its own caller cancels a call by its key', async () => {
  const [ada, eve] = ['ada', 'eve'].map((id) => theirs.ann.onBehalfOf({ id }));
  const calls = [ada, eve].map((it, at) =>
    it.invoke('hang', { order: `own ${at}` }, { cancel_key: 'k' }),
  );
  await expect.poll(() => timesDone('own 0') + timesDone('own 1')).toBe(2);
  ada.cancel('k');

  expect(codeOf(await calls[0])).toBe('CANCELLED');
  await theirs.call('stock');
  expect(aborted.filter((it) => it.startsWith('own'))).toEqual(['own 0 AbortError']);

  eve.cancel('k');
  expect(codeOf(await calls[1])).toBe('CANCELLED');
});

test('a cancellation does not overtake a call of the same turn, and spares the next', async () => {
  const client = await theirs.client('hasty');

  // A client's first call is sent twice, since it has yet to learn the router's clock.
  for (const order of ['first call', 'later call']) {
    const first = client.invoke('hang', { order }, { cancel_key: 'k' });
    client.cancel('k');
    const next = client.invoke('stock', {}, { cancel_key: 'k' });

    expect([await first, await next].map(codeOf)).toEqual(['CANCELLED', 'ok']);
  }
});

test('an approval is theirs to give, for one caller and one run', async () => {
  const [ada, eve] = ['ada', 'eve'].map((id) => ours.ann.onBehalfOf({ id }));
  const pay = (who: Json): Promise<Json> => who.invoke('acme.pay', { order: 'approved' });

  const { error } = await pay(ada);
  const { approval_id } = error.details.remote;
  expect(error).toMatchObject({
    code: 'CONFIRMATION_REQUIRED',
    message: expect.stringContaining(`of the mesh acme, under their id ${approval_id}`),
  });
  expect(error.details.approval_id).toBeUndefined();
  expect(await ours.pending()).toEqual([]);
  expect(codeOf(await ours.request('skill.approval.kim', { op: 'approve', approval_id }))).toBe(
    'APPROVAL_EXPIRED',
  );

  await theirs.decide('approve', approval_id);
  const evesRequest = (await pay(eve)).error.details.remote.approval_id;
  expect(evesRequest).not.toBe(approval_id);
  expect([codeOf(await pay(ada)), codeOf(await pay(ada))]).toEqual(['ok', 'CONFIRMATION_REQUIRED']);
  expect(timesDone('approved')).toBe(1);

  await theirs.decide('deny', evesRequest);
  expect(codeOf(await pay(eve))).toBe('APPROVAL_DENIED');
});

test('an MCP client is offered neither their approval nor their sign-in link', async () => {
  const person = vi.fn(() => ({ action: 'accept', content: { approve: true } }));
  const flags = ['--server', ours.server, '--agent', 'ann', '--approver', 'kim'];
  const mcp = await openClient('new', flags, { person, modes: ['form', 'url'] });
  onTestFinished(mcp.close);

  const [pay, crm] = [await mcp.call('acme.pay', { order: 'mcp' }), await mcp.call('acme.crm')];
  expect([pay, crm].map((it) => errorIn(it).code)).toEqual([
    'CONFIRMATION_REQUIRED',
    'AUTHORIZATION_REQUIRED',
  ]);
  expect(person).not.toHaveBeenCalled();

  expect((await gateway.ask('/v1/skills/crm', { body: {} })).text).toContain('acme.example.test');
  expect(JSON.stringify([crm, await ours.call('acme.crm')])).not.toContain('acme.example.test');
});

test('a job waits for their approval, also in the middle of their workflow, through a restart', async () => {
  const orders = { 'acme.pay': 'waits', 'acme.close': 'paused' };
  const jobs: string[] = [];

  for (const [name, order] of Object.entries(orders)) {
    const { job_id } = (await ours.call(name, { order }, { async: true })).data;
    const waiting = { state: 'waiting', waiting_for: 'CONFIRMATION_REQUIRED' };

    await expect.poll(() => ours.job('get', job_id)).toMatchObject(waiting);
    expect((await ours.job('get', job_id)).approval_id).toBeUndefined();
    jobs.push(job_id);
  }

  const successor = await ours.runner(importing);
  await importer.close();
  importer = successor;

  for (const { approval_id, input } of await theirs.pending()) {
    if (Object.values(orders).includes(input.order)) await theirs.decide('approve', approval_id);
  }
  for (const id of jobs) expect(codeOf((await ours.job('wait', id)).result)).toBe('ok');
  expect([timesDone('waits'), timesDone('paused')]).toEqual([1, 2]);
});

test('a call that has no key to come back under is not taken for a job', async () => {
  const plain = await theirs.call('late', { order: 'no key' });
  const posing = await theirs.call('late', { order: 'no key' }, { via: ['hop'], async: true });
  expect([plain, posing].map(codeOf)).toEqual(['POLICY_DENIED', 'POLICY_DENIED']);
  expect(timesDone('no key')).toBe(0);
});

test('our own policy asks our approver first', async () => {
  const policies = [{ name: 'ask', skills: ['acme.guarded'], confirm: true }];
  await ours.request('skill.admin.apply', { policies });

  const { error } = await ours.call('acme.guarded', { order: 'ours' });
  expect(timesDone('ours')).toBe(0);
  await ours.decide('approve', error.details.approval_id);
  expect(codeOf(await ours.call('acme.guarded', { order: 'ours' }))).toBe('ok');
});

test('while their gateway is down, calls are refused without an effect', async () => {
  proxy.close();

  await expect
    .poll(async () => (await ours.call('acme.refund', { order: 'down' })).error)
    .toMatchObject({ code: 'SKILL_UNAVAILABLE', retryable: true });
});
