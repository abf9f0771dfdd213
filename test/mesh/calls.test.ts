import { connect } from 'skillmesh';
import { afterAll, describe, expect, test } from 'vitest';
import { collectEvents } from '../support/events.js';
import { startMesh } from '../support/mesh.js';
import { codeOf, gate, skill } from '../support/skills.js';
import { openWire } from '../support/wire.js';

const effects: string[] = [];
const held = gate();

const mesh = await startMesh({
  skills: [
    skill('echo', {
      metrics: { words: 'Words seen.' },
      execute: (input, ctx) => {
        ctx.metrics.increment('words', 2);
        return input;
      },
    }),
    skill('get_order', { input_schema: { required: ['id'] }, execute: () => effects.push('ran') }),
    skill('hold', { execute: held.execute }),
    skill('stall', {
      timeout_ms: 50,
      execute: (_input, ctx) =>
        new Promise(() => ctx.signal.addEventListener('abort', () => effects.push('aborted'))),
    }),
  ],
});
const wire = await openWire(mesh.server);
const events = await collectEvents(mesh.server);

afterAll(async () => {
  await Promise.all([wire.close(), events.close()]);
  await mesh.close();
});

const metricsOf = async ({ metricsUrl }) => (await fetch(`${metricsUrl}/metrics`)).text();

describe('a call', () => {
  test('gives an answer, one event, one log line and its counts, and no value leaks', async () => {
    const answer = await mesh.invoke('echo', { word: 'private' });
    const { call_id, trace_id } = answer;

    expect(answer).toEqual({
      id: expect.anything(),
      ok: true,
      data: { word: 'private' },
      call_id: expect.stringMatching(/^[0-9A-Z]{26}$/),
      trace_id: expect.stringMatching(/^[0-9a-f]{32}$/),
      skill: 'echo',
      version: '0.1.0',
      runner_id: mesh.runner.id,
      attempts: 1,
      duration_ms: expect.any(Number),
      warnings: [],
    });

    const stored = await events.waitFor({ call_id });
    expect(stored).toMatchObject([
      { type: 'call.completed', trace_id, agent: 'tester', skill: 'echo' },
    ]);
    expect(mesh.lines.filter((line) => line.call_id === call_id)).toMatchObject([
      {
        msg: 'skill_executed',
        trace_id,
        skill_name: 'echo',
        version: '0.1.0',
        input_hash: stored[0].input_hash,
        output_size: 18,
        success: true,
        error_code: null,
        execution_time_ms: answer.duration_ms,
      },
    ]);
    expect(JSON.stringify([stored, mesh.lines])).not.toContain('private');

    const metrics = await metricsOf(mesh.router);
    expect(metrics).toContain('skill_execution_total{skill_name="echo",status="success"} 1\n');
    expect(metrics).toContain('skill_execution_duration_seconds_count{skill_name="echo"} 1\n');
    expect(metrics).toContain('skill_retry_total{skill_name="echo"} 0\n');
    expect(await metricsOf(mesh.runner)).toContain(
      'skill_custom_words_total{skill_name="echo"} 2\n',
    );
  });

  test('hashes the same input alike, whatever the order of its keys', async () => {
    for (const input of [{ a: 1, b: { c: 1, d: 2 } }, { b: { d: 2, c: 1 }, a: 1 }, { a: 2 }]) {
      await mesh.invoke('echo', input, { trace_id: 'hashes' });
    }
    const stored = await events.waitFor({ trace_id: 'hashes' }, 3);
    const [first, same, other] = stored.map((it) => it.input_hash);

    expect(same).toBe(first);
    expect(other).not.toBe(first);
  });

  test("keeps the caller's trace", async () => {
    const trace = 'ab'.repeat(16);

    expect((await mesh.invoke('echo', {}, { trace_id: 'mine' })).trace_id).toBe('mine');
    expect(
      (await mesh.invoke('echo', {}, { traceparent: `00-${trace}-${'1'.repeat(16)}-01` })).trace_id,
    ).toBe(trace);
  });

  test('to an unknown skill gets the nearest names, and makes no label', async () => {
    for (const name of ['getOrder', 'get_ordr', 'order_get']) {
      expect((await mesh.invoke(name, {})).error).toMatchObject({
        code: 'SKILL_NOT_FOUND',
        suggestion: 'Did you mean get_order?',
      });
    }

    await expect
      .poll(() => metricsOf(mesh.router))
      .toContain('{skill_name="_unknown",status="failure"} 3\n');
    expect(await metricsOf(mesh.router)).not.toContain('get_ordr');
  });

  test('past its deadline is aborted, and is not retryable if it may have had effects', async () => {
    expect((await mesh.invoke('stall', {})).error).toMatchObject({
      code: 'EXECUTION_TIMEOUT',
      retryable: false,
    });

    await expect.poll(() => effects).toContain('aborted');
    await expect
      .poll(() => metricsOf(mesh.router))
      .toContain('{skill_name="stall",status="timeout"} 1\n');
  });

  test('as a dry run is checked, and does not execute', async () => {
    expect(codeOf(await mesh.invoke('get_order', {}, { dry_run: true }))).toBe(
      'INPUT_MISSING_FIELD',
    );
    expect((await mesh.invoke('get_order', { id: 1 }, { dry_run: true })).data).toMatchObject({
      input: { id: 1 },
    });
    expect(effects).not.toContain('ran');
  });

  test('with no reply subject runs, and its outcome is an event', async () => {
    wire.publish('skill.invoke', { skill: 'echo', trace_id: 'fired' });

    expect(await events.waitFor({ trace_id: 'fired' })).toMatchObject([
      { type: 'call.completed', agent: 'anonymous' },
    ]);
  });
});

test('in a batch, a slow call holds up no other', async () => {
  const answers = await wire.gather('skill.invoke', [
    { id: 'slow', skill: 'hold' },
    { id: 'quick', skill: 'echo' },
    { id: 'wrong', skill: 7 },
  ]);
  const codes = () => Object.fromEntries(answers.flat().map((it) => [it.id, codeOf(it)]));

  await expect.poll(codes).toEqual({ quick: 'ok', wrong: 'REQUEST_INVALID' });
  held.open();
  await expect.poll(codes).toHaveProperty('slow', 'ok');
});

test('many calls at once each get their own answer and event, and close waits for them', async () => {
  const client = await connect({ server: mesh.server, agent: 'busy' });
  const inputs = Array.from({ length: 3000 }, (_, index) => ({ index }));
  const answers = inputs.map((input) => client.invoke('echo', input));
  await client.close();

  expect((await Promise.all(answers)).map((it) => it.data)).toEqual(inputs);
  expect(await events.waitFor({ agent: 'busy' }, 3000)).toHaveLength(3000);
  expect(codeOf(await client.invoke('echo', {}))).toBe('SKILL_UNAVAILABLE');
});

test('a runner answers $SRV discovery, and both roles their probes', async () => {
  expect(await wire.request('$SRV.PING')).toMatchObject({
    name: 'skillmesh-runner',
    id: mesh.runner.id,
  });
  expect((await wire.request('$SRV.INFO.skillmesh-runner')).endpoints[0].metadata.skills).toContain(
    'get_order',
  );
  expect(
    (await wire.request(`$SRV.STATS.skillmesh-runner.${mesh.runner.id}`)).endpoints[0].num_errors,
  ).toBe(1);

  for (const { metricsUrl } of [mesh.router, mesh.runner]) {
    expect(metricsUrl).toContain('127.0.0.1');
    for (const path of ['healthz', 'readyz'])
      expect((await fetch(`${metricsUrl}/${path}`)).status).toBe(200);
  }
});
