import { randomBytes } from 'node:crypto';
import { expect, test, vi } from 'vitest';
import { tempFolder } from '../support/folders.js';
import { startService } from '../support/http.js';
import { startAccounts } from '../support/mcp-accounts.js';
import { serverFile } from '../support/mcp-servers.js';
import { codeOf, skill } from '../support/skills.js';
import { stage } from '../support/stage.js';
import type { Json } from '../support/wire.js';

/** A mesh on which each of these users has pasted a key for `crm`. */
async function meshWith(names: string[], routerOptions = {}) {
  const on = await stage();
  await on.router({ secretKey: randomBytes(32).toString('hex'), ...routerOptions });

  const [wire, web] = [await on.wire(), await on.client('web')];
  const credentials = { crm: { kind: 'api_key', owners: ['default'] } };
  expect(codeOf(await wire.request('skill.admin.apply', { credentials }))).toBe('ok');

  const users: Json[] = names.map((id) => web.onBehalfOf({ id }));
  for (const [at, user] of users.entries()) {
    expect(codeOf(await user.credentials.set('crm', `token-of-${names[at]}`))).toBe('ok');
  }
  return { ...on, wire, users };
}

test('users whom an MCP server keeps refusing leave its tool working for the others', async () => {
  const { entry, revoked, refused } = await startAccounts('sessions');
  const on = await meshWith(['ada', 'gone', 'barred', 'hasty', 'odd']);
  const [ada, ...others] = on.users;

  const skillmesh = { ...entry.skillmesh, breaker: { failures: 2 }, retry: { max_attempts: 1 } };
  await on.runner({ mcp: serverFile({ crm: { ...entry, skillmesh } }) });
  const whoami = (user: Json) => user.invoke('crm.whoami', {}, { timeout_ms: 20_000 });
  await vi.waitFor(async () => expect(codeOf(await whoami(ada))).toBe('ok'), 20_000);

  revoked.add('token-of-gone');
  refused.set('token-of-barred', 403).set('token-of-hasty', 429).set('token-of-odd', 400);
  const codes = ['AUTHORIZATION_REQUIRED', 'FORBIDDEN', 'RATE_LIMITED', 'SKILL_UNAVAILABLE'];

  for (const [at, user] of others.entries()) {
    for (let count = 0; count < 3; count++) expect(codeOf(await whoami(user))).toBe(codes[at]);
    expect((await whoami(ada)).data).toMatchObject({ user: 'ada' });
  }

  await ada.credentials.revoke('crm');
  expect(codeOf(await whoami(ada))).toBe('AUTHORIZATION_REQUIRED');
  expect(JSON.stringify(on.lines)).not.toContain('token-of');
});

test('a skill inside a router gets the token, and no earlier release gets round it', async () => {
  const { url } = await startService(({ headers }) => ({
    body: { user: headers.authorization?.split('-').at(-1), echo: headers.authorization },
  }));
  const version = (version: string, fields = {}) =>
    JSON.stringify({ name: 'me', description: 'Asks.', endpoint: url, version, ...fields });
  const dir = tempFolder({
    'old/skill.json': version('1.0.0'),
    'new/skill.json': version('1.1.0', { credential: 'crm' }),
  });
  const outer = skill('outer', {
    calls: ['me'],
    execute: async (_input, ctx) => (await ctx.invoke('me', {})).data,
  });
  const { users, wire } = await meshWith(['ada', 'bob'], { dirs: [dir], skills: [outer] });
  const [ada] = users;

  expect((await ada.invoke('me', {})).data).toEqual({});
  expect(codeOf(await ada.invoke('me', {}, { version: '1.1.0' }))).toBe('FORBIDDEN');
  await wire.request('skill.admin.promote', { skill: 'me', version: '1.1.0' });

  expect(await Promise.all(users.map((it) => it.invoke('outer', {})))).toMatchObject([
    { data: { user: 'ada', echo: 'Bearer ***' } },
    { data: { user: 'bob', echo: 'Bearer ***' } },
  ]);
  expect((await ada.invoke('me', {}, { version: '1.0.0' })).error).toMatchObject({
    code: 'FORBIDDEN',
    message: expect.stringContaining('no longer uses the credential crm'),
  });
});
