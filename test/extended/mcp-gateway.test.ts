import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { runCli, startCli } from '../support/cli.js';
import { ERAS, errorIn, openClient, startHttpGateway } from '../support/mcp-clients.js';
import { gatewaySuite, startShop } from '../support/mcp-suite.js';
import { refusalsOf } from '../support/tool-rules.js';
import type { Json } from '../support/wire.js';

const shop = await startShop();
const flags = [...shop.flags, '--approver', 'kim'];
const http = await startHttpGateway(flags);
afterAll(shop.close);

describe('the new client over stdio', () => {
  gatewaySuite(shop, (person) => openClient('new', flags, { person }));
});

describe('the old client over HTTP', () => {
  gatewaySuite(shop, (person) => openClient('old', http.url, { person }));
});

test.each(ERAS)(
  'the %s client searches a large catalogue, and calls what it found',
  async (era) => {
    const mcp = await openClient(era, [...shop.flags, '--max-tools', '3']);
    onTestFinished(mcp.close);

    const tools = await mcp.tools();
    expect(Object.keys(tools)).toEqual(['skillmesh_find', 'skillmesh_call', 'skillmesh_job']);
    expect(Object.values<Json>(tools).flatMap((it) => refusalsOf(it.name, it.inputSchema))).toEqual(
      [],
    );
    expect(tools.skillmesh_find.description).toMatch(/7 skills.*Topics: .*shop.*shop\.get_order/s);

    const find = async (query: string) =>
      (await mcp.call('skillmesh_find', { query })).structuredContent;
    const { decision_id, skills } = await find('look up the state of an order');
    expect(skills[0]).toMatchObject({
      skill: 'shop.get_order',
      input_schema: { required: ['order_id'] },
    });

    const args = { skill: skills[0].skill, input: { order_id: '7' }, decision_id };
    const { structuredContent } = await mcp.call('skillmesh_call', args);
    expect(structuredContent).toEqual({ state: 'sent', user: 'ada' });
    await shop.events.waitFor({ type: 'call.completed', decision_id });

    expect(await find('zebra xylophone')).toEqual({ skills: [], suggestion: expect.any(String) });
    expect(errorIn(await mcp.call('skillmesh_call', { input: {} })).code).toBe('REQUEST_INVALID');
  },
);

test.each([
  ['the gateway has no approver', shop.flags, true],
  ['the client has no forms', flags, false],
])('when %s, a call waits for an approver elsewhere', async (_why, given, hasForms) => {
  const id = crypto.randomUUID();
  const person = () => ({ action: 'accept', content: { approve: true } });
  const mcp = await openClient('new', given, hasForms ? { person } : {});
  onTestFinished(mcp.close);

  const { code, details } = errorIn(await mcp.call('refund', { id }));
  expect([code, shop.runsOf(id)]).toEqual(['CONFIRMATION_REQUIRED', 0]);

  const { server } = shop.mesh;
  await runCli([
    'approval',
    'approve',
    details.approval_id,
    '--approver',
    'lee',
    '--server',
    server,
  ]);
  expect((await mcp.call('refund', { id })).structuredContent).toEqual({ id });
});

test.each(['2024-11-05', '2025-03-26', '2025-06-18', '2025-11-25'])(
  'stdio speaks the revision %s, writes nothing else, and ends with its client',
  async (protocolVersion) => {
    const cli = startCli(['mcp', ...shop.flags]);
    const send = (message: Json) =>
      cli.child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
    const clientInfo = { name: 'test', version: '1' };

    send({
      id: 1,
      method: 'initialize',
      params: { protocolVersion, capabilities: {}, clientInfo },
    });
    await cli.waitFor('"id":1');
    send({ method: 'notifications/initialized' });
    cli.child.stdin.write('not JSON\n');
    send({ id: 2, method: 'tools/call', params: { name: 'primes' } });
    await cli.waitFor('"id":2');
    cli.child.stdin.end();

    const { code, stdout } = await cli.ended;
    const messages = stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));

    expect(code).toBe(0);
    expect(messages.filter((it) => it.id)).toMatchObject([
      { result: { protocolVersion } },
      { result: { content: [{ text: '{"result":[2,3]}' }] } },
    ]);
  },
);

test.each(ERAS)('stdio answers an oversized call of the %s client, and goes on', async (era) => {
  const mcp = await openClient(era, shop.flags);
  onTestFinished(mcp.close);

  const result = await mcp.call('charge', { text: 'x'.repeat(11 * 2 ** 20) });
  expect(errorIn(result).message).toBe('A request may have at most 10 MiB.');
  expect((await mcp.call('primes')).structuredContent).toEqual({ result: [2, 3] });
});

test.each(ERAS)('with a token, HTTP serves the %s client only if it shows it', async (era) => {
  const token = 'a-token-of-enough-length';
  const guarded = await startHttpGateway(shop.flags, { env: { SKILLMESH_MCP_TOKEN: token } });

  await expect(openClient(era, guarded.url)).rejects.toThrow();
  const mcp = await openClient(era, guarded.url, { headers: { authorization: `Bearer ${token}` } });
  onTestFinished(mcp.close);

  // A call that is under way when the gateway is told to stop is still answered.
  const input = { id: crypto.randomUUID(), hold: true };
  const call = mcp.call('charge', input);
  await expect.poll(() => shop.runsOf(input.id)).toBe(1);
  const stopped = guarded.stop();
  await expect.poll(() => fetch(guarded.url).catch(() => 'closed')).toBe('closed');
  await shop.release(input.id);

  expect((await call).structuredContent).toEqual(input);
  expect((await stopped).code).toBe(0);
});

test('HTTP does not start off loopback without a token', async () => {
  const args = ['mcp', ...shop.flags, '--http-port', '0', '--http-host', '0.0.0.0'];

  expect(await runCli(args)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('SKILLMESH_MCP_TOKEN'),
  });
});
