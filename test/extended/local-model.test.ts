import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { runCli, startCli } from '../support/cli.js';
import { tempFolder } from '../support/folders.js';
import { descendantsOf, stillRunning } from '../support/processes.js';

const DOWNLOAD_MS = 240_000;

async function startDev(args: string[] = []) {
  const env = { SKILLMESH_EMBEDDING_MODEL: undefined };
  const dev = startCli(['dev', '--port', '0', ...args], { cwd: tempFolder(), env });
  const [NATS_URL] = /nats:\S+/.exec(await dev.waitFor('The mesh is up')) ?? [];

  async function find(query: string) {
    const found = await runCli(['find', query, '--json'], { env: { NATS_URL } });
    const { mode, skills } = JSON.parse(found.stdout);
    return { mode, first: skills[0]?.name };
  }
  return { ...dev, find };
}

test('dev finds by meaning with the real model, and outlives its crash', {
  timeout: DOWNLOAD_MS + 60_000,
}, async () => {
  const { pid, find, stop } = await startDev();
  const history = () => find('who touched the codebase yesterday?');
  const found = { mode: 'hybrid', first: 'git_commit_log' };

  await expect.poll(history, { timeout: DOWNLOAD_MS, interval: 1000 }).toEqual(found);
  expect(await find('book me a flight to Rome')).toEqual({ mode: 'hybrid' });
  expect((await find('最近的提交记录')).mode).toBe('keyword');

  const isModel = (child) => readFileSync(`/proc/${child}/cmdline`, 'utf8').includes('local-child');
  process.kill(descendantsOf(pid).find(isModel), 'SIGKILL');
  await expect.poll(history, { timeout: 45_000 }).toEqual(found);

  const family = descendantsOf(pid);
  await stop('SIGKILL');
  await expect.poll(() => stillRunning(family)).toEqual([]);
});

test('a model that cannot be loaded leaves keywords, and the log says why', async () => {
  const dev = await startDev(['--embedding-model', tempFolder()]);

  expect(await dev.waitFor('embedding_failed')).toContain('config.json');
  expect(await dev.find('parse json')).toEqual({ mode: 'keyword', first: 'json_parse' });
  expect((await dev.stop('SIGINT')).code).toBe(0);
});
