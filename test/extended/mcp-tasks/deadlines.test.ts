// What a runner does with a task as time passes. These calls need no mesh, so the tests own the clock.
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { TimedRun } from '../../../dist/runners/calls/timed-run.js';
import { toolSender } from '../../../dist/runners/mcp/call-tool.js';
import { sharedCaller } from '../../../dist/runners/mcp/mcp-host.js';
import { openSession } from '../../../dist/runners/mcp/session.js';
import { Pause } from '../../../dist/runners/mcp/transports/pause.js';
import { gate } from '../../support/skills.js';
import type { Json } from '../../support/wire.js';
import { startTaskService } from './servers.js';

const MINUTE_MS = 60_000;

afterEach(() => void vi.useRealTimers());

describe.each(['old', 'new'] as const)('a task at the %s server', (era) => {
  async function open() {
    const service = await startTaskService(era);
    const pause = new Pause();
    const client = await openSession({ url: new URL(service.url), headers: {}, fetch } as Json, {
      signal: new AbortController().signal,
      pause,
      onListChanged() {},
      onOutput() {},
    });
    onTestFinished(async () => {
      await client.close();
      service.close();
    });

    const tool = { name: 'work', task: era === 'old' ? 'required' : 'possible' } as const;
    const server: Json = { client: Promise.resolve(client), pause, calls: 0, check() {} };
    const run = sharedCaller(toolSender(tool, MINUTE_MS), server, (text) => text);

    const request: Json = { id: '1', call_id: '1', trace_id: '1', input: { name: 'only' } };
    const link: Json = { log: { warn() {} } };
    return {
      ...service,
      call: () => new TimedRun({ run }, { ...request, timeout_ms: 60 * MINUTE_MS }, link),
      polls: () => service.requests.filter((it) => it.method === 'tasks/get').length,
      status: () => service.works.get('only')?.[0]?.status(),
    };
  }

  test('is cancelled when its time is up', async () => {
    const { call, polls, status } = await open();
    const run = call();
    await expect.poll(polls).toBeGreaterThan(0);

    run.expire();
    expect(await run.verdict).toMatchObject({ error: { code: 'EXECUTION_TIMEOUT' } });
    await expect.poll(status).toBe('cancelled');
  });

  test('is cancelled if it comes just after its call has ended', async () => {
    const { call, hooks, status } = await open();
    const held = gate();
    hooks.beforeHandle = () => held.execute({});

    const run = call();
    await expect.poll(() => held.inputs).toHaveLength(1);

    // The timers that the cancellation sets never fire, however slow this machine is.
    vi.useFakeTimers({ toFake: ['setTimeout'] });
    run.cancel();
    vi.useRealTimers();

    held.open();
    await expect.poll(status).toBe('cancelled');
  });

  test('is given up after two minutes without an answer, and not before', async () => {
    vi.useFakeTimers({ toFake: ['performance'] });
    const { call, hooks, polls, works, status } = await open();
    const run = call();
    await expect.poll(polls).toBeGreaterThan(0);

    // Each refused poll takes 50 seconds, so the third is the first to end after two minutes.
    let refused = 0;
    hooks.intercept = ({ method }, response) => {
      if (method !== 'tasks/get') return false;

      refused++;
      vi.advanceTimersByTime(50_000);
      return response.writeHead(502).end();
    };

    const verdict = await run.verdict;
    const message = expect.stringContaining(`${works.get('only')?.[0]?.taskId}`);
    expect(verdict).toMatchObject({ error: { code: 'OUTCOME_UNKNOWN', message } });
    expect(verdict).not.toHaveProperty('started');
    expect(refused).toBe(3);
    await expect.poll(status).toBe('cancelled');
  });

  test('that has no usable id is not taken for a result', async () => {
    const { call, hooks } = await open();
    const task = { taskId: 7, status: 'working' };
    const result = era === 'old' ? { task } : { resultType: 'task', ...task };

    hooks.intercept = ({ id, method }, response) =>
      method === 'tools/call' &&
      response
        .writeHead(200, { 'content-type': 'application/json' })
        .end(JSON.stringify({ jsonrpc: '2.0', id, result }));
    expect(await call().verdict).toMatchObject({ error: { code: 'OUTPUT_INVALID' } });
  });
});
