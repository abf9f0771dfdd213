import { SkillError } from 'skillmesh';
import { describe, expect, test } from 'vitest';
import { runCli } from '../support/cli.js';
import { codeOf, gate, skill } from '../support/skills.js';
import { stage } from '../support/stage.js';

const BREAKING = { input_schema: { required: ['id'] } };
const pay = (version: string, fields = {}) => skill('pay', { version, ...fields });

async function start() {
  const mesh = await stage();
  const router = await mesh.router();
  const client = await mesh.client();

  /** The version that answers, or the error. */
  async function served(version?: string) {
    const answer = await client.invoke('pay', { id: 1 }, { version });
    return answer.ok ? answer.version : answer.error.code;
  }

  const cli = (...args: string[]) => runCli([...args, '--server', mesh.server]);
  const host = (...skills) => mesh.runner({ skills });
  return { ...mesh, first: router, client, served, cli, host };
}

test('a contract is immutable, and its text and the order of its choices are not', async () => {
  const mesh = await start();
  const schema = (description: string, choices = [1, 2]) => ({
    properties: { id: { type: 'integer', description, enum: choices } },
  });
  await mesh.host(pay('1.0.0', { input_schema: schema('Old.', [2, 1]) }));

  await mesh.host(pay('1.0.0', BREAKING));
  expect(mesh.logged('skill_rejected')).toMatchObject([{ error_code: 'VERSION_CONFLICT' }]);

  await mesh.host(pay('1.0.0', { description: 'Better.', input_schema: schema('New.') }));
  expect((await mesh.client.describe('pay')).data).toMatchObject({
    description: 'Better.',
    input_schema: schema('New.'),
  });
  expect((await mesh.client.list()).data.skills[0].runners).toBe(2);
});

test('traffic moves to a compatible version, and back only while it has no runner', async () => {
  const mesh = await start();
  await mesh.host(pay('1.9.0'), pay('1.2.0'));
  const newer = await mesh.host(pay('1.10.0'));

  const wanted = [undefined, '1.2.0', '~1.9', '^1', '2'];
  expect(await Promise.all(wanted.map(mesh.served))).toEqual([
    '1.10.0',
    '1.2.0',
    '1.9.0',
    '1.10.0',
    'SKILL_NOT_FOUND',
  ]);

  await newer.close();
  expect([await mesh.served(), await mesh.served('1.10.0')]).toEqual([
    '1.9.0',
    'SKILL_UNAVAILABLE',
  ]);
  expect((await mesh.client.describe('pay', { version: '1.10.0' })).ok).toBe(true);
});

test('a call that waits for an old version goes to the new one when the old leaves', async () => {
  const mesh = await start();
  const held = gate();
  const old = await mesh.runner({ skills: [pay('1.0.0', { execute: held.execute })], capacity: 1 });

  const [running, waiting] = [mesh.served(), mesh.served()];
  await expect.poll(() => held.inputs).toHaveLength(1);
  await mesh.host(pay('1.1.0'));
  void old.close();

  expect(await waiting).toBe('1.1.0');
  held.open();
  expect(await running).toBe('1.0.0');
});

test('a breaking version is staged, says why, and once promoted never slips back', async () => {
  const mesh = await start();
  await mesh.host(pay('1.0.0'));
  const newer = await mesh.host(pay('1.1.0', BREAKING));
  const why = 'it would break callers of 1.0.0: input id is now required';

  expect([await mesh.served(), await mesh.served('^1'), await mesh.served('1.1.0')]).toEqual([
    '1.0.0',
    '1.0.0',
    '1.1.0',
  ]);
  expect(mesh.logged('skill_staged')).toMatchObject([{ cause: why }]);
  expect((await mesh.cli('list')).stdout).toContain(`pay 1.1.0 is staged: ${why}.`);

  expect((await mesh.cli('rollout', 'promote', 'pay')).stdout).toBe(
    'pay serves 1.1.0 in place of 1.0.0.\n',
  );
  expect(await mesh.served()).toBe('1.1.0');

  await newer.close();
  await mesh.first.close();
  await mesh.router();
  await mesh.host(pay('1.0.0'));
  expect([await mesh.served(), await mesh.served('^1')]).toEqual([
    'SKILL_UNAVAILABLE',
    'SKILL_UNAVAILABLE',
  ]);
});

