import { randomBytes } from 'node:crypto';
import { TasksClientExtension } from '@modelcontextprotocol/client/ext/tasks';
import { connect, SkillError } from 'skillmesh';
import { afterAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { tempFolder } from '../../support/folders.js';
import { startGateway } from '../../support/gateway.js';
import { startService } from '../../support/http.js';
import { errorIn, openClient, type Target } from '../../support/mcp-clients.js';
import { startMesh } from '../../support/mesh.js';
import { startProvider } from '../../support/oidc.js';
import { codeOf, skill } from '../../support/skills.js';
import { stage } from '../../support/stage.js';
import { type Json, openWire } from '../../support/wire.js';

const WEEK_MS = 7 * 24 * 60 * 60 * 1000;
const AUDIENCE = 'https://mesh.example.test';
const YES = { action: 'accept', content: { approve: true } };

/** The runs of `export`, by their input's name. Each goes on until it is finished or cancelled. */
const exports = new Map<string, { finish(data: Json): void; signal: AbortSignal }[]>();
const refund = vi.fn((input: Json) => input);

const skills = [
  skill('plain'),
  skill('export', {
    async: true,
    timeout_ms: 60_000,
    execute: ({ name }: Json, { signal, progress }: Json) =>
      new Promise((finish, fail) => {
        progress({ rows: 7 });
        signal.addEventListener('abort', () => fail(signal.reason));
        exports.set(name, [...(exports.get(name) ?? []), { finish, signal }]);
      }),
  }),
  skill('leaky', {
    async: true,
    input_schema: { type: 'object', properties: { token: { type: 'string' } } },
    bind: { token: '{{user.token}}' },
    errors: ['REFUSED'],
    execute({ token }: Json) {
      throw new SkillError('REFUSED', `bad ${token}`);
    },
  }),
  skill('refund', { async: true, confirm: true, execute: refund }),
];

const crm = await startService(({ headers }) => ({
  body: { synced: headers.authorization === 'Bearer key-of-cy' },
}));
const syncCrm = { name: 'sync_crm', description: 'Syncs.', async: true, credential: 'crm' };
const dir = tempFolder({
  'sync_crm/skill.yaml': JSON.stringify({ ...syncCrm, endpoint: crm.url }),
});

const mesh = await startMesh({ skills, dirs: [dir] }, undefined, randomBytes(32).toString('hex'));
const [wire, provider] = await Promise.all([openWire(mesh.server), startProvider()]);
const web = await connect({ server: mesh.server, agent: 'web' });
const asWeb = ['--server', mesh.server, '--agent', 'web'];

await wire.request('skill.admin.apply', {
  connect: { url: AUDIENCE, gateway: 'web' },
  credentials: { crm: { kind: 'api_key', owners: ['default'] } },
});

const startForUsers = () =>
  startGateway([...asWeb, '--issuer', provider.issuer, '--audience', AUDIENCE]);
const gateway = await startForUsers();

afterAll(async () => {
  await gateway.stop();
  await Promise.all([web.close(), wire.close(), provider.close()]);
  await mesh.close();
});

async function open(target: Target, options: Json = {}) {
  const tasks = new TasksClientExtension();
  const mcp = await openClient('new', target, { ...options, extensions: [tasks] });
  onTestFinished(mcp.close);

  async function start(name: string, args: Json = {}, _meta?: Json): Promise<Json> {
    const outcome: Json = await tasks.callTool({ name, arguments: args, _meta });
    expect(outcome).toMatchObject({ kind: 'task' });
    return outcome.task;
  }

  const endOf = ({ taskId }: Json): Promise<Json> => tasks.waitFor(taskId, { pollIntervalMs: 20 });
  const reaches = ({ taskId }: Json, fields: Json): Promise<Json> =>
    vi.waitFor(async () => {
      const task = await tasks.get(taskId);
      expect(task).toMatchObject(fields);
      return task;
    }, 15_000);

  return { ...mcp, tasks, start, endOf, reaches };
}

async function headersOf(sub: string) {
  const token = await provider.sign({ sub, aud: AUDIENCE }, { typ: 'at+jwt' });
  return { authorization: `Bearer ${token}` };
}

const openAs = async (user: string, options: Json = {}, url = gateway.mcpUrl) =>
  open(url, { ...options, headers: await headersOf(user) });

async function runOf(name: string): Promise<Json> {
  await expect.poll(() => exports.get(name)).toHaveLength(1);
  return exports.get(name)?.[0];
}

describe('a job is a task', () => {
  test('with its progress, its result and its expiry', async () => {
    const ada = await openAs('ada');
    const task = await ada.start('export', { name: 'life' });
    expect(task).toMatchObject({ status: 'working', pollIntervalMs: expect.any(Number) });

    await ada.reaches(task, { status: 'working', statusMessage: '{"rows":7}' });
    const before = Date.now();
    (await runOf('life')).finish({ rows: 9 });

    const ended = await ada.endOf(task);
    expect(ended).toMatchObject({
      status: 'completed',
      createdAt: task.createdAt,
      result: { structuredContent: { rows: 9 }, content: [{ text: '{"rows":9}' }] },
    });
    const endedAt = Date.parse(ended.lastUpdatedAt);
    expect(endedAt).toBeGreaterThanOrEqual(before);
    expect(Date.parse(ended.createdAt) + ended.ttlMs).toBe(endedAt + WEEK_MS);

    const job: Json = await web.onBehalfOf({ id: 'ada' }).job('get', task.taskId);
    expect(ended.result._meta['skillmesh/call_id']).toBe(job.data.result.call_id);
  });

  test('whose result keeps its digits', async () => {
    const ada = await openAs('ada');
    const task = await ada.start('export', { name: 'digits' });
    (await runOf('digits')).finish({ id: 725653563933458433n });
    await ada.endOf(task);

    // The official client would round the number itself.
    const fetched = vi.spyOn(globalThis, 'fetch');
    onTestFinished(() => fetched.mockRestore());
    await ada.tasks.get(task.taskId);

    const [url, init]: Json = fetched.mock.calls.find(([url]) => `${url}` === `${gateway.mcpUrl}`);
    const text = await (await fetch(url, { ...init, signal: undefined })).text();
    expect(text).toContain('"structuredContent":{"id":725653563933458433}');
  });

  test('which can be cancelled, also twice', async () => {
    const ada = await openAs('ada');
    const task = await ada.start('export', { name: 'cancelled' });
    const { signal } = await runOf('cancelled');

    await ada.tasks.cancel(task.taskId);
    expect(await ada.endOf(task)).toMatchObject({ status: 'cancelled' });
    expect(signal.aborted).toBe(true);
    await ada.tasks.cancel(task.taskId);
  });

  test('over stdio, through the call tool, and with an error that is masked', async () => {
    const session = { session_id: 's1' };
    await web.context({ op: 'set', zone: 'user', ...session, values: { token: 'tok-8f3a91c2' } });
    const mcp = await open([...asWeb, '--max-tools', '1', '--session-id', 's1']);

    const ended = await mcp.endOf(await mcp.start('skillmesh_call', { skill: 'leaky' }));
    expect(ended).toMatchObject({ status: 'completed', statusMessage: 'bad ***' });
    expect(errorIn(ended.result)).toMatchObject({ code: 'REFUSED', message: 'bad ***' });
  });

  test('and the same idempotency key gives the same one', async () => {
    const ada = await openAs('ada');
    const start = () => ada.start('export', { name: 'once' }, { 'skillmesh/idempotency_key': 'k' });

    const first = await start();
    (await runOf('once')).finish({});
    await ada.endOf(first);

    expect(await start()).toMatchObject({ taskId: first.taskId, status: 'completed' });
    expect(exports.get('once')).toHaveLength(1);
  });

  test('that another gateway serves once the first has died', async () => {
    const first = await startForUsers();
    onTestFinished(() => void first.stop('SIGKILL'));
    const task = await (await openAs('ada', {}, first.mcpUrl)).start('export', { name: 'moved' });
    await first.stop('SIGKILL');

    (await runOf('moved')).finish({ rows: 1 });
    const ended = await (await openAs('ada')).endOf(task);
    expect(ended.result.structuredContent).toEqual({ rows: 1 });
  });

  test('that no other user or agent can tell from one that does not exist', async () => {
    const ada = await openAs('ada');
    const { taskId } = await ada.start('export', { name: 'private' });
    const run = await runOf('private');

    const bob = await openAs('bob');
    const elsewhere = await open(['--server', mesh.server, '--agent', 'other', '--user', 'ada']);
    const tries = [
      [bob, taskId],
      [elsewhere, taskId],
      [ada, 'unknown'],
      [ada, 'not.an *id'],
    ];

    for (const [{ tasks }, id] of tries) {
      for (const op of ['get', 'cancel', 'update']) {
        const notFound = { code: -32_602, message: 'Task not found' };
        await expect(tasks[op](id, {})).rejects.toMatchObject(notFound);
      }
    }
    run.finish({});
    expect((await ada.endOf({ taskId })).status).toBe('completed');
  });
});

test('a plain call and a refused one give results, and no task', async () => {
  const { tasks } = await openAs('ada');
  const call = (name: string): Json => tasks.callTool({ name, arguments: {} });

  expect(await call('plain')).toMatchObject({ kind: 'result', result: { structuredContent: {} } });
  expect(errorIn((await call('sync_crm')).result).code).toBe('AUTHORIZATION_REQUIRED');
});

test.each(['old', 'new'] as const)('the %s client without tasks waits for a job', async (era) => {
  const mcp = await openClient(era, gateway.mcpUrl, { headers: await headersOf('ada') });
  onTestFinished(mcp.close);

  const result = mcp.call('export', { name: era });
  (await runOf(era)).finish({ rows: 2 });
  expect((await result).structuredContent).toEqual({ rows: 2 });
});

test('a user connects their account before the task begins', async () => {
  const person = vi.fn(async () => {
    await web.onBehalfOf({ id: 'cy' }).credentials.set('crm', 'key-of-cy');
    return { action: 'accept' };
  });
  const cy = await openAs('cy', { person, modes: ['url'] });

  const ended = await cy.endOf(await cy.start('sync_crm'));
  expect(ended.result.structuredContent).toEqual({ synced: true });
  expect(person).toHaveBeenCalledOnce();
});

describe('an approval', () => {
  const runsOf = (id: string) => refund.mock.calls.filter(([input]) => input.id === id);

  test("is a question in its own task, for an approver's client", async () => {
    const kim = await open([...asWeb, '--approver', 'kim'], { person: () => YES });

    async function asked(id: string) {
      const task = await kim.reaches(await kim.start('refund', { id }), {
        status: 'input_required',
      });
      const [[key, form]]: Json = Object.entries(task.inputRequests);
      expect(form.params.message).toContain(id);
      return { taskId: task.taskId, key };
    }
    const [good, bad] = await Promise.all([asked('good'), asked('bad')]);

    await kim.tasks.update(good.taskId, { [bad.key]: YES, [good.key]: { action: 'cancel' } });
    for (const { taskId } of [good, bad])
      expect((await kim.tasks.get(taskId)).status).toBe('input_required');

    await kim.tasks.update(good.taskId, { [good.key]: YES });
    await kim.tasks.update(bad.taskId, { [bad.key]: { action: 'decline' } });
    expect((await kim.tasks.get(good.taskId)).status).not.toBe('input_required');

    expect((await kim.endOf(good)).result.structuredContent).toEqual({ id: 'good' });
    expect(errorIn((await kim.endOf(bad)).result).code).toBe('APPROVAL_DENIED');
    expect([runsOf('good').length, runsOf('bad').length]).toEqual([1, 0]);
  });

  test('is named to any other client, which cannot give it', async () => {
    const ada = await openAs('ada', { person: () => YES });
    const task = await ada.reaches(await ada.start('refund', { id: 'hers' }), {
      status: 'working',
      statusMessage: expect.stringContaining('A person must approve'),
    });
    const approval_id = /id is (\S+)\.$/.exec(task.statusMessage)?.[1] as string;

    await ada.tasks.update(task.taskId, { [approval_id]: YES });
    const asBoss = (op: string) => wire.request('skill.approval.boss', { op, approval_id });
    expect((await asBoss('get')).data.state).toBe('pending');

    expect(codeOf(await asBoss('approve'))).toBe('ok');
    expect((await ada.endOf(task)).result.structuredContent).toEqual({ id: 'hers' });
  });
});

test('while no router answers, a task is not reported as missing', async () => {
  const on = await stage();
  const router = await on.router();
  await on.runner({ skills: [skill('echo', { async: true })] });

  const mcp = await open(['--server', on.server]);
  const task = await mcp.start('echo', { n: 1 });
  await mcp.endOf(task);
  await router.close();

  await expect(mcp.tasks.get(task.taskId)).rejects.toMatchObject({
    code: -32_603,
    message: expect.stringContaining('The task is not lost'),
  });
  await on.router();
  expect((await mcp.endOf(task)).result.structuredContent).toEqual({ n: 1 });
});
