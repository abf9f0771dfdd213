import { describe, expect, test, vi } from 'vitest';
import { UserSessions } from '../../dist/runners/mcp/users/user-sessions.js';
import { ACCOUNT_KINDS, startAccounts } from '../support/mcp-accounts.js';
import { serverFile, stubServer } from '../support/mcp-servers.js';
import { codeOf } from '../support/skills.js';
import { stage } from '../support/stage.js';
import { tokenRunner } from '../support/token-runner.js';
import type { Json } from '../support/wire.js';

const [ADA, BOB] = ['token-of-ada', 'token-of-bob'];

async function hosting(kind: (typeof ACCOUNT_KINDS)[number], fields: Json = {}) {
  const service = await startAccounts(kind);
  const on = await tokenRunner({ mcp: serverFile({ crm: { ...service.entry, ...fields } }) });
  await vi.waitUntil(() => on.announcements.length > 0, 20_000);

  const whoami = (token?: string, input = {}, more = {}) =>
    on.run('crm.whoami', token, input, more);
  return { ...on, ...service, whoami };
}

describe.each(ACCOUNT_KINDS)('over %s', (kind) => {
  test('two users at once are each themselves, and no token comes back', async () => {
    const { whoami, held, requests, results, lines, sessions, runner } = await hosting(kind);
    const tokens = [ADA, BOB, ADA, BOB];

    const calls = tokens.map((token) => whoami(token, { wait: true }, { progress: true }));
    await vi.waitUntil(() => results.filter(({ body }) => body.progress).length === 4, 20_000);
    held.open();

    const outputs = (await Promise.all(calls)).map((it) => it.data);
    expect(outputs.map((it) => it.user)).toEqual(['ada', 'bob', 'ada', 'bob']);
    expect(outputs[0].mcp_content).toEqual([{ type: 'text', text: 'Hello, ***' }]);
    expect(new Set(outputs.map((it) => it.session)).size).toBe(kind === 'stateless' ? 1 : 2);
    expect((await whoami(ADA, { fail: true })).error.message).toBe('Hello, ***');

    const sent = requests.length;
    expect(codeOf(await whoami())).toBe('AUTHORIZATION_REQUIRED');
    expect(codeOf(await whoami(ADA, {}, { op: 'dry_run' }))).toBe('ok');
    expect(requests).toHaveLength(sent);
    expect(JSON.stringify([results, lines])).not.toContain('token-of');

    // Only the runner's own session may be left for the server to expire.
    await runner.close();
    await vi.waitUntil(() => sessions.size <= 1, 20_000);
  });

  test('one user’s refusal or pause is that user’s alone', async () => {
    const { whoami, held, revoked, refused, requests, logged } = await hosting(kind);
    const refusal = (code: string) => ({ started: false, error: { code } });

    const begun = whoami(ADA, { wait: true });
    await vi.waitUntil(() => held.inputs.length === 1, 20_000);
    revoked.add(ADA);

    // The first has a session, and the others are refused as they open one.
    for (const token of [ADA, ADA, 'nobody-knows-this']) {
      const result = await whoami(token);
      expect(result).toMatchObject(refusal('AUTHORIZATION_REQUIRED'));
      expect(result.error.message).not.toContain(token);
    }
    expect((await whoami(`${ADA}.2`)).data.user).toBe('ada');

    held.open();
    expect((await begun).data.user).toBe('ada');

    for (const [status, code] of [
      [403, 'FORBIDDEN'],
      [429, 'RATE_LIMITED'],
    ] as const) {
      const [old, fresh] = [`token-of-old${status}`, `token-of-new${status}`];
      await whoami(old);
      refused.set(old, status).set(fresh, status);

      for (const token of [old, fresh]) expect(await whoami(token)).toMatchObject(refusal(code));
    }

    const sent = requests.length;
    expect((await whoami('token-of-old429')).error.retry_after_ms).toBeGreaterThan(30_000);
    expect((await whoami('token-of-new429')).error.retry_after_ms).toBeGreaterThan(30_000);
    expect(requests).toHaveLength(sent);

    // A status of 4xx is what keeps the breaker shut.
    refused.set('token-of-odd', 400);
    expect((await whoami('token-of-odd')).error.details).toEqual({ status: 400 });

    expect((await whoami(BOB)).data.user).toBe('bob');
    expect([...logged('mcp_server_down'), ...logged('mcp_server_paused')]).toEqual([]);
  });

  test('a call whose stream breaks ends before its deadline, and the next gets a session', async () => {
    const { whoami, held, server, sessions } = await hosting(kind);

    const broken = whoami(ADA, { wait: true });
    await vi.waitUntil(() => held.inputs.length === 1, 20_000);
    sessions.clear();
    server.closeAllConnections();

    expect(codeOf(await broken)).toBe('OUTCOME_UNKNOWN');
    await vi.waitFor(async () => expect((await whoami(ADA)).data?.user).toBe('ada'), 20_000);
  });
});

test.each([401, 403, 404, 429])(
  'a call that gets %i in its second round has begun',
  async (status) => {
    const { whoami, held, refused } = await hosting('stateless');
    expect((await whoami(BOB, { twice: true })).data.user).toBe('bob');

    const begun = whoami(ADA, { wait: true, twice: true });
    await vi.waitUntil(() => held.inputs.length === 1, 20_000);
    refused.set(ADA, status);
    held.open();

    const result = await begun;
    expect(result).not.toMatchObject({ started: false });
    expect(result.error).toMatchObject({
      code: 'OUTCOME_UNKNOWN',
      details: { status },
    });
  },
);

