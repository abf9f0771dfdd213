import { SkillError } from 'skillmesh';
import { describe, expect, test } from 'vitest';
import { codeOf, skill } from '../support/skills.js';
import { stage } from '../support/stage.js';

function execute({ act }) {
  if (act === 'crash') throw new Error('down');
  if (act === 'refuse') throw new SkillError('NO', 'No such order.');
  return act === 'hang' ? new Promise(() => {}) : { from: 'first' };
}

const first = (fields = {}) =>
  skill('first', {
    execute,
    errors: ['NO'],
    input_schema: { properties: { act: { type: 'string' } } },
    ...fields,
  });

async function start(...skills) {
  const mesh = await stage();
  const router = await mesh.router();
  await mesh.runner({ skills });
  const client = await mesh.client();

  /** The distinct codes of that many calls, made one after another. */
  async function calls(count: number, act?: unknown, options = {}) {
    const codes = new Set<string>();
    while (count-- > 0) codes.add(codeOf(await client.invoke('first', { act }, options)));
    return [...codes];
  }

  const health = async () => (await client.list()).data.skills[0].health;
  return { ...mesh, original: router, client, calls, health };
}

test('opens at ten failures that are half of the calls, for every router and across restarts', async () => {
  const mesh = await start(first({ breaker: { open_ms: 600_000 } }));

  await mesh.calls(12);
  expect(await mesh.calls(11, 'crash')).toEqual(['EXECUTION_ERROR']);
  expect(await mesh.health()).toBe(0.52);

  await mesh.calls(1, 'crash');
  expect((await mesh.client.invoke('first', {})).error).toMatchObject({
    code: 'CIRCUIT_OPEN',
    retry_after_ms: expect.any(Number),
  });
  await (await mesh.events()).waitFor({ type: 'breaker.opened', cause: 'failures' });

  await mesh.original.close();
  await mesh.router();
  expect([await mesh.calls(3), await mesh.health()]).toEqual([['CIRCUIT_OPEN'], 0]);

  await mesh.runner({ skills: [first({ version: '0.2.0' })] });
  expect(await mesh.calls(1)).toEqual(['ok']);
});

test('adds up the failures that several routers see', async () => {
  const mesh = await start(first({ breaker: { failures: 20, open_ms: 600_000 } }));
  await Promise.all([mesh.router(), mesh.router()]);
  const events = await mesh.events();

  expect(await mesh.calls(20, 'crash')).toEqual(['EXECUTION_ERROR']);
  await events.waitFor({ type: 'breaker.opened' });

  await expect.poll(() => mesh.calls(10, 'crash')).toEqual(['CIRCUIT_OPEN']);
  expect(await events.stored({ type: 'breaker.opened' })).toHaveLength(1);
});

test('opens at three timeouts in a row', async () => {
  const mesh = await start(first({ timeout_ms: 400 }));

  for (const act of ['hang', 'hang', 'refuse', 'hang', 'hang']) await mesh.calls(1, act);
  expect(await mesh.calls(1, 'hang')).toEqual(['EXECUTION_TIMEOUT']);

  await expect.poll(() => mesh.calls(1, 'hang')).toEqual(['CIRCUIT_OPEN']);
});

test('half open, it lets a tenth through, opens again on a failure, and closes on successes', async () => {
  const mesh = await start(first({ breaker: { failures: 1, open_ms: 300 } }));
  const events = await mesh.events();

  await mesh.calls(1, 'crash');
  await expect.poll(() => mesh.calls(1, 'crash')).toEqual(['EXECUTION_ERROR']);
  await events.waitFor({ type: 'breaker.opened', cause: 'probe' });

  await expect.poll(() => mesh.calls(1)).toEqual(['ok']);
  for (let probe = 0; probe < 2; probe++) {
    expect([await mesh.calls(9), await mesh.calls(1)]).toEqual([['CIRCUIT_OPEN'], ['ok']]);
  }

  expect(await mesh.calls(10)).toEqual(['ok']);
  await events.waitFor({ type: 'breaker.closed' });
});

