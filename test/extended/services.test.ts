import { join } from 'node:path';
import { connect } from 'skillmesh';
import { afterAll, expect, test } from 'vitest';
import { startCli } from '../support/cli.js';
import { skillFiles, tempFolder, writeFiles } from '../support/folders.js';
import { startNats } from '../support/nats.js';
import { codeOf } from '../support/skills.js';

const dir = tempFolder({
  ...skillFiles(
    'wait_for_file',
    `import { existsSync } from 'node:fs';
     export default async ({ file }, ctx) => {
       ctx.log.info('waiting');
       while (!existsSync(file)) await new Promise((wake) => setTimeout(wake, 10));
       return 'done';
     };
     export const teardown = () => console.log('torn down');`,
    { timeout_ms: 60_000 },
  ),
  ...skillFiles(
    'stray',
    `export default () => {
       setTimeout(() => { throw new Error('from a timer'); });
       Promise.reject(new Error('forgotten'));
       return 1;
     }`,
  ),
});

const nats = await startNats();
afterAll(() => nats.close());

test('router and runner start before their server, survive stray errors and drain', async () => {
  await nats.stop();
  const env = { NATS_URL: nats.url };
  const runner = startCli(['runner', dir], { env });
  const router = startCli(['router', '--metrics-port', '0'], { env });
  await Promise.all([runner.waitFor('waiting_for_nats'), router.waitFor('waiting_for_nats')]);

  await nats.start();
  const { metrics_url } = JSON.parse(await router.waitFor('router_started'));
  expect(JSON.parse(await runner.waitFor('runner_started'))).not.toHaveProperty('metrics_url');
  expect((await fetch(`${metrics_url}/readyz`)).status).toBe(200);

  const client = await connect({ server: nats.url });
  await expect.poll(async () => codeOf(await client.invoke('stray', {}))).toBe('ok');
  await Promise.all([runner.waitFor('from a timer'), runner.waitFor('forgotten')]);

  const inFlight = client.invoke('wait_for_file', { file: join(dir, 'go') });
  await runner.waitFor('"waiting"');
  const runnerEnded = runner.stop();
  await expect.poll(async () => codeOf(await client.invoke('stray', {}))).toBe('SKILL_UNAVAILABLE');

  const routerEnded = router.stop();
  await expect.poll(async () => codeOf(await client.list())).toBe('SKILL_UNAVAILABLE');
  writeFiles(dir, { go: '' });

  expect(await inFlight).toMatchObject({ ok: true, data: 'done' });
  expect(await runnerEnded).toMatchObject({ code: 0, stdout: 'torn down\n' });
  expect(await routerEnded).toMatchObject({ code: 0, stdout: '' });
  expect(router.output.stderr).toMatch(/wait_for_file.*skill_executed/);
  await client.close();
});

test('a router whose log nobody reads goes on answering', async () => {
  const router = startCli(['router', '--server', nats.url]);
  const runner = startCli(['runner', dir, '--server', nats.url]);
  await Promise.all([router.waitFor('router_started'), runner.waitFor('runner_started')]);
  router.child.stderr.pause();

  const client = await connect({ server: nats.url });
  const call = () => client.invoke('wait_for_file', { file: dir });
  await expect.poll(async () => codeOf(await call())).toBe('ok');

  const answers = await Promise.all(Array.from({ length: 5000 }, call));
  expect(new Set(answers.map(codeOf))).toEqual(new Set(['ok']));

  await client.close();
  await runner.stop();
  router.child.kill();
  await expect.poll(() => router.child.exitCode).toBe(0);
});
