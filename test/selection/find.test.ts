import { join } from 'node:path';
import { connect, startRouter, startRunner } from 'skillmesh';
import { afterAll, afterEach, expect, test } from 'vitest';
import { runCli } from '../support/cli.js';
import { collectEvents } from '../support/events.js';
import { tempFolder } from '../support/folders.js';
import { startMesh } from '../support/mesh.js';
import { codeOf, skill } from '../support/skills.js';
import { openWire } from '../support/wire.js';

const fail = () => Promise.reject(new Error('down'));
const mesh = await startMesh({
  skills: [
    skill('get_weather', { description: 'Gives the forecast for a city.' }),
    skill('refundOrder', {
      description: 'Pays money back.',
      allow: ['*'],
      rate_limit: { per_second: 1000 },
    }),
    skill('mail_x', { description: 'Sends an email.' }),
    skill('mail_z', { description: 'Sends an email.' }),
    skill('fax_b', { description: 'Sends a fax.', execute: fail, breaker: { failures: 1 } }),
    skill('fax_c', { description: 'Sends a fax.' }),
  ],
});
const { client, server, log } = mesh;

// Requests are spread over both routers, so what one is told the other must know.
const second = await startRouter({ server, log });
const other = await connect({ server, agent: 'other' });
const events = await collectEvents(server);
const wire = await openWire(server);

afterAll(async () => {
  for (const part of [wire, events, other, second, mesh]) await part.close();
});

const admin = (op, body) => wire.request(`skill.admin.${op}`, body);
const cli = (...args) => runCli([...args, '--server', server]);

afterEach(async () => {
  await admin('apply', { agents: {} });
  await admin('forget', {});
});

const names = async (query, options = {}, agent = client) =>
  (await agent.find(query, options)).data.skills.map((it) => it.name).join();

/** Twelve answers in a row are next to certain to come from both routers. */
const everywhere = (query, options = {}, agent = client) =>
  expect.poll(async () => [
    ...new Set(await Promise.all(Array.from({ length: 12 }, () => names(query, options, agent)))),
  ]);

const decide = async (query) => (await client.find(query)).data.decision_id;

test('a decision ties the shortlist, the call and the feedback together', async () => {
  const { data } = await client.find('refund my orders', { trace_id: 't1' });
  const { decision_id } = data;
  expect(data).toMatchObject({
    mode: 'keyword',
    hint: expect.stringContaining('npm install'),
    skills: [{ name: 'refundOrder', card: { description: 'Pays money back.' } }],
  });

  await mesh.invoke('refundOrder', {}, { decision_id });
  await events.waitFor({ decision_id, type: 'call.completed' });
  expect((await client.feedback(decision_id)).data).toEqual({
    skill: 'refundOrder',
    learned: true,
  });

  const [decided] = await events.waitFor({ decision_id, type: 'route.decided' });
  expect(decided).toMatchObject({ trace_id: 't1', agent: 'tester', mode: 'keyword' });
  expect(decided.candidates).toEqual([{ name: 'refundOrder', score: data.skills[0].score }]);
  expect(decided).not.toHaveProperty('query');
  await events.waitFor({ type: 'route.feedback', trace_id: 't1', skill: 'refundOrder' });
});

test('feedback straight after a call means that call, whichever router gets it', async () => {
  const decision_id = await decide('send a note');

  for (let round = 0; round < 20; round++) {
    const called = round % 2 ? 'mail_x' : 'mail_z';
    await mesh.invoke(called, {}, { decision_id });
    expect((await client.feedback(decision_id)).data.skill).toBe(called);
  }
});

test.each([{ query: ' ' }, { query: 'a', top_k: 11 }, {}])('%j is refused', async (body) => {
  expect(codeOf(await wire.request('skill.find', body))).toBe('REQUEST_INVALID');
});

test('disabled, deprecated, dead and forbidden skills are left out', async () => {
  for (const state of ['disabled', 'deprecated', 'active']) {
    await admin('state', { skill: 'get_weather', state });
    expect(await names('weather')).toBe(state === 'active' ? 'get_weather' : '');
  }

  const runner = await startRunner({ server, log, skills: [skill('bake_bread')] });
  expect(await names('bread')).toBe('bake_bread');
  await runner.close();
  await everywhere('bread').toEqual(['']);

  await admin('apply', { agents: { tester: { team: 'guests' } } });
  await everywhere('weather refund').toEqual(['refundOrder']);

  const hidden = await client.feedback(await decide('rain'), { skill: 'get_weather' });
  expect(codeOf(hidden)).toBe('SKILL_NOT_FOUND');
});

test('a failing skill ranks lower', async () => {
  expect(await names('fax')).toBe('fax_b,fax_c');
  await mesh.invoke('fax_b', {});
  await everywhere('fax').toEqual(['fax_c,fax_b']);
});

