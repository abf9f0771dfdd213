// Two users at once, through a balancer that sends each request to the next of two gateways.
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { Client as OldClient } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport as OldHttp } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { ERAS, errorIn, openClient } from '../../support/mcp-clients.js';
import type { Json } from '../../support/wire.js';
import { startBalancer } from './balancer.js';
import { startUsersShop } from './shop.js';

const [shop, balancer] = await Promise.all([startUsersShop(), startBalancer()]);
const [one, two] = await Promise.all([1, 2].map(() => shop.gatewayAt(balancer.url)));
balancer.targets.push(one.url, two.url);

afterAll(async () => {
  balancer.close();
  await shop.close();
});

const mcpUrl = new URL(`${balancer.url}/mcp`);
const tokenOf = async (user: string) =>
  (await shop.provider.tokensFor(user, mcpUrl.href)).access_token;

async function openAs(era: (typeof ERAS)[number], user: string, options = {}, url = mcpUrl) {
  const headers = { authorization: `Bearer ${await tokenOf(user)}` };
  const mcp = await openClient(era, url, { headers, ...options });

  onTestFinished(mcp.close);
  return mcp;
}

/** A client that is given only the URL: it finds the provider, registers, and has its user sign in. */
async function signIn(era: (typeof ERAS)[number], user: string) {
  const kept: Json = {};
  const redirectUrl = 'http://127.0.0.1/callback';

  const authProvider: Json = {
    redirectUrl,
    clientMetadata: { redirect_uris: [redirectUrl], token_endpoint_auth_method: 'none' },
    redirectToAuthorization: async (url: URL) =>
      (kept.back = await shop.provider.signIn(url, user)),
  };
  for (const name of ['ClientInformation', 'Tokens', 'CodeVerifier', 'DiscoveryState']) {
    authProvider[`save${name}`] = (value: Json) => (kept[name] = value);
    authProvider[name[0].toLowerCase() + name.slice(1)] = () => kept[name];
  }

  const [Mcp, Transport]: Json[] =
    era === 'old' ? [OldClient, OldHttp] : [Client, StreamableHTTPClientTransport];
  const newClient = () =>
    new Mcp(
      { name: 'test', version: '1' },
      { versionNegotiation: { mode: { pin: '2026-07-28' } } },
    );

  const refused = new Transport(mcpUrl, { authProvider });
  await expect(newClient().connect(refused)).rejects.toThrow(/Unauthorized/);
  await refused.finishAuth(
    era === 'old' ? kept.back.searchParams.get('code') : kept.back.searchParams,
  );

  const client = newClient();
  await client.connect(new Transport(mcpUrl, { authProvider }));
  onTestFinished(() => client.close());
  return client;
}

