import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { runCli } from '../support/cli.js';
import { tempFolder } from '../support/folders.js';
import { codeOf, skill } from '../support/skills.js';
import { stage } from '../support/stage.js';

const rate_limit = { per_second: 1000 };
const skills = [
  skill('shop.ledger', { owner: 'shop' }),
  skill('shop.status', { owner: 'shop', allow: ['help'], rate_limit }),
  skill('weather', { owner: 'shop', allow: ['*'], rate_limit, tags: ['public'] }),
  skill('ticket', { owner: 'help' }),
];

const TEAMS = `agents:
  clerk: { team: shop }
  helper: { team: help }
  guest: { team: 007 }
  narrow: { team: help, scope: { skills: ["shop.*"], tags: [public] } }
`;

async function start(hosted = skills) {
  const mesh = await stage();
  const router = await mesh.router();
  await mesh.runner({ skills: hosted });

  function apply(text: string | Buffer) {
    const file = join(tempFolder({ 'mesh.yaml': text }), 'mesh.yaml');
    return runCli(['apply', file, '--server', mesh.server]);
  }

  /** What the agent can call, having checked that it is just what it can see. */
  async function reach(agent?: string) {
    const client = await mesh.client(agent);
    const listed = (await client.list()).data.skills.map((it) => it.name);

    for (const { manifest } of hosted) {
      const codes = [
        await client.invoke(manifest.name, {}),
        await client.describe(manifest.name),
      ].map(codeOf);
      expect(codes).toEqual(
        listed.includes(manifest.name) ? ['ok', 'ok'] : ['FORBIDDEN', 'SKILL_NOT_FOUND'],
      );
    }
    return listed;
  }

  return { ...mesh, first: router, apply, reach };
}

test('with no teams everything works, and the router says that names are unchecked', async () => {
  const mesh = await start();

  expect(await mesh.reach()).toHaveLength(4);
  expect(mesh.logged('identities_unchecked')).toHaveLength(1);
});

test("each agent reaches its team's skills and those opened to it, within its scope", async () => {
  const mesh = await start();
  expect((await mesh.apply(`\ufeff${TEAMS.replaceAll('\n', '\r\n')}`)).stdout).toBe(
    'added: clerk, helper, guest, narrow\n',
  );

  await mesh.first.close();
  await mesh.router();

  expect(await mesh.reach('clerk')).toEqual(['shop.ledger', 'shop.status', 'weather']);
  expect(await mesh.reach('helper')).toEqual(['shop.status', 'ticket', 'weather']);
  expect(await mesh.reach('guest')).toEqual(['weather']);
  expect(await mesh.reach('narrow')).toEqual(['shop.status', 'weather']);
  for (const stranger of ['constructor', undefined]) expect(await mesh.reach(stranger)).toEqual([]);

  expect((await mesh.apply('agents: {guest: {team: help}}')).stdout).toBe(
    'changed: guest\nremoved: clerk, helper, narrow\n',
  );
  expect(await mesh.reach('guest')).toContain('ticket');
});

test('a refusal gives away nothing of a hidden skill', async () => {
  const mesh = await start();
  await mesh.apply(TEAMS);
  const guest = await mesh.client('guest');

  const answers = [
    await guest.invoke('shop.ledgr', {}),
    await guest.describe('shop.ledgr'),
    await guest.describe('shop.status', { version: '9' }),
    await guest.invoke('shop.status', {}, { version: '9' }),
    await guest.invoke('shop.status', {}),
  ];

  expect(answers.map(codeOf)).toEqual([
    ...Array(3).fill('SKILL_NOT_FOUND'),
    'FORBIDDEN',
    'FORBIDDEN',
  ]);
  expect(JSON.stringify(answers)).not.toMatch(/ledger|0\.1\.0|Did you mean/);
  expect((await guest.invoke('wether', {})).error.suggestion).toBe('Did you mean weather?');
});