test('a session that the server has forgotten is replaced', async () => {
  const { whoami, sessions } = await hosting('sessions');

  sessions.delete((await whoami(ADA)).data.session);
  expect(await whoami(ADA)).toMatchObject({ started: false, error: { retryable: true } });
  expect((await whoami(ADA)).data.user).toBe('ada');
});

test('a session ends after five idle minutes', async () => {
  const { entry, sessions } = await startAccounts('sessions');
  const users = new UserSessions({ url: new URL(entry.url), headers: {}, sseFirst: false, fetch });
  const session = users.take(ADA) as Json;
  await session.client;
  expect(sessions.size).toBe(1);

  vi.useFakeTimers({ toFake: ['setTimeout'] });
  session.release();
  vi.advanceTimersByTime(5 * 60_000);
  vi.useRealTimers();

  await session.closed;
  await vi.waitUntil(() => sessions.size === 0, 20_000);
});

test('the longest unused session makes room, and a busy one never does', async () => {
  const { whoami, held, sessions } = await hosting('sessions');
  const { session } = (await whoami(ADA)).data;

  const busy: Promise<Json>[] = [];
  async function addUsers(count: number) {
    while (busy.length < count) busy.push(whoami(`token-of-u${busy.length}`, { wait: true }));
    await vi.waitUntil(() => held.inputs.length === count, 90_000);
  }

  await addUsers(255);
  expect(sessions.has(session)).toBe(true);
  await addUsers(256);
  await vi.waitUntil(() => !sessions.has(session), 20_000);
  expect(await whoami(BOB)).toMatchObject({ started: false, error: { code: 'OVERLOADED' } });

  held.open();
  expect(new Set((await Promise.all(busy)).map((it) => it.data.user)).size).toBe(256);
  expect((await whoami(BOB)).data.user).toBe('bob');
}, 120_000);

test('a user’s requests have user_headers, and none of the entry’s own', async () => {
  const user_headers = { Authorization: 'Bearer {{credential}}', 'X-Toolset': 'notes' };
  const { whoami, requests } = await hosting('sessions', {
    headers: { Authorization: 'Bearer token-of-runner', 'X-Api-Key': 'key-of-runner' },
    skillmesh: { credential: 'crm', user_headers },
  });
  await whoami(ADA);

  const kinds = requests.map(({ headers: it }) => [
    it.authorization,
    it['x-api-key'],
    it['x-toolset'],
  ]);
  expect(new Set(kinds.map(String))).toEqual(
    new Set(['Bearer token-of-runner,key-of-runner,', `Bearer ${ADA},,notes`]),
  );
});

test('an entry that cannot keep users apart is refused, and one that cannot list says why', async () => {
  const { entry } = await startAccounts('stateless');
  const { url, skillmesh } = entry;
  const faulty: [Json, string][] = [
    [stubServer([], { skillmesh }).entry, 'it needs a url'],
    [{ url, skillmesh, headers: { 'X-Api-Key': 'a' } }, 'user_headers: missing'],
    [{ url: `${url}?api_key=secret-one`, skillmesh }, 'a key in its query'],
    [{ url: `${url}/{{credential}}`, skillmesh }, 'cannot go in a URL'],
    [{ url, skillmesh, headers: { Authorization: '{{credential}}' } }, 'move it to skillmesh.user'],
    [{ url, skillmesh: { ...skillmesh, user_headers: { Authorization: 'a' } } }, 'token goes here'],
    [{ url, ...skillmesh }, 'move it under skillmesh'],
    [{ url, skillmesh: { user_headers: {} } }, 'credential: missing'],
    [{ url, skillmesh: { tools: { whoami: skillmesh } } }, 'credential'],
  ];

  const on = await stage();
  await on.runner({
    mcp: serverFile({ ...faulty.map(([it]) => it), unlisted: { url, skillmesh } }),
  });

  expect(on.logged('mcp_server_rejected').map((it) => it.cause)).toEqual(
    faulty.map(([, cause]) => expect.stringContaining(cause)),
  );
  await vi.waitFor(() => expect(on.logged('mcp_server_down')[0]?.remedy).toContain('its headers'));
});

test('a tool that gains a credential, or sends it elsewhere, is held', async () => {
  const [first, second] = [await startAccounts('stateless'), await startAccounts('stateless')];
  const on = await stage();
  await on.router();
  const client = await on.client();

  const before = { gains: { ...first.entry, skillmesh: {} }, moves: first.entry };
  await (await on.runner({ mcp: serverFile(before) })).close();
  await on.runner({ mcp: serverFile({ gains: first.entry, moves: second.entry }) });

  const causeFor = (name: string) => on.logged('skill_staged').find((it) => it.skill_name === name);
  await vi.waitFor(() => {
    expect(causeFor('gains.whoami')?.cause).toContain("now gets users' tokens for crm");
    expect(causeFor('moves.whoami')?.cause).toContain('URL or headers');
  }, 20_000);

  // The reviewed version would have to use the runner's own header.
  expect(codeOf(await client.invoke('gains.whoami', {}, { timeout_ms: 2000 }))).toBe(
    'SKILL_UNAVAILABLE',
  );
});