describe.each(ERAS)('with the %s client', (era) => {
  test('each user signs in by discovery, and has their own tools and name', async () => {
    const seen = ['ada', 'bob'].map(async (user) => {
      const client = await signIn(era, user);
      const { tools } = await client.listTools();
      const { structuredContent } = await client.callTool({ name: 'whoami', arguments: {} });

      return [structuredContent.user, tools.map((it: Json) => it.name).join(' ')];
    });

    expect(await Promise.all(seen)).toEqual([
      ['ada', 'calendar charge tickets whoami'],
      ['bob', 'calendar charge refund whoami'],
    ]);
  });

  test('a user hears when their tools change, and cannot call those of another', async () => {
    const [ada, bob] = await Promise.all([openAs(era, 'ada'), openAs(era, 'bob')]);
    await Promise.all([ada.tools(), ada.tools(), bob.tools(), bob.tools()]);
    expect(errorIn(await bob.call('tickets')).code).toBe('SKILL_NOT_FOUND');

    const { changes } = bob.heard;
    await shop.setGroups({ finance: { skills: ['refund', 'tickets'] } });
    onTestFinished(() => shop.setGroups());

    await expect.poll(() => bob.heard.changes).toBeGreaterThan(changes);
    expect(await bob.tools()).toHaveProperty('tickets');
    expect(await ada.tools()).not.toHaveProperty('refund');
  });

  test("a call that one user gave up on is joined by their repeat, and not by another's", async () => {
    const [ada, bob] = await Promise.all(
      ['ada', 'bob'].map((user) => openAs(era, user, {}, one.mcpUrl)),
    );
    const giveUp = new AbortController();
    const first = ada.call('charge', {}, { signal: giveUp.signal });

    await expect.poll(() => shop.charges.length).toBe(1);
    giveUp.abort();
    await expect(first).rejects.toThrow();

    const bobs = bob.call('charge', {});
    await expect.poll(() => shop.charges.length).toBe(2);
    for (const { finish } of shop.charges.splice(0)) finish();

    expect((await bobs).structuredContent).toEqual({ user: 'bob' });
    expect((await ada.call('charge', {})).structuredContent).toEqual({ user: 'ada' });
    expect(shop.charges).toEqual([]);
  });

  test('a client that can open a page offers it, and the call then goes on', async () => {
    const offered: string[] = [];
    let reply = { action: 'decline', connects: false };

    const ada = await openAs(era, 'ada', {
      modes: ['url'],
      person(_: string, { url }: Json) {
        offered.push(url);
        if (reply.connects) shop.connected.add('ada');
        return { action: reply.action };
      },
    });
    onTestFinished(() => shop.connected.clear());

    expect(errorIn(await ada.call('calendar')).message).toContain('chose not to');
    reply = { action: 'accept', connects: false };
    expect(errorIn(await ada.call('calendar')).details.url).toBe(await shop.linkFor('ada'));
    reply = { action: 'accept', connects: true };
    expect((await ada.call('calendar')).structuredContent).toEqual({ user: 'ada' });
    expect(offered).toEqual(Array(3).fill(await shop.linkFor('ada')));
  });

  test('any other client gets that page, and an approval, as text', async () => {
    const bob = await openAs(era, 'bob', { person: () => expect.unreachable() });

    expect(errorIn(await bob.call('calendar')).details.url).toBe(await shop.linkFor('bob'));
    expect(errorIn(await bob.call('refund')).code).toBe('CONFIRMATION_REQUIRED');
  });
});

test("keys, jobs, approvals and the document of one user are not another's", async () => {
  const [ada, bob] = await Promise.all(['ada', 'bob'].map(tokenOf));
  const keyed = { body: {}, headers: { 'idempotency-key': 'same' } };

  for (const [token, user] of [
    [ada, 'ada'],
    [bob, 'bob'],
  ]) {
    expect((await one.ask('/v1/skills/whoami', { token, ...keyed })).json.data.user).toBe(user);
  }

  const { location } = (await one.ask('/v1/skills/whoami?async', { token: ada, body: {} })).headers;
  expect((await two.ask(location, { token: ada })).status).toBe(200);
  expect((await two.ask(location, { token: bob })).status).toBe(404);
  expect((await two.ask(location, { token: bob, method: 'DELETE' })).status).toBe(404);

  const { details } = (await one.ask('/v1/skills/refund', { token: bob, body: {} })).json.error;
  const approval = `/v1/approvals/${details.approval_id}`;
  expect((await two.ask(approval, { token: bob })).json.data.state).toBe('pending');
  expect((await two.ask(approval, { token: ada })).json.ok).toBe(false);

  const { json, headers } = await two.ask('/openapi.json', { token: ada });
  expect(json.paths).toHaveProperty(['/v1/skills/tickets']);
  expect(json.paths).not.toHaveProperty(['/v1/skills/refund']);
  expect([json.servers, json.security]).toEqual([[{ url: balancer.url }], [{ token: [] }]]);
  expect(headers['cache-control']).toBe('no-store');
});

test('one user may hold only so many streams open', async () => {
  const done = new AbortController();
  onTestFinished(() => done.abort());

  const [eve, bob] = await Promise.all(['eve', 'bob'].map(tokenOf));
  const listen = async (token: string) => {
    const headers = { authorization: `Bearer ${token}`, accept: 'text/event-stream' };
    return fetch(one.mcpUrl, { headers, signal: done.signal });
  };

  const streams = await Promise.all(Array(101).fill(eve).map(listen));
  expect(streams.filter(({ ok }) => !ok).map(({ status }) => status)).toEqual([429]);
  expect((await listen(bob)).status).toBe(200);

  await streams.find(({ ok }) => ok)?.body?.cancel();
  await expect.poll(async () => (await listen(eve)).status).toBe(200);
});