test('two versions that arrive together are judged oldest first', async () => {
  const mesh = await start();
  await mesh.host(pay('2.0.0', BREAKING), pay('1.0.0'), pay('1.1.0-rc.1'));

  expect([await mesh.served(), await mesh.served('^2')]).toEqual(['1.0.0', '2.0.0']);
  expect(mesh.logged('skill_staged')).toHaveLength(2);
});

test('a staged runner gets no traffic, even when it is the only one', async () => {
  const mesh = await start();
  await mesh.runner({ skills: [pay('1.1.0')], staged: true });

  expect(await mesh.served()).toBe('SKILL_UNAVAILABLE');
  expect((await mesh.client.list()).data.skills).toMatchObject([{ state: 'staged' }]);

  const stable = await mesh.host(pay('1.0.0'));
  await mesh.runner({ skills: [pay('1.0.0')], staged: true }).then((it) => it.close());
  expect(await mesh.served()).toBe('1.0.0');

  await stable.close();
  expect(await mesh.served()).toBe('SKILL_UNAVAILABLE');
});

test('promoting an older version holds when the newer is announced again, and needs a runner', async () => {
  const mesh = await start();
  await (await mesh.host(pay('0.9.0'))).close();
  await mesh.host(pay('1.0.0'), pay('1.1.0'));

  expect(await mesh.cli('rollout', 'promote', 'pay', '0.9.0')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('No runner'),
  });
  await mesh.cli('rollout', 'promote', 'pay', '1.0.0');
  await mesh.host(pay('1.1.0'));
  expect(await mesh.served()).toBe('1.0.0');

  await mesh.host(pay('1.1.1'));
  expect(await mesh.served()).toBe('1.1.1');
});

test('state disables and deprecates, live and on every router', async () => {
  const mesh = await start();
  await mesh.router();
  await mesh.host(pay('1.0.0'));

  const onAll = async (pick) => {
    const answers = [];
    for (let count = 0; count < 10; count++) answers.push(await mesh.client.invoke('pay', {}));
    return [...new Set(answers.map(pick))];
  };

  await mesh.cli('state', 'pay', 'disabled');
  await expect.poll(() => onAll(codeOf)).toEqual(['SKILL_DISABLED']);

  await mesh.cli('state', 'pay', 'deprecated', '--reason', 'Use pay_order.');
  await expect
    .poll(() => onAll((it) => it.ok && it.warnings[0].message))
    .toEqual(['pay is deprecated: Use pay_order.']);

  await mesh.cli('state', 'pay', 'active');
  await expect.poll(() => onAll((it) => it.warnings.length)).toEqual([0]);

  expect((await mesh.cli('state', 'pai', 'active')).stderr).toContain('Did you mean pay?');
  await (await mesh.events()).waitFor({ type: 'skill.state_changed' }, 3);
});

describe('retry', () => {
  test.each([
    [{ idempotent: true }, 'SKILL_UNAVAILABLE', 3],
    [{ idempotent: true }, 'FORBIDDEN', 1],
    [{ idempotent: false }, 'SKILL_UNAVAILABLE', 1],
  ])('with %j, %s gets %i attempts', async (flags, code, attempts) => {
    const mesh = await start();
    let runs = 0;
    const execute = () => Promise.reject(new SkillError(code, `Run ${++runs}.`));
    await mesh.host(pay('1.0.0', { ...flags, retry: { max_attempts: 3 }, execute }));

    expect(await mesh.client.invoke('pay', {})).toMatchObject({
      attempts,
      error: { code, message: `Run ${attempts}.` },
    });
  });
});