test('an old version that was open does not get round a new one that is closed', async () => {
  const mesh = await start();
  await mesh.apply(TEAMS);
  await mesh.runner({ skills: [skill('weather', { owner: 'shop', version: '0.2.0' })] });

  await mesh.runner({
    skills: [skill('weather', { owner: 'shop', version: '0.2.0', allow: ['*'], rate_limit })],
  });
  expect(mesh.logged('skill_rejected')).toMatchObject([{ error_code: 'VERSION_CONFLICT' }]);

  const guest = await mesh.client('guest');
  expect(codeOf(await guest.invoke('weather', {}, { version: '0.1.0' }))).toBe('FORBIDDEN');
});

test('a wrong mesh.yaml changes nothing, and names the cause', async () => {
  const mesh = await start();
  await mesh.apply(TEAMS);

  const wrong = [
    ['', 'the configuration: expected an object'],
    ['agents:', 'agents: expected an object'],
    ['agents: {a: {taem: b}}', 'agents.a.taem: no such field'],
    ['agents: {"a.b": {team: b}}', 'agents.a.b: expected a key'],
    ['agents: {a: {team: b, scope: {tag: [c]}}}', 'did you mean "tags"?'],
    ['agents:\n  a: {team: b}\n  a: {team: c}', 'unique at line 3'],
    [Buffer.from('\ufeffagents: {}', 'utf16le'), 'UTF-8'],
  ] as const;

  for (const [text, cause] of wrong) {
    const { code, stderr } = await mesh.apply(text);
    expect([code, stderr]).toEqual([1, expect.stringContaining(cause)]);
  }
  expect(codeOf(await (await mesh.wire()).request('skill.admin.apply', {}))).toBe(
    'REQUEST_INVALID',
  );
  expect((await mesh.apply(TEAMS)).stdout).toBe('Nothing changed.\n');
});

describe('rate_limit', () => {
  const slow = { per_second: 0.001 };

  test('holds across routers and their restarts, and says when to come back', async () => {
    const mesh = await start([
      skill('scarce', { rate_limit: slow, input_schema: { required: ['a'] } }),
    ]);
    await mesh.router();
    const wire = await mesh.wire();
    const call = (input = { a: 1 }) => wire.request('skill.invoke', { skill: 'scarce', input });

    expect(codeOf(await call({}))).toBe('INPUT_MISSING_FIELD');
    const codes = (await Promise.all(Array.from({ length: 30 }, () => call()))).map(codeOf);
    expect(codes.filter((code) => code === 'ok')).toHaveLength(1);

    await mesh.first.close();
    await mesh.router();
    for (let count = 0; count < 10; count++) {
      const { error } = await call();
      expect(error).toMatchObject({ code: 'RATE_LIMITED', retryable: true });
      expect(error.retry_after_ms).toBeGreaterThan(900_000);
    }
  });

  test("lets a second's worth through at once, and fills again", async () => {
    const mesh = await start([skill('busy', { rate_limit: { per_second: 40 } })]);
    const client = await mesh.client();

    const startedAt = Date.now();
    const answers = await Promise.all(
      Array.from({ length: 1000 }, () => client.invoke('busy', {})),
    );
    const passed = answers.filter((it) => it.ok).length;

    expect(passed).toBeGreaterThanOrEqual(40);
    expect(passed).toBeLessThanOrEqual(41 + ((Date.now() - startedAt) / 1000) * 40);
    await expect.poll(async () => codeOf(await client.invoke('busy', {}))).toBe('ok');
  });

  test("is the serving version's, whichever is asked for", async () => {
    const generous = skill('scarce', { version: '1.0.0', rate_limit: { per_second: 1000 } });
    const mesh = await start([generous, skill('scarce', { version: '1.1.0', rate_limit: slow })]);
    const client = await mesh.client();

    const call = async () => codeOf(await client.invoke('scarce', {}, { version: '1.0.0' }));
    expect([await call(), await call()]).toEqual(['ok', 'RATE_LIMITED']);
  });

  test('can be for each team', async () => {
    const mesh = await start([
      skill('scarce', { allow: ['*'], rate_limit: { ...slow, per_team: true } }),
    ]);
    await mesh.apply('agents: {a: {team: x}, b: {team: x}, c: {team: y}}');

    const codes = [];
    for (const agent of 'abc')
      codes.push(codeOf(await (await mesh.client(agent)).invoke('scarce', {})));
    expect(codes).toEqual(['ok', 'RATE_LIMITED', 'ok']);
  });
});
