import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { runCli } from '../support/cli.js';
import { startNats } from '../support/nats.js';
import { type RunningConsole, send, startConsoleCli } from './support.js';

const TOKEN = 'a-token-of-24-characters';

let nats: Awaited<ReturnType<typeof startNats>>;
let open: RunningConsole;
let locked: RunningConsole;

beforeAll(async () => {
  nats = await startNats();
  [open, locked] = await Promise.all([
    startConsoleCli(['--server', nats.url]),
    startConsoleCli(['--server', nats.url], { env: { SKILLMESH_CONSOLE_TOKEN: `${TOKEN}\r\n` } }),
  ]);
});

afterAll(async () => {
  for (const { code } of await Promise.all([open.stop(), locked.stop()])) expect(code).toBe(0);
  await nats.close();
});

describe('without a token', () => {
  test('it serves its page on loopback, under a policy that allows nothing foreign', async () => {
    const { status, headers, text } = await send(open.url);

    expect(open.url).toMatch(/^http:\/\/127\.0\.0\.1:/);
    expect(status).toBe(200);
    expect(text).not.toMatch(/https?:/);
    expect(headers['content-security-policy']).toMatch(
      /default-src 'none'.*frame-ancestors 'none'/,
    );
    expect(headers['content-security-policy']).not.toMatch(/unsafe|\*|http/);
  });

  test.each([
    ['localhost:9000', 200],
    ['[::1]:9000', 200],
    ['rebound.example', 403],
    ['127.0.0.1.example', 403],
    ['localhost.example:9000', 403],
  ])('the Host %s gets %i', async (host, status) => {
    const headers = { host, origin: `http://${host}` };

    expect((await send(open.url, { headers })).status).toBe(status);
    expect((await open.post('session', { headers })).status).toBe(status);
  });

  test.each(['http://site.example', 'http://127.0.0.1:1', 'null'])(
    'the Origin %s is refused',
    async (origin) => {
      expect((await open.post('session', { headers: { origin } })).status).toBe(403);
    },
  );

  test('it refuses what is malformed, too large or not there, and carries on', async () => {
    const tooLong = { headers: { 'content-length': `${3 * 1024 * 1024}` } };

    expect((await open.post('session', { body: '{' })).status).toBe(400);
    expect((await open.post('session', { body: '[]' })).status).toBe(400);
    expect((await open.post('session', tooLong)).status).toBe(413);
    expect((await open.post('constructor')).status).toBe(404);
    expect((await send(`${open.url}/api/session`)).status).toBe(404);
    expect((await send(`${open.url}/..%2fhttp.js`)).status).toBe(404);
    expect((await open.ask('session')).data).toMatchObject({ connected: true, agent: 'console' });
  });
});

describe('with a token', () => {
  const statusFor = async (headers) => (await locked.post('session', { headers })).status;
  const authorization = `Bearer ${TOKEN}`;

  test('only the page and the health check are open', async () => {
    expect((await send(locked.url)).status).toBe(200);
    expect((await send(`${locked.url}/healthz`)).status).toBe(200);
    expect(await statusFor({})).toBe(401);
    expect(await statusFor({ authorization: `${authorization}x` })).toBe(401);
    expect(await statusFor({ authorization })).toBe(200);
    expect(JSON.stringify(locked.output)).not.toContain(TOKEN);
  });

  test('it answers under any name, but only to its own page', async () => {
    const host = 'mesh.example';

    expect(await statusFor({ authorization, host, origin: 'https://mesh.example' })).toBe(200);
    expect(await statusFor({ authorization, host, origin: 'https://site.example' })).toBe(403);
  });
});

test.each([
  [['--host', '0.0.0.0'], '', 1, 'set SKILLMESH_CONSOLE_TOKEN'],
  [[], 'short', 1, 'needs 16'],
  [['--agent-nkey', 'bot.nk'], '', 2, 'needs --agent NAME'],
])('it does not start with %j and the token %j', async (args, token, code, message) => {
  const env = { SKILLMESH_CONSOLE_TOKEN: token };
  const ended = await runCli(['console', '--server', nats.url, '--port', '0', ...args], { env });

  expect(ended).toMatchObject({ code, stderr: expect.stringContaining(message) });
});