test("bad input, a short deadline, queueing and the skill's own errors never count", async () => {
  const mesh = await start(
    first({ breaker: { failures: 1, timeouts: 1 }, max_concurrency: 1, timeout_ms: 1500 }),
  );

  expect(await mesh.calls(3, 7)).toEqual(['INPUT_INVALID_FORMAT']);
  expect(await mesh.calls(3, 'refuse')).toEqual(['NO']);
  await Promise.all([mesh.calls(1, 'hang', { timeout_ms: 700 }), mesh.calls(1, 'hang')]);

  expect([await mesh.calls(1), await mesh.health()]).toEqual([['ok'], 1]);
});

test('the timeouts of a runner that has stopped never count', async () => {
  const mesh = await start();
  const manifest = { name: 'first', description: 'Slow.', timeout_ms: 100 };
  const frozen = await mesh.wireRunner({ skills: [manifest], answer: () => undefined });

  frozen.fallSilent();
  await Promise.all([1, 2, 3, 4].map(() => mesh.calls(1)));
  await (await mesh.events()).waitFor({ type: 'runner.lost', runner_id: frozen.id });

  await mesh.wireRunner({ skills: [manifest] });
  expect(await mesh.health()).toBe(1);
});

describe('fallback', () => {
  const second = (fields = {}) =>
    skill('second', { execute: () => ({ from: 'second', debug: 1 }), ...fields });
  const backed = (fields = {}) =>
    first({
      fallback: 'second',
      output_schema: { properties: { from: { type: 'string' } } },
      ...fields,
    });
  const STOOD_IN = {
    data: { from: 'second' },
    skill: 'first',
    warnings: [{ code: 'FALLBACK_USED' }],
  };

  test('stands in for a skill that has failed, is open, is disabled or has no runner', async () => {
    const mesh = await start(second());
    const runner = await mesh.runner({
      skills: [backed({ read_only: true, breaker: { failures: 2 } })],
    });
    const wire = await mesh.wire();
    const cause = async (act?: string) => {
      const answer = await mesh.client.invoke('first', { act });
      expect(answer).toMatchObject(STOOD_IN);
      expect(answer.data).not.toHaveProperty('debug');
      return /gave (\w+)/.exec(answer.warnings[0].message)?.[1];
    };

    expect([await mesh.calls(1, 'refuse'), await mesh.calls(1, 7)]).toEqual([
      ['NO'],
      ['INPUT_INVALID_FORMAT'],
    ]);
    await wire.request('skill.admin.state', { skill: 'first', state: 'disabled' });
    expect(await cause()).toBe('SKILL_DISABLED');

    await wire.request('skill.admin.state', { skill: 'first', state: 'active' });
    expect([await cause('crash'), await cause('crash'), await cause()]).toEqual([
      'EXECUTION_ERROR',
      'EXECUTION_ERROR',
      'CIRCUIT_OPEN',
    ]);

    await runner.close();
    await (await mesh.runner({ skills: [backed({ version: '0.2.0', read_only: true })] })).close();
    expect(await cause()).toBe('SKILL_UNAVAILABLE');
  });

  test.each([{}, { idempotent: true }])(
    'never follows a call that may have had its effect: %j',
    async (flags) => {
      const mesh = await start(backed(flags), second());

      expect(await mesh.client.invoke('first', { act: 'crash' })).toMatchObject({
        ok: false,
        warnings: [],
      });
    },
  );

  test('that fails too leaves the first error', async () => {
    const mesh = await start(
      backed({ read_only: true }),
      second({ read_only: true, execute: () => ({ from: 7 }) }),
    );

    expect(await mesh.client.invoke('first', { act: 'crash' })).toMatchObject({
      error: { message: 'The skill failed: down' },
      warnings: [{ code: 'FALLBACK_FAILED', message: expect.stringContaining('OUTPUT_INVALID') }],
    });
  });

  test('may not form a cycle', async () => {
    const mesh = await start(backed());
    await mesh.runner({ skills: [second({ fallback: 'first' })] });

    expect(mesh.logged('skill_rejected')).toMatchObject([
      { cause: expect.stringContaining('second → first → second') },
    ]);
  });
});
