import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from 'vitest';
import { tempFolder } from '../../support/folders.js';
import { serverFile } from '../../support/mcp-servers.js';
import { startMesh } from '../../support/mesh.js';
import { codeOf, gate } from '../../support/skills.js';
import { type Json, openWire } from '../../support/wire.js';
import { POLL_MS, startTaskService, type Work } from './servers.js';

const HOUR_MS = 3_600_000;
const SECRET = 'sk-live-4f9a17c3';
const DONE = { content: [{ type: 'text', text: 'Done.' }] };

/** Those named `crm` get each user's own token. */
const SERVERS = ['old', 'new', 'old_crm', 'new_crm'];
const services = await Promise.all(
  SERVERS.map(async (server) => ({
    server,
    ...(await startTaskService(server.startsWith('old') ? 'old' : 'new')),
  })),
);

const entries = services.map(({ server, url }) => {
  const credential = server.endsWith('crm') ? 'crm' : undefined;
  const skillmesh = { credential, breaker: { failures: 1000, timeouts: 1000 } };
  return [server, { url, headers: { Authorization: `Bearer ${SECRET}` }, skillmesh }];
});
const program = {
  command: process.execPath,
  args: [join(import.meta.dirname, 'program.mjs'), join(tempFolder(), 'crashed')],
};

const mcp = serverFile({ ...Object.fromEntries(entries), program });
const mesh = await startMesh({ mcp }, undefined, randomBytes(32).toString('hex'));
const ada: Json = mesh.client.onBehalfOf({ id: 'ada' });

beforeAll(async () => {
  const wire = await openWire(mesh.server);
  const credentials = { crm: { kind: 'api_key', owners: ['default'] } };
  await wire.request('skill.admin.apply', { credentials });
  await wire.close();

  expect(codeOf(await ada.credentials.set('crm', 'token-of-ada'))).toBe('ok');
  await vi.waitFor(async () => expect((await ada.scope()).data).toHaveLength(6), 50_000);
});

afterAll(async () => {
  await mesh.close();
  for (const service of services) service.close();
});

const resultOf = async (job_id: string) => (await ada.job('wait', job_id)).data.result;

