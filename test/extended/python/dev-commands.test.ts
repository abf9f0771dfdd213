import { execFileSync } from 'node:child_process';
import { chmodSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from 'skillmesh';
import { testSkill } from 'skillmesh/testing';
import { expect, onTestFinished, test } from 'vitest';
import { pythonFor, sitePackagesOf } from '../../../dist/runners/processes/python.js';
import { usesSkill } from '../../../dist/runners/skill-files/uses-skill.js';
import { runCli, startCli } from '../../support/cli.js';
import { tempFolder, writeFiles } from '../../support/folders.js';
import { pythonBin } from '../../support/python.js';
import { codeOf } from '../../support/skills.js';
import { defining, fileOf, project } from './dev-project.js';

const json = async (cwd: string, args: string[], env = {}) =>
  JSON.parse((await runCli([...args, '--json'], { cwd, env })).stdout);

test('new writes a file that passes test and lint, whatever the name', async () => {
  const cwd = project();

  expect(await json(cwd, ['new', 'greet_user', '--python', '--file'])).toMatchObject({
    files: ['skills/greet_user_skills.py'],
  });
  expect(await json(cwd, ['lint'])).toMatchObject({ skills: 1, findings: [] });

  await json(cwd, ['new', 'test_link.check-it', '--python', '--file']);
  expect(await json(cwd, ['test'])).toMatchObject({ ok: true, unproven: 0, skills: [{}, {}] });
});

test('a search runs only files that use skill, and names each fault in a line', async () => {
  const stray = 'raise SystemExit("it ran")';
  const notOurs = fileOf(stray);
  const cwd = project({
    'skills.py': `from skillmesh import SkillError\n${stray}`,
    'skills/soft_skills.py': stray,
    'skills/test_skills.py': notOurs,
    'skills/myskills.py': notOurs,
    'skills/env/pyvenv.cfg': '',
    'skills/env/src/skills.py': notOurs,
    'skills/vendor/site-packages/skills.py': notOurs,
    'skills/shop/__init__.py': '',
    'skills/shop/orders.py': fileOf(defining('get_order', '1')),
    'skills/shop/skills.py': 'from .orders import get_order',
    'skills/broken_skills.py': fileOf('def broken(:'),
    'skills/faulty_skills.py': fileOf(
      defining('slow', '1', 'timeout_ms=-1'),
      defining('fine', '1'),
    ),
    'skills/inner_skills.py': fileOf('def make():\n  @skill\n  def inner(): pass'),
  });

  const { skills, findings } = await json(cwd, ['lint']);
  expect(skills).toBe(5);
  expect(findings.filter((it) => it.rule === 'manifest')).toMatchObject([
    { file: 'skills/broken_skills.py', cause: expect.stringMatching(/^line 2: SyntaxError: .+$/) },
    { file: 'skills/faulty_skills.py#slow', cause: expect.stringMatching(/^timeout_ms: expected/) },
    { file: 'skills/inner_skills.py', cause: expect.stringContaining('at the top level') },
  ]);
});

test('without python3, a file of skills says so, and a stray one is no fault', async () => {
  const cwd = tempFolder({ 'skills.py': fileOf(defining('a', '1')), 'soft_skills.py': 'x = 1' });

  expect((await json(cwd, ['lint'], { PATH: cwd })).findings).toMatchObject([
    { file: 'skills.py', cause: expect.stringContaining('python3 is not on the PATH; install') },
  ]);
});

test.each([
  ['from skillmesh import Context, skill as tool', true],
  ['\uFEFFfrom skillmesh import (\r\n  Context,  # (for hints)\r\n  skill,\r\n)', true],
  ['from skillmesh import Context, \\\n  skill', true],
  ['try: import os, skillmesh as sm\nexcept: pass\n@sm.skill\ndef a(): pass', true],
  ['from skillmesh import *\n@skill\ndef a(): pass', true],
  ['"""Left open\nfrom skillmesh import skill\ndef a():\n  """Doc."""', true],
  ['from\u00A0skillmesh import skill', true],
  ['from skillmesh import *\nfor skill in skills: pass', false],
  ['import skillmesh\nfrom agents import skill\n@skill\ndef a(): pass', false],
  ['"""Use it so:\nfrom skillmesh import skill\n"""\n# from skillmesh import skill', false],
  ['import skills', false],
])('%j uses skill: %s', async (text, uses) => {
  expect(await usesSkill(join(tempFolder({ 'skills.py': text }), 'skills.py'))).toBe(uses);
});

test("a file runs in its project's venv, and a folder only in its own", () => {
  const dir = tempFolder({ 'venv/bin/python': '', 'repo/.git/HEAD': '', 'a/b/skills.py': '' });

  expect(pythonFor(join(dir, 'a/b/skills.py'), true)).toBe(join(dir, 'venv/bin/python'));
  expect(pythonFor(join(dir, 'a/b/execute.py'), false)).toBe('python3');
  expect(pythonFor(join(dir, 'repo/skills.py'), true)).toBe('python3');

  // Anyone could have put a venv into such a folder.
  chmodSync(dir, 0o1777);
  expect(pythonFor(join(dir, 'a/b/skills.py'), true)).toBe('python3');
});

test('testSkill takes one skill of a file by any name, and guards its parsed input', async () => {
  const file = join(
    project({
      'tools.py': fileOf(
        'from typing import Annotated\nfrom pydantic import AfterValidator',
        '@skill(input_rules={"amount": {"cap": 100}})',
        'def pay(amount: Annotated[int, AfterValidator(abs)]): return amount',
        defining('other', '1'),
      ),
    }),
    'tools.py',
  );
  const pay = await testSkill(`${file}#pay`);
  onTestFinished(pay.close);

  expect((await pay.invoke({ amount: -5 })).data).toBe(5);
  expect(codeOf(await pay.invoke({ amount: -500 }))).toBe('INPUT_OUT_OF_RANGE');
  await expect(testSkill(`${file}#pay`, { deps: {} })).rejects.toThrow('is a Python skill');
});

test('dev follows a skills.py through a new venv, an install, edits, a break and a new name', async () => {
  const good = fileOf('from rates import RATE', defining('rate', 'RATE'));
  const cwd = tempFolder({
    'skills.py': `import not_yet_installed\n${good}`,
    'rates.py': 'RATE = 1',
  });

  const ports = ['--port', '0', '--console-port', '0', '--gateway-port', '0'];
  const dev = startCli(['dev', '--no-bundled', ...ports], { cwd });
  onTestFinished(() => dev.stop().then(() => {}));

  const client = await connect({ server: (await dev.waitFor('mesh is up')).match(/nats:\S+/)[0] });
  onTestFinished(() => client.close());
  const rate = async () => (await client.invoke('rate', {})).data;

  await dev.waitFor('skill_rejected');
  const [installed] = await sitePackagesOf(join(project(), 'skills.py'));
  const rejections = () => dev.output.stderr.split('skill_rejected').length;
  const before = rejections();

  execFileSync(join(pythonBin(), 'python'), ['-m', 'venv', '--without-pip', '.venv'], { cwd });
  await expect.poll(rejections).toBeGreaterThan(before);

  const [site] = await sitePackagesOf(join(cwd, 'skills.py'));
  writeFiles(site, { 'pydantic.pth': installed, 'not_yet_installed.py': '' });
  await expect.poll(rate).toBe(1);

  writeFiles(cwd, { 'rates.py': 'RATE = 2' });
  await expect.poll(rate).toBe(2);

  writeFiles(cwd, { 'skills.py': `${good}def (` });
  await dev.waitFor(/skill_rejected.*skills\.py: line 6: SyntaxError/);
  expect(await rate()).toBe(2);

  writeFiles(cwd, { 'skills.py': good.replace('return RATE', 'return -RATE') });
  renameSync(join(cwd, 'skills.py'), join(cwd, 'money_skills.py'));
  await dev.waitFor(/skill_reloaded.*money_skills\.py/);
  await expect.poll(rate).toBe(-2);
});