test("a session's skills rank higher, for that session of that agent alone", async () => {
  await mesh.invoke('mail_z', {}, { session_id: 'a b.*' });

  await everywhere('email', { session_id: 'a b.*' }).toEqual(['mail_z,mail_x']);
  expect(await names('email', { session_id: 'another' })).toBe('mail_x,mail_z');
  expect(await names('email', { session_id: 'a b.*' }, other)).toBe('mail_x,mail_z');
});

test("feedback changes the agent's own ranking on every router, until it is erased", async () => {
  const decision = await decide('do I need an umbrella in Oslo');
  expect(codeOf(await other.feedback(decision, { skill: 'mail_x' }))).toBe('REQUEST_INVALID');

  await client.feedback(decision, { skill: 'get_weather' });
  await client.feedback(await decide('email my boss'), { skill: 'mail_x', helpful: false });

  await everywhere('umbrella for Oslo?').toEqual(['get_weather']);
  await everywhere('email the boss', { top_k: 1 }).toEqual(['mail_z']);
  await everywhere('umbrella for Oslo?', {}, other).toEqual(['']);

  expect((await admin('forget', { agent: 'other' })).data).toEqual({ requests: 0 });
  expect(codeOf(await admin('forget', { agnet: 'other' }))).toBe('REQUEST_INVALID');
  expect((await admin('forget', { skill: 'get_weather' })).data).toEqual({ requests: 1 });
  await everywhere('umbrella for Oslo?').toEqual(['']);
  expect(await names('email the boss', { top_k: 1 })).toBe('mail_z');
});

test('a skill keeps the latest 20 requests, each once', async () => {
  for (const query of ['zebra', ...Array.from({ length: 21 }, (_, at) => `yak ${at % 20}`)]) {
    await client.feedback(await decide(query), { skill: 'mail_x' });
  }

  await everywhere('zebra').toEqual(['']);
  expect((await admin('forget', {})).data).toEqual({ requests: 20 });
});

test('keep_requests decides where the text of a request goes', async () => {
  await admin('apply', { routing: { keep_requests: 'all', threshold: 1 } });
  await everywhere('weather').toEqual(['']);
  await events.waitFor({ decision_id: await decide('my secret'), query: 'my secret' });

  await admin('apply', { routing: { keep_requests: 'none' } });
  await everywhere('weather').toEqual(['get_weather']);

  const heard = await wire.listen('$KV.>');
  const lesson = await client.feedback(await decide('my secret'), { skill: 'mail_x' });
  await wire.nats.flush();

  expect(lesson.data).toEqual({ skill: 'mail_x', learned: false });
  expect(heard.map((it) => it.subject).join()).toContain('skillmesh_decisions');
  expect(JSON.stringify(heard)).not.toContain('secret');
});

test('the client keeps its scope until the mesh changes', async () => {
  const scope = async () => (await client.scope()).data.map((it) => it.name);
  const first = await client.scope();
  await expect.poll(async () => Object.is(await client.scope(), await client.scope())).toBe(true);
  expect(first.data).toContainEqual(expect.objectContaining({ name: 'mail_x' }));

  const runner = await startRunner({ server, log, skills: [skill('brew_tea')] });
  await expect.poll(scope).toContain('brew_tea');
  await runner.close();
  await expect.poll(scope).not.toContain('brew_tea');

  await admin('apply', { agents: { tester: { team: 'guests' } } });
  await expect.poll(scope).toEqual(['refundOrder']);
});

test('mesh.yaml holds rules, and a wrong one is named', async () => {
  const apply = (text) => cli('apply', join(tempFolder({ 'mesh.yaml': text }), 'mesh.yaml'));

  const good = 'routing:\r\n  threshold: .3\r\n  rules: [{keywords: [404], skill: mail_z}]';
  expect((await apply(good)).stdout).toBe('settings: routing\n');
  await everywhere('error 404').toEqual(['mail_z']);

  expect((await apply('routing: {rules: [{skill: a, pattern: "("}]}')).stderr).toContain(
    'routing.rules[0].pattern: ',
  );

  for (const [pattern, cause] of [
    [undefined, 'expected keywords or a pattern'],
    ['\bINC', 'use single quotes'],
    ['/inc/i', 'leave out the slashes'],
  ]) {
    const { error } = await admin('apply', { routing: { rules: [{ skill: 'a', pattern }] } });
    expect(error.message).toContain(cause);
  }
});

test('the command line finds, teaches and forgets', async () => {
  const { stderr } = await cli('find', 'an', 'umbrella');
  expect(stderr).toContain('No skill fits');

  const [, decision] = /decision: (\w+)/.exec(stderr);
  expect((await cli('feedback', decision, 'get_weather')).stdout).toContain('will rank higher');
  expect((await cli('find', 'umbrella')).stdout).toMatch(/get_weather +0\.\d\d +Gives the/);
  expect((await cli('forget', 'anonymous')).stdout).toBe('Erased 1 request.\n');
});