describe.concurrent.each(services)('a task at $server', ({ server, works, requests, hooks }) => {
  const usual = { ...hooks };
  const isUsers = server.endsWith('crm');
  const token = isUsers ? 'token-of-ada' : SECRET;
  afterEach(() => void Object.assign(hooks, usual));

  /** Starts a job, and gives the task that it has created. */
  async function start(options: Json = {}) {
    const name = crypto.randomUUID();
    const started = await ada.invoke(`${server}.work`, { name }, { async: true, ...options });
    const { job_id } = started.data;

    await vi.waitFor(() => expect(works.get(name)).toBeDefined(), { timeout: 20_000, interval: 5 });
    const work = works.get(name)?.[0] as Work;

    async function result() {
      const answer = await resultOf(job_id);
      expect(works.get(name), 'the tasks of one call').toHaveLength(1);
      return answer;
    }
    const sent = () => requests.filter((it) => it.taskId === work.taskId);
    return { job_id, work, result, sent };
  }

  /** Answers the task's next polls, as many as there are faults, with those. */
  function failPolls({ taskId }: Work, faults: ((response: Json, id: unknown) => unknown)[]) {
    hooks.intercept = ({ id, method, params }, response) =>
      method === 'tasks/get' && params.taskId === taskId && faults.shift()?.(response, id);
    return expect.poll(() => faults, { timeout: 20_000 }).toHaveLength(0);
  }

  const rpcError = (code: number, message: string) => (response: Json, id: unknown) =>
    response
      .writeHead(200, { 'content-type': 'application/json' })
      .end(JSON.stringify({ jsonrpc: '2.0', id, error: { code, message } }));

  test.sequential("is polled at the server's pace, and gives its status and its result", async () => {
    const { job_id, work, result, sent } = await start();
    await work.say(`Reading with ${token}`);

    const progress = async () => (await ada.job('get', job_id)).data.progress;
    await expect.poll(progress).toEqual({ message: 'Reading with ***' });
    await work.complete({ content: [], structuredContent: { rows: 3 } });
    expect((await result()).data).toEqual({ rows: 3 });

    const polls = sent().filter((it) => it.method === 'tasks/get');
    const gaps = polls.slice(1).map(({ at }, index) => at - (polls[index]?.at as number));
    expect(polls.length).toBeGreaterThan(1);
    expect(Math.min(...gaps)).toBeGreaterThan(POLL_MS - 5);
    expect(new Set(sent().map((it) => it.token))).toEqual(new Set([`Bearer ${token}`]));
    expect(sent().map((it) => it.method)).not.toContain('tasks/cancel');
  });

  test.sequential('that ends badly gives a coded error, which is not retried', async () => {
    const endings: [(work: Work) => unknown, string, string, string][] = [
      [(it) => it.complete({ ...DONE, isError: true }), 'TOOL_ERROR', 'Done.', ''],
      [(it) => it.fail(`No disk for ${token}`), 'EXECUTION_ERROR', 'No disk for ***', 'failed'],
      [(it) => it.cancel(), 'CANCELLED', 'server cancelled', 'cancelled'],
      [(it) => it.ask(), 'TOOL_ERROR', 'asked for input', 'cancelled'],
    ];

    const checks = endings.map(async ([end, code, text, status]) => {
      const { work, result } = await start();
      await end(work);

      const message = expect.stringContaining(text);
      expect((await result()).error).toMatchObject({ code, message, retryable: false });
      if (status) await expect.poll(work.status).toBe(status);
    });
    await Promise.all(checks);
  });

  test.sequential('is cancelled with its job, and when its time is up', async () => {
    const [stopped, late] = await Promise.all([start(), start({ timeout_ms: 2000 })]);
    await ada.job('cancel', stopped.job_id);

    expect(codeOf(await stopped.result())).toBe('CANCELLED');
    expect(codeOf(await late.result())).toBe('EXECUTION_TIMEOUT');
    for (const { work } of [stopped, late]) await expect.poll(work.status).toBe('cancelled');
  });

  test
    .runIf(server.startsWith('old'))
    .sequential('is cancelled if it comes after its call has ended', async () => {
      const held = gate();
      hooks.beforeHandle = () => held.execute({});

      const name = crypto.randomUUID();
      const answer = await ada.invoke(`${server}.work`, { name }, { async: true });
      await expect.poll(() => held.inputs).toHaveLength(1);
      await ada.job('cancel', answer.data.job_id);
      expect(codeOf(await resultOf(answer.data.job_id))).toBe('CANCELLED');
      held.open();

      await expect.poll(() => works.get(name)?.[0]?.status()).toBe('cancelled');
    });

  test.sequential('outlasts polls that are lost or refused for a while', async () => {
    const { work, result } = await start();
    await failPolls(work, [
      (response) => response.destroy(),
      (response) => response.writeHead(502).end(),
      (response) => response.writeHead(429, { 'retry-after': '1' }).end(),
      rpcError(-32_603, 'The store is away.'),
    ]);

    await work.complete(DONE);
    expect((await result()).data).toEqual({ text: 'Done.' });
  });

  test.sequential('that the server has forgotten has an unknown outcome', async () => {
    const { work, result } = await start();
    await failPolls(work, [rpcError(-32_602, 'Task not found')]);

    const message = expect.stringContaining(work.taskId);
    expect((await result()).error).toMatchObject({ code: 'OUTCOME_UNKNOWN', message });
  });

  test.runIf(isUsers).sequential('is not started again when its token is refused', async () => {
    const { work, result } = await start();
    await failPolls(work, [(response) => response.writeHead(401).end()]);

    const { error } = await result();
    expect(error).toMatchObject({ code: 'OUTCOME_UNKNOWN', details: { status: 401 } });
  });

  test.sequential('outlasts an outage in which the runner gives up its session', async () => {
    const { work, result } = await start();
    const refused: string[] = [];
    hooks.intercept = ({ method }, response) => refused.push(method) && response.destroy();

    // The runner's check has failed, and it has tried again since.
    const afterCheck = /tools\/list.*(tasks\/get|server\/discover)/;
    await expect.poll(() => refused.join(), { timeout: 20_000 }).toMatch(afterCheck);
    await work.complete(DONE);
    hooks.intercept = usual.intercept;

    expect((await result()).data).toEqual({ text: 'Done.' });
  });
});

test('a tool that requires a task is a job, and any task has an hour', async () => {
  expect((await ada.describe('old.work')).data).toMatchObject({ async: true, timeout_ms: HOUR_MS });
  expect((await ada.describe('new.work')).data.async).toBeFalsy();
  expect((await ada.describe('new.work')).data.timeout_ms).toBe(HOUR_MS);
});

test('a program of both eras runs its tasks, and one that crashes gives no result of another', async () => {
  const lost = await ada.invoke('program.crash', {});
  expect(lost.error).toMatchObject({ code: 'OUTCOME_UNKNOWN', retryable: false });
  expect(lost.error.message).toContain('its task 1 is gone');

  const work = async () => (await ada.invoke('program.work', {})).data;
  await expect.poll(work, { timeout: 20_000 }).toEqual({ text: 'Done.' });
});
