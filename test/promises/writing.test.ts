// Fills every store. With KEEP_AS=NAME it also keeps them in kept/NAME, for reading.test.ts.
import { randomBytes } from 'node:crypto';
import { cpSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { runCli } from '../support/cli.js';
import { startEmbeddings } from '../support/embeddings.js';
import { writeFiles } from '../support/folders.js';
import { inRepository } from '../support/repository.js';
import { gate } from '../support/skills.js';
import { stage } from '../support/stage.js';
import type { Json } from '../support/wire.js';
import { dump, sizesIn } from './stores/dump.js';
import { KEPT, openShop, project, setClock, WRITTEN_AT } from './stores/shop.js';

/** A file that a kept release has applied never changes, so new sections go in a new one. */
const MESH_FILE = 'mesh-with-users.yaml';

const formatOf = (dumped: string) => dumped.match(/"\$KV\.skillmesh_meta\.format".*/)?.[0];

function documentedStores(): string[] {
  const page = readFileSync(inRepository('docs/operations.md'), 'utf8');
  const firstCells = page.match(/^\| `skillmesh_[^|]*/gm) ?? [];

  return firstCells.flatMap((cell) => cell.match(/\w+/g) ?? []);
}

test('the docs list every store, and stores of this format are kept', async () => {
  setClock(WRITTEN_AT);

  const [mesh, model, dir] = [await stage(), await startEmbeddings(), project()];
  const secretKey = randomBytes(32).toString('hex');
  const router = await mesh.router({ embeddings: model.options, secretKey });
  const wire = await mesh.wire();

  const held = gate();
  await openShop(mesh, dir, (input) => (input.hold ? held.execute(input) : { receipt: 'r-1' }));
  onTestFinished(held.open);

  const ask = (verb: string, body: Json) => wire.request(`skill.${verb}`, body);
  const call = (skill: string, input: Json, more = {}) =>
    ask('invoke.support', { skill, input, ...more });

  async function must(asking: Promise<Json>): Promise<Json> {
    const answer = await asking;
    expect(answer.error).toBeUndefined();
    return answer.data;
  }

  async function cli(...args: string[]) {
    const ended = await runCli(args, { cwd: dir, env: { NATS_URL: mesh.server } });
    expect(ended.code, ended.stderr).toBe(0);
  }

  await Promise.all([cli('apply', MESH_FILE), cli('auth', 'init', '--auth-dir', 'auth')]);

  // Versions and limits.
  await must(ask('admin.rollback', { skill: 'greet' }));
  await must(ask('admin.state', { skill: 'greet', state: 'deprecated', reason: 'Just wave.' }));
  await must(ask('admin.canary', { skill: 'quote', version: '1.1.0', percent: 50 }));
  for (let n = 0; n < 8; n++) await must(call('quote', {}, { session_id: `buyer ${n}` }));
  await must(call('scarce', {}));
  await call('broken', {});

  // Context, and a key.
  const zones = { session_id: 'ada@example.com', task_id: '退货 1' };
  await must(ask('context.support', { op: 'set', zone: 'user', ...zones, values: { id: 'c-17' } }));
  await must(ask('context.support', { op: 'set', zone: 'task', ...zones, values: { cart: [1] } }));
  const paid = await call('charge', { tag: 'paid' }, { ...zones, idempotency_key: 'paid' });

  // Approvals and jobs.
  const approvals: Record<string, string> = {};
  for (const tag of ['pending', 'approve', 'deny']) {
    const { approval_id } = (await call('refund', { tag })).error.details;
    if (tag !== 'pending') await must(ask('approval.kim', { op: tag, approval_id }));
    approvals[tag] = approval_id;
  }

  // An audit record.
  const { approval_id } = (await call('refund', { tag: 'audited' })).error.details;
  await must(ask('approval.kim', { op: 'approve', approval_id }));
  await must(call('refund', { tag: 'audited' }));

  const done = await must(call('fulfil', { tag: 'now' }, zones));
  const waiting = await must(call('fulfil', { tag: 'later', refund: true }));
  const job = ({ job_id }: Json) => must(ask('job.support', { op: 'get', job_id }));

  await expect.poll(() => job(done)).toMatchObject({ state: 'done' });
  await expect.poll(() => job(waiting)).toMatchObject({ waiting_for: 'CONFIRMATION_REQUIRED' });

  const { call_id } = (await job(done)).result;
  await cli('record', 'fulfil', '--call-id', call_id, '--agent', 'support');

  // A user's key for an upstream, and a link to connect another's.
  const [support, ada] = [await mesh.client('support'), { id: 'ada', groups: ['buyers'] }];
  await must(support.onBehalfOf(ada).credentials.set('crm', 'key-of-ada'));
  await must(support.onBehalfOf({ id: 'bob' }).credentials.link('crm'));

  // Selection.
  const find = (query: string) => must(ask('find.support', { query }));
  await expect.poll(() => find('umbrella')).toMatchObject({ mode: 'hybrid' });

  const { decision_id } = await find('put one aside for me');
  await must(ask('feedback.support', { decision_id, skill: 'reserve' }));
  const unjudged = await find('hold it until tomorrow');

  // A router that stops writes out all that it has gathered.
  await mesh.router({ secretKey });
  await router.close();

  // What this release answers, every later one must answer too.
  const questions = [
    ['list.support', {}],
    ['list.intern', {}],
    ['list.support', { on_behalf_of: ada }],
    ['credential.support', { op: 'list', on_behalf_of: ada }],
    ['describe.support', { skill: 'fulfil' }],
    ['describe.support', { skill: 'greet', version: '2.0.0' }],
    ['admin.status', {}],
    ['context.support', { op: 'get', zone: 'user', session_id: zones.session_id }],
    ['context.support', { op: 'get', zone: 'task', task_id: zones.task_id }],
    ['context.support', { op: 'get', zone: 'skill', call_id: paid.call_id }],
    ...[done, waiting].map(({ job_id }) => ['job.support', { op: 'get', job_id }]),
    ...Object.values(approvals).map((approval_id) => ['approval.kim', { op: 'get', approval_id }]),
  ];
  const answers: Json[] = [];
  for (const [verb, body] of questions) {
    answers.push({ verb, body, data: await must(ask(verb, body)) });
  }

  // The stores are taken in the middle of a call, as a crash would leave them.
  const cutOff = { skill: 'charge', input: { hold: true }, idempotency_key: 'cut off' };
  wire.publish('skill.invoke.support', cutOff);
  await expect.poll(() => held.inputs).toHaveLength(1);

  const lines = await dump(wire.nats);
  const filled = [...sizesIn(lines)].map(([name, size]) => (size > 0 ? name : `${name}, empty`));
  expect(filled.sort()).toEqual(documentedStores().sort());

  const dumped = lines.map((line) => `${JSON.stringify(line)}\n`).join('');
  const known = {
    meshFile: MESH_FILE,
    secretKey,
    answers,
    zones,
    paid,
    waiting,
    decision_id: unjudged.decision_id,
  };
  if (process.env.KEEP_AS) keep(join(KEPT, process.env.KEEP_AS), dir, dumped, known);

  const kept = readdirSync(KEPT).map((it) => readFileSync(join(KEPT, it, 'stores.jsonl'), 'utf8'));
  expect(kept.map(formatOf)).toContain(formatOf(dumped) ?? 'a format');
});

function keep(folder: string, dir: string, dumped: string, known: Json): void {
  // This throws if the folder is there: what is kept is never written again.
  mkdirSync(folder);
  writeFiles(folder, { 'stores.jsonl': dumped, 'known.json': `${JSON.stringify(known)}\n` });

  // Public keys are all the state of an auth folder, so no seed is kept.
  const keys = readdirSync(join(dir, 'auth')).filter((it) => it.endsWith('.pub'));
  for (const file of ['fulfil/recordings', ...keys.map((it) => `auth/${it}`)]) {
    cpSync(join(dir, file), join(folder, 'files', file), { recursive: true });
  }
}
