import { expect, test, vi } from 'vitest';
import { startCli } from '../support/cli.js';
import { skillFiles, tempFolder } from '../support/folders.js';
import { skill } from '../support/skills.js';
import { stage } from '../support/stage.js';

const PASSWORD = 'c0rrect"horse';

const JS = `import { SkillError } from 'skillmesh';
export const setup = (config) => config;
export default ({ coded }, ctx) => {
  const { url } = ctx.deps;
  ctx.log.child({ url }).info({ nested: [url] }, 'dialling ' + url);
  if (coded) throw new SkillError('FORBIDDEN', url, { suggestion: url, details: { url }, cause: new Error(url) });
  setTimeout(() => { throw new Error('stray ' + url); });
  throw new Error('x '.repeat(138) + url);
};`;

const PYTHON = `import logging
from skillmesh import SkillError
def setup(config): return config["url"]
def execute(inputs, url):
    print(url)
    logging.warning("dialling %s", url)
    raise SkillError("FORBIDDEN", url, details={"url": url}) if inputs else ValueError(url)`;

test('a resolved secret appears in no manifest, event, log or error', async () => {
  const config = { url: `postgres://app:\${DB_PASSWORD}@db` };
  const dir = tempFolder({
    ...skillFiles('here', JS, { config }),
    ...skillFiles('isolated', JS, { config, isolation: true }),
    ...skillFiles('python', PYTHON, { config }, 'execute.py'),
    ...skillFiles(
      'unstartable',
      'export const setup = (it) => { throw new Error(it.url) };\nexport default () => 1',
      { config },
    ),
  });

  const mesh = await stage();
  const traffic = await (await mesh.wire()).listen('skill.>');
  const router = await mesh.router();
  const runner = startCli(['runner', dir, '--server', mesh.server], {
    env: { DB_PASSWORD: PASSWORD },
  });
  await runner.waitFor('runner_started');

  const client = await mesh.client();
  const answers = [];
  for (const name of ['here', 'isolated', 'python']) {
    answers.push(
      await client.invoke(name, { coded: true }),
      await client.invoke(name, {}),
      await client.describe(name),
    );
    expect(answers.at(-3).error.details).toEqual({ url: 'postgres://app:***@db' });
  }

  for (const line of ['stray_error', 'skill_start_failed', 'skill_printed', 'skill_crashed'])
    await runner.waitFor(line);
  const { stderr } = await runner.stop();
  await router.close();

  expect(stderr).toContain('dialling postgres://app:***@db');
  expect(JSON.stringify([answers, traffic, mesh.lines, stderr])).not.toMatch(/c0rr|horse/);
});

test.each([
  [
    'one that a cut runs through',
    'correct horse battery staple',
    `${'x'.repeat(285)} correct horse battery staple`,
    'correct',
  ],
  ['a line of one', 'ab12+cd/34\nef56+gh/78', 'bad key ab12+cd/34\nef56+gh/78', 'ab12'],
  [
    'the password in a URL',
    'postgres://app:Xk9!mQ2$vL@db/x',
    'wrong password Xk9!mQ2$vL for app',
    'Xk9',
  ],
])('part of a secret is masked too: %s', async (_name, secret, thrown, part) => {
  vi.stubEnv('TEST_SECRET', secret);
  const mesh = await stage();
  await mesh.router();
  await mesh.runner({
    skills: [
      skill('leak', {
        config: { it: `\${TEST_SECRET}` },
        execute: () => Promise.reject(new Error(thrown)),
      }),
    ],
  });

  const { error } = await (await mesh.client()).invoke('leak', {});
  expect(error.message).toContain('***');
  expect(JSON.stringify([error, mesh.lines])).not.toContain(part);
});
