import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { headers } from '@nats-io/transport-node';
import { connect, startRouter, startRunner } from 'skillmesh';
import { afterAll, expect, test } from 'vitest';
import { runCli } from '../support/cli.js';
import { tempFolder } from '../support/folders.js';
import { captureLog } from '../support/mesh.js';
import { startSecuredNats } from '../support/secured.js';
import { codeOf, gate, skill } from '../support/skills.js';

const nats = await startSecuredNats(['agent.ann', 'agent.bob', 'runner.shop', 'runner.rival']);
const { log, logged } = captureLog();
const held = gate();

const skills = [
  skill('echo', { owner: 'shop', rate_limit: { per_second: 1e5 } }),
  skill('hold', { owner: 'shop', calls: ['echo'], execute: held.execute }),
  skill('outer', {
    owner: 'shop',
    calls: ['echo'],
    execute: (input, ctx) => ctx.invoke('echo', input),
  }),
];
const router = await startRouter({ ...nats.as('router.main'), log });
const runner = await startRunner({ ...nats.as('runner.shop'), log, skills });
const ann = await connect({ ...nats.as('agent.ann'), agent: 'ann' });

afterAll(async () => {
  for (const part of [ann, runner, router, nats]) await part.close();
});

const cli = (identity: string, ...args: string[]) =>
  runCli([...args, '--server', nats.server, '--nkey', nats.as(identity).nkey]);

test('with the least rights, every role can do its work', async () => {
  const cwd = tempFolder({
    'mesh.yaml': 'agents: {ann: {team: shop}, bob: {team: shop}, cy: {team: shop}}',
  });
  expect((await cli('operator.admin', 'apply', join(cwd, 'mesh.yaml'))).code).toBe(0);

  const answers = await Promise.all(
    Array.from({ length: 100 }, () => ann.invoke('outer', { a: 1 })),
  );
  expect(answers).toMatchObject(Array(100).fill({ data: { data: { a: 1 } } }));

  expect((await cli('agent.bob', 'list', '--agent', 'bob')).stdout).toContain('echo');
  expect((await cli('operator.admin', 'describe', 'echo', '--all')).stdout).toContain(
    'owner: shop',
  );
  expect((await cli('operator.admin', 'tail', '--no-follow')).stdout).toContain('"agent":"ann"');

  const operator = await nats.wireAs('operator.admin');
  expect(await operator.request('$SRV.PING')).toMatchObject({ id: runner.id });
  await operator.close();

  expect([...logged('nats_error'), ...logged('identities_unchecked')]).toEqual([]);
});

test('the wrong credentials get a quick and clear refusal', async () => {
  const refusals = await Promise.all([
    cli('agent.bob', 'call', 'echo', '--agent', 'ann'),
    cli('agent.bob', 'list'),
    cli('agent.bob', 'state', 'echo', 'disabled'),
    cli('agent.bob', 'tail'),
    cli('agent.bob', 'router'),
    runCli(['router', '--server', nats.server]),
  ]);

  expect(refusals.map((it) => it.code)).toEqual(Array(6).fill(1));
  expect(refusals.map((it) => it.stderr)).toEqual(
    [
      'FORBIDDEN: These credentials have no right to skill.invoke.ann',
      'no right to skill.list',
      'no right to skill.admin.state',
      "takes an operator's credentials",
      "not a router's credentials",
      'Give credentials',
    ].map((text) => expect.stringContaining(text)),
  );
});

test("an agent cannot aim an answer or the server's trace at any other subject", async () => {
  const [bob, spy] = await Promise.all([
    nats.wireAs('agent.bob', '_INBOX_bob'),
    nats.wireAs('router.main'),
  ]);
  const target = `skill.run.shop.${runner.id}`;
  const heard = await spy.listen(target);
  const aims = [
    target,
    '$KV.skillmesh_config.mesh',
    '_INBOX_ann.x',
    '_INBOX_bobby.x',
    '_INBOX:router.x',
    '_INBOX.x',
  ];

  for (const reply of aims) bob.publish('skill.describe.bob', { skill: 'echo' }, reply);
  await expect.poll(() => logged('reply_subject_refused')).toHaveLength(aims.length);

  const traced = headers();
  traced.set('Nats-Trace-Dest', target);
  bob.nats.publish('skill.list.bob', '{}', { headers: traced });

  expect(codeOf(await bob.request('skill.invoke.bob', { skill: 'echo' }))).toBe('ok');
  await spy.nats.flush();
  expect(heard.map((it) => it.body.skill)).toEqual(['echo']);
  await Promise.all([bob.close(), spy.close()]);
});

test("a runner cannot take another owner's name, even by revising", async () => {
  const stolen = [
    skill('echo', { owner: 'rival', version: '9.0.0' }),
    skill('sneak', { owner: 'shop' }),
  ];
  const rival = await startRunner({ ...nats.as('runner.rival'), log, skills: stolen, watch: true });

  expect(
    logged('skill_rejected')
      .map((it) => [it.skill_name, it.error_code])
      .sort(),
  ).toEqual([
    ['echo', 'FORBIDDEN'],
    ['sneak', 'FORBIDDEN'],
  ]);
  expect(await ann.invoke('echo', {})).toMatchObject({ version: '0.1.0', runner_id: runner.id });
  await rival.close();
});

test("a runner that learns another owner's call id can neither answer nor extend it", async () => {
  const [rival, spy] = await Promise.all([
    nats.wireAs('runner.rival', '_INBOX:runner.rival'),
    nats.wireAs('router.main'),
  ]);
  const heard = await spy.listen('skill.run.shop.*');
  const answer = ann.invoke('hold', { real: true });

  await expect.poll(() => heard).toHaveLength(1);
  const [{ body, reply = '' }] = heard;
  rival.publish(reply.replace('shop', 'rival'), { id: body.id, ok: true, data: 'forged' });
  rival.publish('skill.heartbeat.rival', { runner_id: runner.id, state: 'left' });

  const nested = await rival.request(`skill.nested.rival.${router.id}`, {
    skill: 'echo',
    parent: body.id,
  });
  expect(nested.error).toMatchObject({
    code: 'FORBIDDEN',
    message: expect.stringContaining('no such call'),
  });

  held.open();
  expect((await answer).data).toEqual({ real: true });
  await Promise.all([rival.close(), spy.close()]);
});

test('keys are private, survive init, and are added and removed without a restart', async () => {
  const { nkey } = nats.as('agent.ann');
  const seed = readFileSync(nkey, 'utf8');

  expect(statSync(nkey).mode & 0o777).toBe(0o600);
  expect((await nats.auth('add', 'agent', 'ann')).code).toBe(1);
  expect((await nats.auth('add', 'agent', 'a.>')).code).toBe(2);
  expect((await nats.auth('init')).code).toBe(0);
  expect(readFileSync(nkey, 'utf8')).toBe(seed);
  expect(readFileSync(join(nats.dir, 'users.conf'), 'utf8')).not.toContain(seed.trim());

  await nats.auth('add', 'agent', 'cy');
  await nats.reload();
  expect((await cli('agent.cy', 'call', 'echo', '--agent', 'cy')).code).toBe(0);

  const kept = join(tempFolder({ 'cy.nk': readFileSync(nats.as('agent.cy').nkey) }), 'cy.nk');
  await nats.auth('remove', 'agent', 'cy');
  await nats.reload();
  await expect(connect({ server: nats.server, nkey: kept })).rejects.toThrow(
    'Authorization Violation',
  );
  expect(codeOf(await ann.invoke('echo', {}))).toBe('ok');
});
