import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { consoleAt } from '../console/support.js';
import { runCli, startCli } from '../support/cli.js';
import { skillFiles, tempFolder } from '../support/folders.js';
import { startNats } from '../support/nats.js';
import { descendantsOf, stillRunning } from '../support/processes.js';

async function startDev(cwd: string, args: string[] = []) {
  const dev = startCli(['dev', '--port', '0', '--console-port', '0', ...args], { cwd });
  await dev.waitFor('Ctrl-C stops it');

  const [server] = /nats:\S+/.exec(await dev.waitFor('The mesh is up')) ?? [];
  const run = (...command: string[]) => runCli(command, { cwd, env: { NATS_URL: server } });
  return { ...dev, server, run };
}

describe('dev', () => {
  test('serves new and bundled skills, and Ctrl-C leaves no process behind', async () => {
    const cwd = tempFolder();
    await runCli(['new', 'greet_user'], { cwd });
    await runCli(['new', 'echo', '--js'], { cwd });
    const dev = await startDev(cwd);

    for (const name of ['greet_user', 'echo']) {
      const { stdout } = await dev.run('call', name, '{"name": "Ada"}');
      expect(JSON.parse(stdout)).toEqual({ greeting: 'Hello, Ada!' });
    }
    expect((await dev.run('call', 'json_parse', '{"text": "[1]"}')).code).toBe(0);
    expect(await dev.waitFor('skill_executed')).toMatch(
      /^\d\d:\d\d:\d\d info .*skill_name=greet_user/,
    );
    expect(existsSync(join(cwd, '.skillmesh'))).toBe(true);

    const [url] = /http:\S+\d/.exec(await dev.waitFor('The console is at')) ?? [];
    expect((await consoleAt(url).ask('skill', { skill: 'greet_user' })).data.runners).toBe(1);

    const curl = await dev.waitFor('  curl ');
    expect((await runCli([curl], { program: ['sh', '-c'] })).stdout).toContain('"skill":"echo"');

    const family = descendantsOf(dev.pid);
    expect(family.length).toBeGreaterThan(1);
    expect((await dev.stop('SIGINT')).code).toBe(0);
    expect(stillRunning(family)).toEqual([]);
  });

  test('logs a crash under the trace that call prints', async () => {
    const dev = await startDev(tempFolder(skillFiles('crash', 'export default () => null.boom')), [
      'crash',
      '--no-bundled',
    ]);

    const [, trace] = /^trace_id: (\w+)$/m.exec((await dev.run('call', 'crash')).stderr);

    expect(await dev.waitFor('skill_crashed')).toContain(trace);
    await dev.stop('SIGINT');
  });

  test('leaves no process behind when it is killed', async () => {
    const dev = await startDev(tempFolder(), ['--no-bundled']);
    const family = descendantsOf(dev.pid);

    expect(await dev.waitFor('The mesh is up')).toContain('0 skills');
    await dev.stop('SIGKILL');
    await expect.poll(() => stillRunning(family)).toEqual([]);
  });

  test('says what to do about a port in use, and uses a server that is named', async () => {
    const nats = await startNats();
    const cwd = tempFolder(skillFiles('mine', 'export default () => 1'));

    const refused = await runCli(['dev', '--port', `${nats.port}`], { cwd });
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('--port') });
    expect(refused.stderr).not.toContain('    at ');

    const dev = await startDev(cwd, ['mine', '--server', nats.url]);
    expect(dev.server).toBe(nats.url);
    expect((await dev.run('call', 'mine')).stdout).toBe('1\n');

    await dev.stop();
    await nats.close();
  });

  test('refuses a folder that is not there before it starts anything', async () => {
    const cwd = tempFolder();

    expect(await runCli(['dev', 'nowhere', '--port', '0'], { cwd })).toMatchObject({
      code: 1,
      stderr: 'nowhere is not a folder.\n',
    });
    expect(existsSync(join(cwd, '.skillmesh'))).toBe(false);
  });
});

describe('new', () => {
  test('overwrites nothing', async () => {
    const cwd = tempFolder({ 'skills/mine/execute.ts': 'my work' });

    expect((await runCli(['new', 'mine'], { cwd })).code).toBe(1);
    expect(readFileSync(join(cwd, 'skills/mine/execute.ts'), 'utf8')).toBe('my work');
  });

  test.each(['../escape', 'two words', '1st', ''])('refuses the name %j', async (name) => {
    const cwd = tempFolder();

    expect((await runCli(['new', name], { cwd })).code).toBe(2);
    expect(existsSync(join(cwd, 'skills'))).toBe(false);
  });
});
