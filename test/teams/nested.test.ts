import { expect, test } from 'vitest';
import { skillFiles, tempFolder } from '../support/folders.js';
import { codeOf, gate, skill } from '../support/skills.js';
import { stage } from '../support/stage.js';

/** Calls the first skill on the input's `path`, hands it the rest, and returns what comes back. */
const RELAY = `async ({ path: [next, ...path] = [] }, ctx) => {
  if (!next) return 'end';
  const answer = await ctx.invoke(next, { path });
  return answer.ok ? answer.data : answer.error;
}`;
const pythonRelay = (prefix: string, call: string) => `${prefix}def execute(inputs, deps, ctx):
    if not inputs["path"]: return "end"
    answer = ${call}(inputs["path"][0], {"path": inputs["path"][1:]})
    return answer["data"] if answer["ok"] else answer["error"]`;

const relay = (name: string, calls: string[], fields = {}) =>
  skill(name, { calls, execute: new Function(`return ${RELAY}`)(), ...fields });

async function start(options: object) {
  const mesh = await stage();
  const router = await mesh.router();
  await mesh.runner(options);
  return { ...mesh, first: router, agent: await mesh.client('ann') };
}

const shared = {
  owner: 'shop',
  calls: ['part', 'foreign'],
  allow: ['help'],
  rate_limit: { per_second: 1000 },
};
const dir = tempFolder({
  ...skillFiles('in_process', `export default ${RELAY}`, shared),
  ...skillFiles('isolated', `export default ${RELAY}`, { ...shared, isolation: true }),
  ...skillFiles('python', pythonRelay('', 'ctx.invoke'), shared, 'execute.py'),
  ...skillFiles('async_python', pythonRelay('async ', 'await ctx.ainvoke'), shared, 'execute.py'),
});

test.each(['in_process', 'isolated', 'python', 'async_python'])(
  "%s reaches its declared calls with its owner's rights, for the same agent and trace",
  async (name) => {
    const parts = [
      relay('part', [], { owner: 'shop' }),
      skill('other', { owner: 'shop' }),
      skill('foreign', { owner: 'help' }),
    ];
    const mesh = await start({ dirs: [dir], skills: parts });
    await (await mesh.wire()).request('skill.admin.apply', { agents: { ann: { team: 'help' } } });

    const { data, call_id, trace_id } = await mesh.agent.invoke(name, { path: ['part'] });
    expect(data).toBe('end');
    expect(await (await mesh.events()).waitFor({ parent_call_id: call_id })).toMatchObject([
      { type: 'call.completed', skill: 'part', agent: 'ann', trace_id },
    ]);

    const refusal = async (next: string) =>
      (await mesh.agent.invoke(name, { path: [next] })).data.message;
    expect(codeOf(await mesh.agent.invoke('part', {}))).toBe('FORBIDDEN');
    expect(await refusal('other')).toContain("not among the manifest's calls");
    expect(await refusal('foreign')).toContain('not open to the team shop');
  },
);

test('recursion is refused, and so is a 17th level', async () => {
  const names = Array.from({ length: 18 }, (_, index) => `s${index}`);
  const mesh = await start({ skills: names.map((name) => relay(name, names)), capacity: 1 });
  const follow = async (path: string[]) => (await mesh.agent.invoke('s0', { path })).data;

  expect(await follow(['s1', 's0'])).toMatchObject({
    code: 'FORBIDDEN',
    message: expect.stringContaining('s0 → s1 → s0'),
  });
  expect(await follow(names.slice(1, 17))).toBe('end');
  expect(await follow(names.slice(1))).toMatchObject({
    message: expect.stringContaining('16 levels'),
  });
});

test('parents that fill a runner, or a pool, do not starve their children', async () => {
  const pooled = (calls: string[]) => ({ calls, isolation: { processes: 1 }, timeout_ms: 50_000 });
  const pools = tempFolder({
    ...skillFiles('a', `export default ${RELAY}`, pooled(['b'])),
    ...skillFiles('b', `export default ${RELAY}`, pooled(['a'])),
  });
  const mesh = await start({ dirs: [pools], capacity: 2 });

  const calls = Array.from({ length: 20 }, (_, index) =>
    index % 2 ? mesh.agent.invoke('a', { path: ['b'] }) : mesh.agent.invoke('b', { path: ['a'] }),
  );
  expect((await Promise.all(calls)).map((it) => it.data)).toEqual(Array(20).fill('end'));
});

test("a child gets no more than its parent's time", async () => {
  const mesh = await start({ skills: [relay('parent', ['child'])] });
  const child = await mesh.wireRunner({
    skills: [{ name: 'child', description: 'Slow.', timeout_ms: 600_000 }],
  });

  await mesh.agent.invoke('parent', { path: ['child'] }, { timeout_ms: 9000 });
  expect(child.messages[0].body).toMatchObject({
    depth: 1,
    timeout_ms: expect.toSatisfy((ms) => ms <= 9000),
  });
});

test('below a dry run, nothing with effects runs', async () => {
  const effects: unknown[] = [];
  const mesh = await start({
    skills: [
      relay('top', ['read'], { dryRun: new Function(`return ${RELAY}`)() }),
      relay('read', ['write'], { read_only: true }),
      skill('write', { execute: (input) => effects.push(input), dryRun: () => 'would write' }),
    ],
  });

  expect(
    (await mesh.agent.invoke('top', { path: ['read', 'write'] }, { dry_run: true })).data,
  ).toBe('would write');
  expect(effects).toEqual([]);
});

test('a draining router still serves nested calls, but none after their parent has ended', async () => {
  const held = gate();
  let kept: (skill: string, input: object) => unknown;
  const execute = async (input, ctx) => {
    kept = ctx.invoke;
    if (input.hold) await held.execute(input);
    return codeOf(await ctx.invoke('child', {}));
  };
  const mesh = await start({
    skills: [skill('parent', { calls: ['child'], execute }), skill('child')],
  });

  await mesh.agent.invoke('parent', {});
  expect(codeOf(await kept('child', {}))).toBe('FORBIDDEN');

  const answer = mesh.agent.invoke('parent', { hold: true });
  await expect.poll(() => held.inputs).toHaveLength(1);
  void mesh.first.close();
  await expect.poll(async () => codeOf(await mesh.agent.list())).toBe('SKILL_UNAVAILABLE');

  held.open();
  expect((await answer).data).toBe('ok');
});
