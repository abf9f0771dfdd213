import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { testSkill } from 'skillmesh/testing';
import { expect, onTestFinished, test } from 'vitest';
import { runCli } from '../support/cli.js';
import { skillFiles, tempFolder, writeFiles } from '../support/folders.js';
import { codeOf } from '../support/skills.js';

async function load(dir: string) {
  const skill = await testSkill(dir);
  onTestFinished(() => skill.close());
  return skill;
}

const folder = (code: string, fields = {}) =>
  join(tempFolder(skillFiles('py', code, fields, 'execute.py')), 'py');

test('new --python writes a skill that works', async () => {
  const cwd = tempFolder();
  await runCli(['new', 'greet_user', '--python'], { cwd });
  const skill = await load(join(cwd, 'skills/greet_user'));

  expect((await skill.invoke({ name: '安娜' })).data).toEqual({ greeting: 'Hello, 安娜!' });
});

test('async functions share one event loop, and a SkillResult is unwrapped', async () => {
  const code = `import asyncio
from skillmesh import SkillResult
async def setup(config): return asyncio.get_running_loop()
async def execute(inputs, deps):
    if inputs: return SkillResult(success=False, error_code="NO", error_message="Refused.")
    return SkillResult(data=deps is asyncio.get_running_loop())`;
  const skill = await load(folder(code, { errors: ['NO'] }));

  expect((await skill.invoke({})).data).toBe(true);
  expect((await skill.invoke({ fail: 1 })).error).toMatchObject({
    code: 'NO',
    message: 'Refused.',
  });
});

test('print, logging and stdin leave the protocol alone', async () => {
  const code = `import logging, sys
def execute(inputs, deps):
    print('{"id": "x", "ok": false}')
    logging.getLogger("mine").warning("%d left", 3)
    return sys.stdin.read()`;
  const skill = await load(folder(code));
  const { data, call_id } = await skill.invoke();

  expect(data).toBe('');
  expect(skill.logs).toContainEqual(expect.objectContaining({ level: 40, msg: '3 left', call_id }));
  await expect
    .poll(() => skill.logs)
    .toContainEqual(
      expect.objectContaining({ msg: 'skill_printed', text: '{"id": "x", "ok": false}' }),
    );
});

test('dates and dataclasses become JSON, and what would be lost is refused', async () => {
  const code = `import dataclasses, datetime
@dataclasses.dataclass
class Due: day: datetime.date
VALUES = {"due": Due(datetime.date(2030, 1, 2)), "set": {1}, "nan": float("nan"), "id": 2**63, "bytes": b""}
def execute(inputs, deps): return VALUES[inputs["kind"]]`;
  const skill = await load(folder(code));

  for (const kind of ['set', 'nan', 'id', 'bytes'])
    expect(codeOf(await skill.invoke({ kind }))).toBe('OUTPUT_INVALID');
  expect((await skill.invoke({ kind: 'due' })).data).toEqual({ day: '2030-01-02' });
});

test("uses the folder's virtual environment and its other modules", async () => {
  const dir = folder(
    'import installed, beside\ndef execute(inputs, deps): return installed.n + beside.n',
  );
  execFileSync('python3', ['-m', 'venv', '--without-pip', join(dir, '.venv')]);

  const script = 'import sysconfig; print(sysconfig.get_path("purelib"))';
  const packages = execFileSync(join(dir, '.venv/bin/python'), ['-c', script], {
    encoding: 'utf8',
  });
  writeFiles(packages.trim(), { 'installed.py': 'n = 40' });
  writeFiles(dir, { 'beside.py': 'n = 2' });

  expect((await (await load(dir)).invoke()).data).toBe(42);
});

test.each([
  ['import not_installed', "No module named 'not_installed'"],
  ['def execute(:', 'SyntaxError'],
  ['def run(): pass', 'must define execute'],
  ['import sys; sys.exit(4)', 'exit code 4'],
])('a skill that cannot start says why: %s', async (code, cause) => {
  await expect(testSkill(folder(code))).rejects.toThrow(cause);
});
