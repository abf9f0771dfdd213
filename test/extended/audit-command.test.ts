import { spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startRouter } from 'skillmesh';
import { expect, onTestFinished, test } from 'vitest';
import { startConsoleCli } from '../console/support.js';
import { auditStage, operation } from '../support/audit.js';
import { runCli } from '../support/cli.js';
import { captureLog } from '../support/mesh.js';
import { startSecuredNats } from '../support/secured.js';
import { codeOf, gate } from '../support/skills.js';
import { text } from '../support/storage.js';
import type { Json } from '../support/wire.js';

const linesOf = (stdout: string): Json[] =>
  stdout
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));

/** Python's reader stands for a program that others wrote. */
function parseCsv(csv: string): Json[] {
  const program =
    'import csv,io,json,sys; json.dump(list(csv.DictReader(io.TextIOWrapper(sys.stdin.buffer, "utf-8-sig", newline=""))), sys.stdout)';
  return JSON.parse(spawnSync('python3', ['-c', program], { input: csv }).stdout.toString());
}

const envOf = (nats: Awaited<ReturnType<typeof startSecuredNats>>, operator: string) => ({
  NATS_URL: nats.server,
  NATS_NKEY: nats.as(`operator.${operator}`).nkey,
});

async function shop(...skills: Json[]) {
  const mesh = await auditStage();
  await mesh.router();
  await mesh.runner({ skills });

  const env = { NATS_URL: mesh.server, TZ: 'Asia/Tokyo', SKILLMESH_OPERATOR: 'not_a_filter' };
  return {
    ...mesh,
    cli: (...args: string[]) => runCli(['audit', ...args], { env }),
    callAs: (id: string, name: string, input: Json) =>
      mesh.call('web', name, input, { on_behalf_of: { id } }),
  };
}

test('it tells who refunded what in a period, with outcomes that came after its end', async () => {
  const held = gate();
  const mesh = await shop(
    ...['refund', 'ship'].map((name) => operation(name)),
    operation('refund_slowly', { execute: held.execute }),
  );

  /** Records have times in milliseconds, so the next one is made in a later one. */
  async function afterTheLast(): Promise<string> {
    const next = Date.parse((await mesh.auditState()).last_ts) + 2;
    await expect.poll(() => Date.now()).toBeGreaterThan(next);
    return new Date(next).toISOString();
  }

  await mesh.callAs('early', 'refund', {});
  const since = await afterTheLast();
  await mesh.callAs('ada', 'refund', { order: 1 });
  await mesh.callAs('ada', 'ship', {});
  const slow = mesh.callAs('bo\u001b[2J\nb', 'refund_slowly', { order: 2 });
  await expect.poll(() => held.inputs).toHaveLength(1);

  const until = await afterTheLast();
  await mesh.callAs('late', 'refund', {});
  held.open();
  await slow;
  await mesh.expectRecords({ outcome: 'unknown' }, []);

  const period = ['--since', since, '--until', until];
  const [table, ofAda, unknown, wrong] = await Promise.all([
    mesh.cli(...period, '--skill', 'refund*'),
    mesh.cli(...period, '--user', 'ada', '--skill', 'ship', '--json'),
    mesh.cli('--outcome', 'unknown', '--json'),
    mesh.cli('--skill', '*fund'),
  ]);

  expect(table.stdout.replace(/^\S+ \S+ +/gm, '').split(/ {2,}|\n/)).toEqual([
    ...['TIME', 'WHO', 'WHAT', 'APPROVER', 'OUTCOME', 'INPUT'],
    ...['web for ada', 'refund@0.1.0', '-', 'ok', '{"order":1}'],
    ...['web for bo\\u001b[2J b', 'refund_slowly@0.1.0', '-', 'ok', '{"order":2}', ''],
  ]);
  expect(table.stderr).toMatch(/^2 records from .* \(Asia\/Tokyo\)\.\n$/);
  expect(linesOf(ofAda.stdout)).toMatchObject([{ user: 'ada', skill: 'ship' }]);
  expect([unknown.stdout, unknown.code, wrong.code]).toEqual(['', 0, 2]);
});

