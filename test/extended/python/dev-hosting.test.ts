import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startRouter } from 'skillmesh';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { captureLog, startMesh, type TestMesh } from '../../support/mesh.js';
import { codeOf } from '../../support/skills.js';
import type { Json } from '../../support/wire.js';
import { defining, fileOf, project } from './dev-project.js';

const SKILLS = `
import asyncio, fcntl, logging, os, time
from pathlib import Path
from typing import Annotated
from pydantic import AfterValidator
from skillmesh import Context

arrived = []

@skill
async def meet(count: int):
    arrived.append(1)
    while len(arrived) < count:
        await asyncio.sleep(0.01)
    return os.getpid()

def wait_for(file):
    Path(file + ".began").touch()
    while not os.path.exists(file):
        time.sleep(0.01)
    return os.getpid()

@skill(timeout_ms=60_000)
def hold(file: str): return wait_for(file)

@skill(timeout_ms=60_000)
async def block(file: str): return wait_for(file)

@skill(timeout_ms=100, breaker=False)
def overstay(file: str): wait_for(file)

@skill
async def touch(file: str): Path(file).touch()

@skill
def leave(code: int): return os._exit(code) if code else os.getpid()

def take_lock():
    lock = open(__file__)
    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    return lock

@skill(setup=take_lock)
def only_one(crash_once: str):
    if crash_once and not os.path.exists(crash_once):
        Path(crash_once).touch()
        os._exit(1)
    return os.getpid()

@skill(setup=lambda: Path(__file__).with_name("set-up").touch())
def unused(): pass

@skill(setup=lambda: 1 / 0)
def unready(): pass

@skill(confirm="input.amount > 100")
def pay(amount: Annotated[int, AfterValidator(abs)]): return amount

@skill(config={"key": "\${SHOP_KEY}"}, setup=lambda config: config["key"])
def leak(ctx: Context):
    print("printed", ctx.deps)
    print(f"{ctx.deps}," * 20_000 + "finis")
    logging.warning("logged %s", ctx.deps)
    raise ValueError(ctx.deps)

@skill
def neighbour(): logging.warning("overheard %s", os.environ["SHOP_KEY"])
`;

const FORGETFUL = `
import asyncio, os, time
from pathlib import Path

def block(file):
    Path(file).touch()
    time.sleep(600)

@skill(timeout_ms=60_000)
async def forget(file: str):
    if file:
        asyncio.get_running_loop().call_later(0.05, block, file)
    return os.getpid()
`;

const dir = project({
  'forgetful.py': fileOf(FORGETFUL),
  'skills/skills.py': fileOf(
    SKILLS,
    defining('pid', 'os.getpid()'),
    defining('alone', 'os.getpid()', 'isolation=True'),
  ),
});
let mesh: TestMesh;

const call = (name: string, input = {}, options = {}): Promise<Json> =>
  mesh.invoke(name, input, options);

/** Starts a call that goes on until it is let go. */
async function held(name: string, label: string) {
  const file = join(dir, label);
  const answer = call(name, { file });
  await expect.poll(() => existsSync(`${file}.began`)).toBe(true);

  return () => {
    writeFileSync(file, '');
    return answer;
  };
}

beforeAll(async () => {
  vi.stubEnv('SHOP_KEY', 'open-sesame');
  mesh = await startMesh({ dirs: [join(dir, 'skills')] });
});
afterAll(() => mesh.close());

test('the skills of a file share a process and run at once, but for an isolated one', async () => {
  const answers = await Promise.all(Array.from({ length: 50 }, () => call('meet', { count: 50 })));
  const { data: pid } = await call('pid');

  expect(answers.map((it) => it.data)).toEqual(new Array(50).fill(pid));
  expect(await call('alone')).toMatchObject({
    data: expect.toSatisfy((it) => it > 0 && it !== pid),
  });
});

test('a skill is set up before its first call, and is hosted even if that fails', async () => {
  await expect.poll(() => existsSync(join(dir, 'skills/set-up'))).toBe(true);

  await expect
    .poll(() => mesh.logged('skill_start_failed'))
    .toMatchObject([{ skill_name: 'unready' }]);
  await expect.poll(async () => (await call('unready')).runner_id).toBeDefined();
});

