import { randomBytes } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { runCli, startCli } from '../support/cli.js';
import { tempFolder, writeFiles } from '../support/folders.js';
import {
  CORE,
  echoing,
  newKey,
  SESSION,
  streamsHolding,
  TOKEN,
  tokenMesh,
} from '../support/secrets.js';
import { startSecuredNats } from '../support/secured.js';
import { codeOf, skill } from '../support/skills.js';
import { stage } from '../support/stage.js';
import type { Json } from '../support/wire.js';
import { ledger, step, workflow } from '../support/workflows.js';

type Mesh = Awaited<ReturnType<typeof tokenMesh>>;

const tokenIn = async ({ ann }: Mesh) =>
  ((await ann.context({ op: 'get', zone: 'user', ...SESSION })) as Json).data?.token;

const rekey = ({ server }: Mesh, keys: string, ...flags: string[]) =>
  runCli(['rekey', '--server', server, ...flags], { env: { SKILLMESH_SECRET_KEY: keys } });

/** A stream as `nats stream backup` gets it. Its archive is compressed, but short texts stay as they are. */
async function snapshotOf({ connection, ask }: Mesh, stream: string): Promise<Buffer> {
  const deliver_subject = `snapshot.${stream}`;
  const subscription = connection.subscribe(deliver_subject);
  const chunks: Uint8Array[] = [];

  await ask(`$JS.API.STREAM.SNAPSHOT.${stream}`, { deliver_subject });
  for await (const chunk of subscription) {
    if (chunk.data.length === 0) break;
    chunks.push(chunk.data);
    chunk.respond();
  }
  return Buffer.concat(chunks);
}

/** Brings the token to every store that it can reach, and tells where it can then be read. */
async function placesOfToken(routerOptions: Json) {
  // With no field marked, nothing is masked in the outputs, and only encryption hides them.
  const plain = { input_schema: { type: 'object', properties: { token: {}, fail: {} } } };
  const given = { token: '{{user.token}}' };
  const undo = { skill: 'refund', input: { fail: true, ...given } };

  const mesh = await tokenMesh(
    [
      echoing('pay', { ...plain, capture: true }),
      echoing('refund', { ...plain, bind: undefined }),
      echoing('pay_later', { ...plain, async: true }),
      echoing('pay_approved', { ...plain, confirm: true }),
      workflow('flow', [step('pay', {}, { undo }), { fail: { code: 'REFUSED', message: 'No.' } }], {
        errors: ['REFUSED'],
      }),
    ],
    routerOptions,
  );
  const events = await mesh.events();

  const answers = [
    await mesh.invoke('pay', {}, { idempotency_key: 'a' }),
    await mesh.resultOf(await mesh.invoke('pay_later')),
    await mesh.invoke('pay_approved'),
    await mesh.invoke('flow', {}, { idempotency_key: 'b', task_id: 't' }),
  ];
  expect(answers.map(codeOf)).toEqual(['ok', 'ok', 'CONFIRMATION_REQUIRED', 'REFUSED']);
  await events.waitFor({ skill: 'flow', type: 'call.failed' });

  // This one stays in the queue.
  await mesh.firstRunner.close();
  expect(codeOf(await mesh.invoke('pay_later'))).toBe('ok');
  await mesh.firstRouter.close();

  const snapshot = await snapshotOf(mesh, 'KV_skillmesh_sessions');
  await mesh.nats.stop();

  return {
    streams: streamsHolding(CORE, mesh.nats.dataDir),
    snapshot: snapshot.includes(CORE),
    log: JSON.stringify(mesh.lines).includes(CORE),
    warned: mesh.logged('stores_not_encrypted').length,
  };
}

test('without a key a router warns, and the token is on disk; with one it is nowhere', async () => {
  const stores = 'approvals jobs keys queue runs sessions task_calls tasks'.split(' ');

  expect(await placesOfToken({})).toEqual({
    streams: stores.map((it) => `skillmesh_${it}`),
    snapshot: true,
    log: false,
    warned: 1,
  });
  expect(await placesOfToken({ secretKey: newKey() })).toEqual({
    streams: [],
    snapshot: false,
    log: false,
    warned: 0,
  });
});

