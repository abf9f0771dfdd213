import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from 'skillmesh';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { VERSION } from '../../dist/local-server/release.js';
import { runCli } from '../support/cli.js';
import { composeConfig, plainCompose, ROOT } from '../support/compose.js';
import { tempFolder } from '../support/folders.js';
import { program } from '../support/programs.js';
import { prometheusAt } from '../support/prometheus.js';
import type { Json } from '../support/wire.js';

vi.setConfig({ testTimeout: 300_000, hookTimeout: 300_000 });

const TOKEN = 'a-token-for-this-test';

let config: Json;
let compose: ReturnType<typeof plainCompose>;

const server = () => `nats://${compose.addressOf('nats', 4222)}`;
const asOperator = (...args: string[]) => compose.of('console')[0].exec('skillmesh', ...args);

beforeAll(async () => {
  const { stdout, stderr } = await composeConfig({
    SKILLMESH_CONSOLE_TOKEN: TOKEN,
    SKILLMESH_GATEWAY_TOKEN: TOKEN,
    COMPOSE_PROFILES: 'gateway',
  });
  expect(stderr).toBe('');

  config = JSON.parse(stdout);
  compose = plainCompose(config);

  for (const name of ['keys', 'nats', 'router', 'runner', 'console', 'gateway'])
    await compose.up(name);
  await asOperator('apply', '--no-teams');
});

afterAll(() => compose?.down());

test('Compose takes the file only with a token, and publishes on loopback alone', async () => {
  const refused = await composeConfig({ SKILLMESH_CONSOLE_TOKEN: '' });
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('openssl rand') });

  const published = Object.values<Json>(config.services).flatMap(({ ports = [] }) => ports);
  expect(published.map(({ host_ip }) => host_ip)).toEqual(Array(4).fill('127.0.0.1'));

  // Either would stop a service from scaling.
  for (const name of ['router', 'runner']) {
    expect(config.services[name]).not.toHaveProperty('ports');
    expect(config.services[name]).not.toHaveProperty('container_name');
  }
  expect(config.services.nats.image).toBe(`nats:${VERSION.slice(1)}-alpine`);
});

test('the server syncs each write and pings often, so the routers warn of nothing in it', async () => {
  const varz = await (await fetch(`http://${compose.addressOf('nats', 8222)}/varz`)).json();

  expect(varz).toMatchObject({ ping_interval: 2e9, jetstream: { config: { sync_always: true } } });
  expect(compose.of('router')[0].running.output.stderr).not.toContain('"server_');
});

test('a checkout with autocrlf keeps the line ends that the containers need', () => {
  const files = ['Dockerfile', ...readdirSync(join(ROOT, 'deploy')).map((it) => `deploy/${it}`)];
  const checkout = tempFolder();
  const git = ['-c', 'core.autocrlf=true', 'checkout-index', `--prefix=${checkout}/`];
  execFileSync('git', [...git, ...files], { cwd: ROOT });

  expect(files.filter((file) => readFileSync(join(checkout, file)).includes('\r'))).toEqual([]);
});

test('each service has its own keys and no others, and a stranger is refused', async () => {
  const seedsOf = (name: string) =>
    config.services[name].volumes
      .flatMap(({ type, target }) =>
        type === 'volume' ? readdirSync(join(compose.of(name)[0].root, target)) : [],
      )
      .filter((file) => /\.(nk|key)$/.test(file));

  expect(['nats', 'router', 'runner', 'console', 'gateway'].map(seedsOf)).toEqual([
    [],
    ['router.main.nk', 'secret.key'],
    ['runner.default.nk'],
    ['agent.console.nk', 'approver.console.nk', 'operator.admin.nk'],
    ['agent.gateway.nk'],
  ]);
  await expect(connect({ server: server() })).rejects.toThrow('Authorization Violation');
});

test('an agent that is added reaches every runner, also one that is added', async () => {
  const [keys] = compose.of('keys');
  await keys.exec('skillmesh', 'auth', 'add', 'agent', 'bot', '--auth-dir', '/keys/server');

  const [nats] = compose.of('nats');
  nats.running.child.kill('SIGHUP');
  await nats.running.waitFor('Reloaded server configuration');
  await compose.up('runner', 3);

  const nkey = join(keys.root, 'keys/server/agent.bot.nk');
  const bot = await connect({ server: server(), agent: 'bot', nkey });
  const runners = new Set();

  async function callOnce() {
    const answer = await bot.invoke('json_parse', { text: `[${Math.random()}]` });
    return answer.ok ? runners.add(answer.runner_id).size : answer.error;
  }

  await expect.poll(callOnce).toBe(3);
  await bot.close();
});

test('the console asks for its token, and has all three roles', async () => {
  const ask = (headers = {}) =>
    fetch(`http://${compose.addressOf('console', 4280)}/api/session`, {
      method: 'POST',
      headers,
      body: '{}',
    });

  expect((await ask()).status).toBe(401);
  expect(await (await ask({ authorization: `Bearer ${TOKEN}` })).json()).toMatchObject({
    data: { connected: true, agent: 'console', approver: 'console' },
  });
});

test('the gateway asks for its token, and calls a skill', async () => {
  const call = (headers = {}) =>
    fetch(`http://${compose.addressOf('gateway', 4290)}/v1/skills/json_parse`, {
      method: 'POST',
      headers,
      body: '{"text": "[1]"}',
    });

  expect((await call()).status).toBe(401);
  expect(await (await call({ authorization: `Bearer ${TOKEN}` })).json()).toMatchObject({
    ok: true,
  });
});

test('Prometheus scrapes every replica, and has the rules', async () => {
  const args = ['check', 'config', join(ROOT, 'deploy/prometheus.yml')];
  expect(await runCli(args, { program: [program('promtool')] })).toMatchObject({ code: 0 });

  await compose.up('prometheus');
  const prometheus = prometheusAt(compose.addressOf('prometheus', 9090));

  await expect
    .poll(() => prometheus.query('sort(sum by (job) (up))'), { interval: 500 })
    .toEqual([
      { job: 'skillmesh-router', value: 2 },
      { job: 'skillmesh-runner', value: 3 },
    ]);
  await expect
    .poll(() => prometheus.query('min(skill_runners)'), { interval: 500 })
    .toEqual([{ value: 3 }]);
  expect((await prometheus.get('rules')).groups).toMatchObject([{ name: 'skillmesh' }]);
});

test('everything stops cleanly, and the volumes keep the keys and the events', async () => {
  expect(new Set(await compose.down())).toEqual(new Set([0]));
  for (const name of ['keys', 'nats', 'console']) await compose.up(name);

  const { stdout } = await asOperator('tail', '--no-follow', '--skill', 'json_parse');
  expect(stdout).toContain('"agent":"bot"');
});