test('an input that has brought the shared process down does not do so again', async () => {
  const letGo = await held('hold', 'beside-crash');
  const interrupted = { code: 'EXECUTION_ERROR', details: { interrupted: true } };

  expect((await call('leave', { code: 3 })).error).toMatchObject(interrupted);
  expect((await letGo()).error).toMatchObject(interrupted);

  const { data: pid } = await call('pid');
  for (const _repeat of [1, 2])
    expect(codeOf(await call('leave', { code: 3 }))).toBe('SKILL_CRASHED');

  // The call that was only beside it runs apart once, and is then cleared.
  const beside = async () => (await call('hold', { file: join(dir, 'beside-crash') })).data;
  expect(await beside()).toSatisfy((it) => it > 0 && it !== pid);
  expect(await beside()).toBe(pid);
});

test('a suspect that cannot be set up twice leaves its lock to the shared process', async () => {
  const suspect = { crash_once: join(dir, 'crashed') };
  expect(codeOf(await call('only_one', suspect))).toBe('EXECUTION_ERROR');

  const pids = [await call('only_one', suspect), await call('only_one', { crash_once: '' })];
  const { data } = await call('pid');
  expect(pids).toMatchObject([{ data }, { data }]);
});

test('a validator takes no call past confirm', async () => {
  expect((await call('pay', { amount: -5 })).data).toBe(5);
  expect(codeOf(await call('pay', { amount: -500 }))).toBe('INPUT_INVALID_FORMAT');
});

test('a secret is masked in errors, logs and what is printed', async () => {
  await expect.poll(async () => codeOf(await call('leak'))).toBe('EXECUTION_ERROR');
  await expect.poll(async () => codeOf(await call('neighbour'))).toBe('ok');
  const told = () => JSON.stringify(mesh.lines);

  await expect.poll(told).toContain('finis');
  expect(told()).toMatch(/printed \S+/);
  // A long line is logged in pieces, and each of them starts with a whole secret.
  for (const { text } of mesh.logged('skill_printed'))
    expect(text).toMatch(/^(printed|\*{3}|finis)/);
  expect(told()).toMatch(/logged \S+/);
  expect(told()).toContain('overheard ***');
  expect(told() + JSON.stringify(await call('leak'))).not.toContain('open-sesame');
});

test('a call whose time runs out behind a blocked loop never starts', async () => {
  const file = join(dir, 'late');
  await call('touch', { file: join(dir, 'early') });
  const letGo = await held('block', 'blocking');

  expect((await call('touch', { file }, { timeout_ms: 1000 })).error).toMatchObject({
    code: 'EXECUTION_TIMEOUT',
    retryable: true,
  });
  expect(codeOf(await letGo())).toBe('ok');
  await call('touch', { file: join(dir, 'early') });
  expect(existsSync(file)).toBe(false);
});

// These two each wait for 10 s, so they do that together.
test.concurrent('a process that a call outstays is replaced, and ends only after its other calls', async ({
  expect,
}) => {
  const { data: pid } = await call('pid');
  const letGo = await held('hold', 'holding');

  // On a busy machine, its time may run out before it begins.
  const file = join(dir, 'never');
  while (!existsSync(`${file}.began`)) await call('overstay', { file });
  await expect.poll(() => mesh.logged('skill_process_replaced')).toHaveLength(1);

  expect(await call('pid')).toMatchObject({ data: expect.toSatisfy((it) => it > 0 && it !== pid) });
  expect((await letGo()).data).toBe(pid);
  await vi.waitFor(() => expect(() => process.kill(pid, 0)).toThrow(), 20_000);
});

test.concurrent('a router hosts a file too, and replaces a process whose loop stays blocked', async ({
  expect,
  onTestFinished,
}) => {
  const { log, logged } = captureLog();
  const router = await startRouter({ server: mesh.server, log, dirs: [join(dir, 'forgetful.py')] });
  onTestFinished(() => router.close());
  await expect.poll(async () => codeOf(await call('forget', { file: '' }))).toBe('ok');

  const file = join(dir, 'forgotten');
  const { data: pid } = await call('forget', { file });
  await expect.poll(() => existsSync(file)).toBe(true);

  // This call waits behind the loop, and is then sent to the fresh process.
  expect((await call('forget', { file: '' })).data).toSatisfy((it) => it > 0 && it !== pid);
  expect(logged('skill_process_replaced')).toHaveLength(1);
});