test.each([
  ['correct horse battery staple', 'Secret key 1 is not 32 bytes in hex or base64'],
  [newKey().slice(2), 'The secret key is not 32 bytes'],
  ['ab'.repeat(32), 'The secret key is not random'],
  [Buffer.from(Array.from({ length: 32 }, (_, at) => at * 7)).toString('hex'), 'is not random'],
  [btoa('The quick brown fox jumps over u'), 'is not random'],
  [`${newKey()},changeme`, 'Secret key 2 is not 32 bytes'],
  [' \n', 'The secret key is empty'],
])('a weak or malformed key is refused, and not quoted (%#)', async (secretKey, message) => {
  const error: Json = await (await stage()).router({ secretKey }).catch((it) => it);

  expect(error.message).toContain(message);
  expect(error.message).not.toContain(secretKey);
});

test('a router with no key or another does not start, and a key may be given in either spelling', async () => {
  const key = randomBytes(32);
  const mesh = await tokenMesh([], { secretKey: key.toString('hex') });
  const [{ key_id }] = mesh.logged('stores_encrypted');
  await mesh.firstRouter.close();

  await expect(mesh.router()).rejects.toThrow(`key ${key_id}, and this router has no key`);
  await expect(mesh.router({ secretKey: newKey() })).rejects.toThrow('has only other keys');

  await mesh.router({ secretKey: key.toString('base64') });
  expect(await tokenIn(mesh)).toBe(TOKEN);
});

test('a router that ran before the key came overwrites nothing, repeats no effect and drops no job', async () => {
  const { entries, noting } = ledger();
  const [pay, later] = [noting('pay'), noting('later', { async: true })];
  const mesh = await tokenMesh([pay, later]);
  const secretKey = newKey();

  // The two share the requests, so each is repeated until the router with the key has had it.
  const second = await mesh.router({ secretKey });
  const isSealed = async (stream: string) => {
    const { state } = await mesh.manager.streams.info(stream);
    const last = await mesh.manager.streams.getMessage(stream, { seq: state.last_seq });
    return last?.data[0] === 1;
  };
  let key = '';
  do {
    key = newKey();
    await mesh.invoke('pay', { tag: key }, { idempotency_key: key });
  } while (!(await isSealed('KV_skillmesh_keys')));

  await mesh.firstRunner.close();
  let job: Json;
  do job = await mesh.invoke('later', { tag: newKey() });
  while (!(await isSealed('skillmesh_queue')));

  do await mesh.set({ id: 'c-2' });
  while (!(await isSealed('KV_skillmesh_sessions')));

  await second.close();
  await mesh.runner({ skills: [pay, later] });
  const repeat = () => mesh.invoke('pay', { tag: key }, { idempotency_key: key, timeout_ms: 500 });
  const refused = await Promise.all([repeat(), mesh.set({ token: 'other' })]);

  expect(refused.map(codeOf)).toEqual(['SKILL_UNAVAILABLE', 'SKILL_UNAVAILABLE']);
  await expect
    .poll(() => mesh.logged('entry_unreadable').map(({ store }) => store))
    .toEqual(expect.arrayContaining(['skillmesh_keys', 'skillmesh_sessions', 'skillmesh_queue']));

  await mesh.firstRouter.close();
  await mesh.router({ secretKey });
  expect((await repeat()).warnings).toMatchObject([{ code: 'IDEMPOTENT_REPLAY' }]);
  expect(await tokenIn(mesh)).toBe(TOKEN);
  expect(codeOf(await mesh.resultOf(job))).toBe('ok');
  expect(new Set(entries).size).toBe(entries.length);
});

