import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from 'vitest';
import { tempFolder } from '../../support/folders.js';
import { serverFile } from '../../support/mcp-servers.js';
import { startMesh } from '../../support/mesh.js';
import { codeOf } from '../../support/skills.js';
import { type Json, openWire } from '../../support/wire.js';
import { POLL_MS, startTaskService, type Work } from './servers.js';

const HOUR_MS = 3_600_000;
const SECRET = 'sk-live-4f9a17c3';
/** A runner that stops waits for its tasks, so one that a failed test has left must end soon. */
const AS_JOB = { async: true, timeout_ms: 40_000 };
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

const resultOf = async (job_id: string, user = ada) => (await user.job('wait', job_id)).data.result;

/** `expect.poll` fails if a test that runs beside its own has just ended. */
const until = (check: () => unknown) => vi.waitFor(check, { timeout: 20_000, interval: 10 });
const reaches = (work: Work, status: string) =>
  until(async () => expect(await work.status()).toBe(status));

describe.concurrent.each(services)('a task at $server', ({ server, works, requests, hooks }) => {
  const usual = { ...hooks };
  const isUsers = server.endsWith('crm');
  const token = isUsers ? 'token-of-ada' : SECRET;
  afterEach(() => void Object.assign(hooks, usual));

  /** Starts a job, and gives its task once that is being polled. */
  async function start(user = ada) {
    const name = crypto.randomUUID();
    const started = await user.invoke(`${server}.work`, { name }, AS_JOB);
    const { job_id } = started.data;

    await until(() => expect(works.get(name)).toBeDefined());
    const work = works.get(name)?.[0] as Work;
    const sent = () => requests.filter((it) => it.taskId === work.taskId);
    await until(() => expect(sent()).not.toHaveLength(0));

    async function result() {
      const answer = await resultOf(job_id, user);
      expect(works.get(name), 'the tasks of one call').toHaveLength(1);
      return answer;
    }
    return { job_id, work, result, sent };
  }

  /** Answers the task's next polls, as many as there are faults, with those. */
  function failPolls({ taskId }: Work, faults: ((response: Json, id: unknown) => unknown)[]) {
    hooks.intercept = ({ id, method, params }, response) =>
      method === 'tasks/get' && params.taskId === taskId && faults.shift()?.(response, id);
    return until(() => expect(faults).toHaveLength(0));
  }

  const rpcError = (code: number, message: string) => (response: Json, id: unknown) =>
    response
      .writeHead(200, { 'content-type': 'application/json' })
      .end(JSON.stringify({ jsonrpc: '2.0', id, error: { code, message } }));

  test.sequential("is polled at the server's pace, and gives its status and its result", async () => {
    const { job_id, work, result, sent } = await start();
    await work.say(`Reading with ${token}`);

    const progress = async () => (await ada.job('get', job_id)).data.progress;
    await until(async () => expect(await progress()).toEqual({ message: 'Reading with ***' }));
    await work.complete({ content: [], structuredContent: { rows: 3 } });
    expect((await result()).data).toEqual({ rows: 3 });

    const polls = sent().filter((it) => it.method === 'tasks/get');
    const gaps = polls.slice(1).map(({ at }, index) => at - (polls[index]?.at as number));
    expect(polls.length).toBeGreaterThan(1);
    expect(Math.min(...gaps)).toBeGreaterThan(POLL_MS - 5);
    expect(new Set(sent().map((it) => it.token))).toEqual(new Set([`Bearer ${token}`]));
    expect(sent().map((it) => it.method)).not.toContain('tasks/cancel');
  });

  test.sequential('keeps the digits of its result', async () => {
    const { work, result } = await start();
    const output = '{"content":[],"structuredContent":{"id":725653563933458433}}';
    const task = `{"status":"completed"${server.startsWith('new') ? `,"result":${output}` : ''}}`;

    hooks.intercept = ({ id, method, params }, response) =>
      params?.taskId === work.taskId &&
      response
        .writeHead(200, { 'content-type': 'application/json' })
        .end(
          `{"jsonrpc":"2.0","id":${JSON.stringify(id)},"result":${method === 'tasks/get' ? task : output}}`,
        );
    expect((await result()).data).toEqual({ id: 725653563933458433n });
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
      if (status) await reaches(work, status);
    });
    await Promise.all(checks);
  });

  test.sequential('is cancelled with its job', async () => {
    const { job_id, work, result } = await start();
    await ada.job('cancel', job_id);

    expect(codeOf(await result())).toBe('CANCELLED');
    await reaches(work, 'cancelled');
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

  test
    .runIf(isUsers)
    .sequential('goes on with a new token each time that one expires', async () => {
      const user = mesh.client.onBehalfOf({ id: server });
      const tokens = ['first', 'second', 'third'].map((it) => `${it}-token-at-${server}`);
      const connect = async (token: Json) =>
        expect(codeOf(await user.credentials.set('crm', token))).toBe('ok');

      await connect(tokens[0]);
      const { work, result, sent } = await start(user);

      for (const token of tokens.slice(1)) {
        await connect(token);
        hooks.intercept = (_message, response) =>
          response.req.headers.authorization !== `Bearer ${token}` &&
          response.req.headers.authorization !== `Bearer ${SECRET}` &&
          response.writeHead(401).end();

        const polls = () => sent().filter((it) => it.token === `Bearer ${token}`);
        await until(() => expect(polls().length).toBeGreaterThan(2));
      }

      await work.complete({ content: [], structuredContent: { tokens } });
      expect((await result()).data).toEqual({ tokens: ['***', '***', '***'] });
    });

  test.runIf(server === 'new_crm').sequential('has its renewals spaced out', async () => {
    const wire = await openWire(mesh.server);
    const runs = await wire.listen('skill.run.>');
    const { work, result } = await start();

    await until(() => expect(runs.find((it) => it.body.skill === 'new_crm.work')).toBeDefined());
    const { reply, body }: Json = runs.find((it) => it.body.skill === 'new_crm.work');
    const renew = () => wire.request(reply, { id: body.id, renew_credential: true });
    const answers = await Promise.all([renew(), renew()]);

    // The first has reached the store, where an API key has nothing to be renewed with.
    expect(answers.map(codeOf)).toEqual(['AUTHORIZATION_REQUIRED', 'OVERLOADED']);
    expect(answers[1].error.retryable).toBe(true);

    await work.complete(DONE);
    expect(codeOf(await result())).toBe('ok');
    expect(codeOf(await renew())).toBe('CANCELLED');
    await wire.close();
  });

  test
    .runIf(isUsers)
    .sequential('is not started again when its only token is refused', async () => {
      const { work, result } = await start();
      await failPolls(work, [(response) => response.writeHead(401).end()]);

      const { error } = await result();
      expect(error).toMatchObject({ code: 'OUTCOME_UNKNOWN', details: { status: 401 } });
    });

  test.sequential('outlasts an outage in which the runner gives up its session', async () => {
    const { work, result } = await start();
    const refused: string[] = [];
    // A request to end the session has no method, and would get through.
    hooks.intercept = ({ method }, response) =>
      method && refused.push(method) && response.destroy();

    // The runner's check has failed, and it has tried again since.
    const afterCheck = /tools\/list.*(tasks\/get|server\/discover)/;
    await until(() => expect(refused.join()).toMatch(afterCheck));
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
