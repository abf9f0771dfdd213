import { once } from 'node:events';
import { request } from 'node:http';
import { SkillError, startRunner } from 'skillmesh';
import { afterAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { API_KEY, CONNECT, credentialMesh } from '../../credentials/mesh.js';
import { startGateway } from '../../support/gateway.js';
import { ERAS, errorIn, openClient } from '../../support/mcp-clients.js';
import { startShop } from '../../support/mcp-suite.js';
import { skill } from '../../support/skills.js';
import { stage } from '../../support/stage.js';
import type { Json } from '../../support/wire.js';
import { startBalancer } from './balancer.js';

const [shop, balancer] = await Promise.all([startShop(), startBalancer()]);
const start = () => startGateway([...shop.flags, '--approver', 'kim']);
const [one, two] = await Promise.all([start(), start()]);
const mcpUrl = new URL(`${balancer.url}/mcp`);

afterAll(async () => {
  balancer.close();
  await shop.close();
});

const YES = { action: 'accept', content: { approve: true } };
const sendTo = ({ url }: { url: string }) => balancer.targets.splice(0, Infinity, url);

describe.each(ERAS)('the %s client', (era) => {
  test('is asked by one gateway and answers to another, with two questions open', async () => {
    const replies = { yes: YES, no: { action: 'decline' }, away: { action: 'cancel' } };
    const allAsked: (() => void)[] = [];

    async function person(message: string) {
      await new Promise<void>((go) => {
        if (allAsked.push(go) < 3) return;
        sendTo(two);
        for (const each of allAsked) each();
      });
      return Object.entries(replies).find(([name]) => message.includes(`${era}-${name}`))?.[1];
    }

    sendTo(one);
    const mcp = await openClient(era, mcpUrl, { person });
    onTestFinished(mcp.close);

    const ids = Object.keys(replies).map((name) => `${era}-${name}`);
    const results = await Promise.all(ids.map((id) => mcp.call('refund', { id })));

    expect(results.map((it) => errorIn(it)?.code)).toEqual([
      undefined,
      'APPROVAL_DENIED',
      'CONFIRMATION_REQUIRED',
    ]);
    expect(ids.map(shop.runsOf)).toEqual([1, 0, 0]);
  });
});

test("a skill's nested call has its link offered in the gateway's words, and no effect is repeated", async () => {
  const execute = vi.fn(async ({ url }: Json, ctx: Json) => {
    const { code, details } = (await ctx.invoke('whoami', {})).error;
    throw new SkillError(code, 'Call this number.', { details: url ? { url } : details });
  });
  const { server } = await credentialMesh({
    config: { connect: CONNECT, credentials: { crm: API_KEY } },
    code: [skill('book', { calls: ['whoami'], execute })],
  });
  const flags = ['--server', server, '--agent', 'gateway', '--user', 'ada'];
  const [first, second] = await Promise.all([startGateway(flags), startGateway(flags)]);

  const person = vi.fn((_message: string, _params: Json) => sendTo(second) && { action: 'accept' });
  sendTo(first);
  const mcp = await openClient('new', mcpUrl, { person, modes: ['url'] });
  onTestFinished(mcp.close);

  expect(errorIn(await mcp.call('book')).message).toContain('it was not run again');
  expect(person.mock.calls[0]?.[1].url).toContain(`${CONNECT.url}/connect/`);
  expect(execute).toHaveBeenCalledOnce();

  await mcp.call('book', { url: 'https://elsewhere.example' });
  expect(person.mock.calls.map(([it]) => it)).toEqual(['Connect your account for crm to go on.']);
});

test.each(ERAS)('the %s client offers the link for a credential, and then uses it', async (era) => {
  const connect = { url: 'http://127.0.0.1:1', gateway: 'gateway' };
  const { server } = await credentialMesh({ config: { connect, credentials: { crm: API_KEY } } });
  const gateway = await startGateway(['--server', server, '--agent', 'gateway', '--user', 'ada']);

  const offered: string[] = [];
  async function person(_: string, { url }: Json) {
    offered.push(url);
    await gateway.ask('/v1/credentials/crm', { method: 'PUT', body: { key: 'key-of-ada' } });
    return { action: 'accept' };
  }
  const mcp = await openClient(era, gateway.mcpUrl, { person, modes: ['form', 'url'] });
  onTestFinished(mcp.close);

  expect((await mcp.call('whoami')).structuredContent).toEqual({ account: 'ada' });
  expect(offered).toEqual([expect.stringContaining(`${connect.url}/connect/`)]);
});

test('a session outlives the gateway that began it, and still hears of changes', async () => {
  const first = await start();
  sendTo(first);
  const mcp = await openClient('old', mcpUrl, { person: () => YES });
  onTestFinished(mcp.close);
  await mcp.tools();

  sendTo(two);
  await first.stop('SIGKILL');
  expect((await mcp.call('refund', { id: 'after' })).structuredContent).toEqual({ id: 'after' });

  const { changes } = mcp.heard;
  const { server, log } = shop.mesh;
  const runner = await startRunner({ server, log, skills: [skill('later')] });
  onTestFinished(() => runner.close());

  await expect.poll(() => mcp.heard.changes).toBeGreaterThan(changes);
  expect(await mcp.tools()).toHaveProperty('later');
});

test("a client's state cannot approve a call that it did not make", async () => {
  const others: Json = await shop.mesh.invoke('refund', { id: 'theirs' });
  const { approval_id } = others.error.details;

  const params = {
    name: 'refund',
    arguments: { id: 'mine' },
    requestState: JSON.stringify({ approval_id }),
    inputResponses: { approval: YES },
    _meta: {
      'io.modelcontextprotocol/protocolVersion': '2026-07-28',
      'io.modelcontextprotocol/clientCapabilities': { elicitation: {} },
    },
  };
  const { json } = await one.ask('/mcp', {
    body: { jsonrpc: '2.0', id: 1, method: 'tools/call', params },
    headers: {
      accept: 'application/json, text/event-stream',
      'content-type': 'application/json',
      'mcp-protocol-version': '2026-07-28',
      'mcp-method': 'tools/call',
      'mcp-name': 'refund',
    },
  });

  expect(json.result.resultType).toBe('input_required');
  expect((await one.ask(`/v1/approvals/${approval_id}`)).json.data.state).toBe('pending');
  expect(shop.runsOf('mine')).toBe(0);
});

test('a reply to no question stores nothing', async () => {
  const id = `mcp-question-${'0'.repeat(32)}`;
  const { status } = await one.ask('/mcp', { body: { jsonrpc: '2.0', id, result: YES } });

  expect(status).toBe(202);
  expect(await shop.mesh.client.context({ op: 'get', zone: 'task', task_id: id })).toEqual({
    ok: true,
    data: {},
  });
});

test('a gateway that stops answers its calls, and its waits with the state so far', async () => {
  const gateway = await start();
  const { location } = (await gateway.ask('/v1/skills/purge', { body: {} })).headers;
  const wait = gateway.ask(`${location}?wait_ms=50000`);

  const call = gateway.ask('/v1/skills/charge', { body: { id: 'last', hold: true } });
  await expect.poll(() => shop.runsOf('last')).toBe(1);
  const stopped = gateway.stop();

  expect(await wait).toMatchObject({ status: 200, json: { data: { skill: 'purge' } } });
  await expect(
    gateway.ask('/readyz').then(
      ({ json }) => json.error.code,
      () => 'closed',
    ),
  ).resolves.toMatch(/closed|OVERLOADED/);
  await shop.release('last');

  expect((await call).json.data).toMatchObject({ id: 'last' });
  expect((await stopped).code).toBe(0);
});

test('a client that never sends the rest of its body does not keep a gateway from stopping', async () => {
  const gateway = await start();
  const headers = { 'content-length': 100, expect: '100-continue' };
  const upload = request(`${gateway.url}/v1/skills/charge`, { method: 'POST', headers });
  const cut = once(upload, 'error');

  await once(upload, 'continue');
  upload.write('{');

  expect((await gateway.stop()).code).toBe(0);
  await cut;
});

test('a gateway is alive before the mesh is, and ready once it is', async () => {
  const mesh = await stage();
  await mesh.nats.stop();
  const { ask } = await startGateway(['--server', mesh.server]);

  const answers = await Promise.all(['/healthz', '/readyz', '/v1/skills'].map((it) => ask(it)));
  expect(answers.map(({ status }) => status)).toEqual([200, 503, 503]);

  await mesh.nats.start();
  await mesh.router();
  await expect.poll(async () => (await ask('/readyz')).status).toBe(200);
});