test("an entry that is copied to another's place does not open there", async () => {
  const secretKey = newKey();
  const mesh = await tokenMesh([], { secretKey });
  await mesh.context('eve', 'set', 'user', 'eve', { token: 'her own' });

  const [anns, eves] = await Promise.all(
    [1, 2].map((seq) => mesh.manager.streams.getMessage('KV_skillmesh_sessions', { seq })),
  );
  await mesh.firstRouter.close();
  await mesh.connection.request(`${eves?.subject}`, anns?.data);
  await mesh.router({ secretKey });

  expect(codeOf(await mesh.context('eve', 'get', 'user', 'eve'))).toBe('SKILL_UNAVAILABLE');
  expect(mesh.logged('entry_unreadable')[0]?.cause).toContain('copied from another entry');
});

test('the largest zone that fits a message in the clear also fits when it is encrypted', async () => {
  const maxPayload = 32 * 1024;
  const mesh = await tokenMesh([], {}, { maxPayload });
  const noise = randomBytes(maxPayload).toString('base64');
  const set = (id: string, length: number) =>
    mesh.context('ann', 'set', 'user', id, { text: noise.slice(0, length) });

  await set('probe', 1000);
  const probe = await mesh.manager.streams.getMessage('KV_skillmesh_sessions', { seq: 2 });
  probe?.header.set('Nats-Expected-Last-Subject-Sequence', '0');
  const around = `${probe?.header}`.length + (probe?.data.length ?? 0) - 1000;

  const largest = maxPayload - around;
  expect(codeOf(await set('clear', largest))).toBe('ok');

  await mesh.firstRouter.close();
  await mesh.router({ secretKey: newKey() });
  expect(codeOf(await set('sealed', largest))).toBe('ok');
  expect((await mesh.context('ann', 'get', 'user', 'sealed')).data.text).toBe(
    noise.slice(0, largest),
  );
});

test('rekey encrypts what was in the clear, and retires a key once no queued job needs it', async () => {
  const { entries, noting } = ledger();
  const mesh = await tokenMesh([noting('pay'), noting('later', { async: true })]);
  const [old, fresh] = [newKey(), newKey()];
  const pay = () => mesh.invoke('pay', {}, { idempotency_key: 'k' });

  await pay();
  await mesh.firstRouter.close();
  await mesh.firstRunner.close();
  let router = await mesh.router({ secretKey: old });
  expect((await rekey(mesh, old)).stdout).toMatch(/^Entries encrypted anew with the key \w+: 2\./);

  const job = await mesh.invoke('later');
  expect((await rekey(mesh, `${fresh},${old}`)).stderr).toContain('No router has started with');

  await router.close();
  router = await mesh.router({ secretKey: `${fresh},${old}` });
  const early = await rekey(mesh, `${fresh},${old}`, '--json');
  expect([early.code, JSON.parse(early.stdout)]).toMatchObject([
    1,
    { left: [{ store: 'skillmesh_queue', entries: 1 }], retired: [] },
  ]);
  await expect(mesh.router({ secretKey: fresh })).rejects.toThrow('only other keys');

  await mesh.runner({ skills: mesh.skills });
  await mesh.resultOf(job);
  await router.close();
  expect(await rekey(mesh, `${fresh},${old}`)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('is retired'),
  });

  await mesh.router({ secretKey: fresh });
  expect(await tokenIn(mesh)).toBe(TOKEN);
  expect([codeOf(await pay()), codeOf(await mesh.resultOf(job))]).toEqual(['ok', 'ok']);
  expect(entries).toEqual(['pay', 'later']);
});

test('rekey retires no key that a running router still encrypts with', async () => {
  const [old, fresh] = [newKey(), newKey()];
  const mesh = await tokenMesh([], { secretKey: `${old},${fresh}` });
  await mesh.router({ secretKey: `${fresh},${old}` });

  expect(await rekey(mesh, `${fresh},${old}`)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('A router is running with another first key'),
  });
  await expect(mesh.router({ secretKey: fresh })).rejects.toThrow('only other keys');

  await mesh.firstRouter.close();
  expect((await rekey(mesh, `${fresh},${old}`)).stdout).toContain('is retired');
});