test('its CSV gives a spreadsheet no formula and no number to round, and its JSON is exact', async () => {
  const mesh = await shop(operation('refund'));
  const cells = {
    '=1+1': "'=1+1",
    '  +1': "'  +1",
    '\t@SUM(A1)': "\t'@SUM(A1)",
    '＝1': "'＝1",
    'a;-2+3': "a;'-2+3",
    '12345678901234567890': "'12345678901234567890",
    '007': "'007",
    '12e34': "'12e34",
    '1.2.3': "'1.2.3",
    '1,000': "'1,000",
    jan12: "'jan12",
    '3-March': "'3-March",
    janet12: 'janet12',
    '0.1.0': '0.1.0',
    'Zoë, "東京"\nb': 'Zoë, "東京"\nb',
    'a\rb': 'a\\u000db',
  };
  const users = Object.keys(cells);
  const id = '{"id":12345678901234567890123}';

  for (const user of users) await mesh.callAs(user, 'refund', {});
  await mesh.callAs('long', 'refund', { memo: text(50_000) });
  await (await mesh.wire()).request('skill.invoke.web', `{"skill":"refund","input":${id}}`);
  await mesh.expectRecords({ outcome: 'unknown' }, []);

  const [csv, json] = await Promise.all([mesh.cli('--csv'), mesh.cli('--json')]);
  const rows = parseCsv(csv.stdout);

  expect(csv.stdout.startsWith('\ufefftime,')).toBe(true);
  expect(rows.map((it) => it.user)).toEqual([...Object.values(cells), 'long', '']);
  expect(rows.at(-2).input).toMatch(/^\{"memo":"x{31991}… \(cut here/);
  expect(rows.at(-1)).toMatchObject({ input: id, output: id, outcome: 'ok' });

  expect(linesOf(json.stdout).map((it) => it.user)).toEqual([...users, 'long', undefined]);
  expect(json.stdout).toContain(`"input":${id}`);
});

test('pages give each record once, in order and with its outcome', async () => {
  const held = gate();
  const mesh = await shop(operation('refund', { execute: held.execute, timeout_ms: 100_000 }));
  const numbers = Array.from({ length: 600 }, (_, n) => n);

  // All starts come before any end, so most ends lie beyond the page of their start.
  const wire = await mesh.wire();
  for (const n of numbers) {
    const input = { n, memo: text(3000) };
    wire.publish('skill.invoke.web', { skill: 'refund', input }, '_INBOX.nobody');
    if (n % 50 === 49) await expect.poll(() => held.inputs).toHaveLength(n + 1);
  }
  held.open();
  await expect.poll(async () => (await mesh.auditState()).messages).toBe(1200);

  expect((await mesh.ask('skill.admin.audit', {})).data.records.length).toBeLessThan(300);
  const records = linesOf((await mesh.cli('--json')).stdout);

  expect(records.map((it) => it.input.n).sort((a, b) => a - b)).toEqual(numbers);
  expect(records.filter((it) => it.output?.n !== it.input.n)).toEqual([]);
  expect(records.map((it) => it.time)).toEqual(records.map((it) => it.time).sort());
});

test("NATS vouches for an operator's name, and only admin can leave it out", async () => {
  const nats = await startSecuredNats(['operator.ada']);
  onTestFinished(nats.close);
  const router = await startRouter({ ...nats.as('router.main'), log: captureLog().log });
  onTestFinished(router.close);

  const [file, renamed] = [join(nats.dir, 'mesh.yaml'), join(nats.dir, 'key')];
  const [ada, admin] = ['ada', 'admin'].map((it) => nats.as(`operator.${it}`).nkey);
  writeFileSync(file, 'agents: {}');
  copyFileSync(ada, renamed);

  const run = (key: string, ...args: string[]) =>
    runCli([...args, '--json'], { env: { NATS_URL: nats.server, NATS_NKEY: key } });
  const apply = async (key: string, ...args: string[]) =>
    JSON.parse((await run(key, 'apply', file, ...args)).stdout).error?.code ?? 'ok';

  expect(await apply(ada)).toBe('ok');
  expect(
    await Promise.all([
      apply(renamed),
      apply(renamed, '--operator', 'admin'),
      apply(admin, '--operator', 'ada'),
    ]),
  ).toEqual(['FORBIDDEN', 'FORBIDDEN', 'FORBIDDEN']);
  expect(await apply(renamed, '--operator', 'ada')).toBe('ok');

  const wire = await nats.wireAs('operator.admin');
  expect(codeOf(await wire.request('skill.admin.apply', { agents: {} }))).toBe('ok');
  await wire.close();

  const records = linesOf((await run(renamed, 'audit')).stdout);
  expect(records.map((it) => it.operator)).toEqual(['ada', 'ada', 'anonymous']);
});

test('a router with the rights of an earlier release says how to renew them', async () => {
  const nats = await startSecuredNats([]);
  onTestFinished(nats.close);
  const start = () => startRouter({ ...nats.as('router.main'), log: captureLog().log });

  const users = join(nats.dir, 'users.conf');
  writeFileSync(users, readFileSync(users, 'utf8').replace('"skill.audit.>",', ''));
  await nats.reload();
  await expect(start()).rejects.toThrow(/skill\.audit\.>.*"skillmesh auth init"/);

  await nats.auth('init');
  await nats.reload();
  onTestFinished((await start()).close);
  const { stderr } = await runCli(['audit'], { env: envOf(nats, 'admin') });
  expect(stderr).toMatch(/^0 records/);
});

test("the console's changes are on record under the name of its key", async () => {
  const nats = await startSecuredNats(['operator.ada']);
  onTestFinished(nats.close);
  const router = await startRouter({ ...nats.as('router.main'), log: captureLog().log });
  onTestFinished(router.close);

  const env = envOf(nats, 'ada');
  const token = randomUUID();
  const web = await startConsoleCli([], { env: { ...env, SKILLMESH_CONSOLE_TOKEN: token } });
  onTestFinished(async () => void (await web.stop()));
  await web.post('rollback', {
    headers: { authorization: `Bearer ${token}` },
    body: JSON.stringify({ skill: 'quote', version: '1.0.0' }),
  });

  const { stdout } = await runCli(['audit', '--operator', 'ada', '--json'], { env });
  expect(linesOf(stdout)).toMatchObject([{ operator: 'ada', action: 'rollback', skill: 'quote' }]);
});