test('after a key is lost, rekey deletes only what it was told to give up', async () => {
  const mesh = await tokenMesh([skill('echo')]);
  await mesh.firstRouter.close();

  const router = await mesh.router({ secretKey: newKey() });
  await mesh.context('bob', 'set', 'user', 'bob', { id: 'gone' });
  await router.close();

  const [fresh, [{ key_id }]] = [newKey(), mesh.logged('stores_encrypted')];
  expect((await rekey(mesh, fresh)).code).toBe(1);
  expect((await rekey(mesh, fresh, '--lost', 'abcdef012345')).code).toBe(1);
  expect((await rekey(mesh, fresh, '--lost', `${key_id}`)).stdout).toContain('Entries deleted: 1.');

  await mesh.router({ secretKey: fresh });
  expect((await mesh.context('bob', 'get', 'user', 'bob')).data).toEqual({});
  expect(await tokenIn(mesh)).toBe(TOKEN);
  expect(codeOf(await mesh.ann.describe('echo'))).toBe('ok');
});

test('a skill that the router hosts finds the key neither in its environment nor in a child', async () => {
  const [mesh, dir, key] = [await stage(), tempFolder(), newKey()];
  writeFiles(dir, {
    'peek/skill.yaml': 'name: peek\ndescription: Shows its environment.\n',
    'peek/execute.js': `import { execSync } from 'node:child_process';
      const atLoad = { ...process.env };
      export default () => ({ atLoad, child: execSync('env').toString() });`,
    'package.json': '{"type": "module"}',
  });
  const env = { SKILLMESH_SECRET_KEY: key, OTHER: 'seen' };
  const router = startCli(['router', dir, '--server', mesh.server], { env });
  onTestFinished(async () => void (await router.stop()));

  await router.waitFor('stores_encrypted');
  await router.waitFor('router_started');
  const { data }: Json = await (await mesh.client()).invoke('peek', {});

  expect(data).toMatchObject({ atLoad: { OTHER: 'seen' }, child: expect.stringContaining('seen') });
  expect(JSON.stringify([data, router.output])).not.toContain(key);
});

test("auth init writes a key for its owner alone, and rekey needs a router's credentials", async () => {
  const nats = await startSecuredNats([]);
  onTestFinished(nats.close);
  const file = join(nats.dir, 'secret.key');
  const secretKey = readFileSync(file, 'utf8');

  expect(statSync(file).mode & 0o777).toBe(0o600);
  expect(readFileSync(join(nats.dir, '.gitignore'), 'utf8')).toContain('secret.key\n');
  await nats.auth('init');
  expect(readFileSync(file, 'utf8')).toBe(secretKey);

  const flagsOf = (identity: string) => [
    ...['--server', nats.server, '--nkey', nats.as(identity).nkey],
    ...['--secret-key-file', file],
  ];
  const router = startCli(['router', ...flagsOf('router.main')]);
  await router.waitFor('router_started');
  await router.stop();

  expect((await runCli(['rekey', ...flagsOf('router.main')])).code).toBe(0);
  expect(await runCli(['rekey', ...flagsOf('operator.admin')])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("needs a router's credentials"),
  });
});

test('dev keeps a key beside its data, which it and a router in that folder find again', async () => {
  const cwd = tempFolder();

  async function withDev(...command: string[]) {
    const dev = startCli(['dev', '--port', '0', '--console-port', '0', '--no-bundled'], { cwd });
    const [server = ''] = /nats:\/\/[\d.:]+/.exec(await dev.waitFor('nats://')) ?? [];
    const { stdout } = await runCli([...command, '--server', server]);

    const another = startCli(['router', '--server', server], { cwd });
    await another.waitFor('router_started');
    await another.stop();
    await dev.stop();
    return stdout;
  }

  await withDev('context', 'set', 'user', 'ada', JSON.stringify({ token: CORE }));
  expect(streamsHolding(CORE, join(cwd, '.skillmesh'))).toEqual([]);
  expect(await withDev('context', 'get', 'user', 'ada')).toContain(CORE);
});
