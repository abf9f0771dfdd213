import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { runCli } from '../support/cli.js';
import { startEmbeddings } from '../support/embeddings.js';
import { codeOf } from '../support/skills.js';
import { stage } from '../support/stage.js';
import type { Json } from '../support/wire.js';
import { load } from './stores/dump.js';
import { KEPT, openShop, project, setClock, WRITTEN_AT } from './stores/shop.js';

/** Time for an upgrade, in which every hold and share has lapsed and nothing else has. */
const DOWN_MS = 3 * 60_000;

const jsonLines = (text: string): Json[] =>
  text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

/** Why a version is staged is put into words for each answer, and words are no promise. */
const withoutWording = (field: string, value: Json) =>
  field === 'staged' ? value.map(({ reason, ...others }: Json) => others) : value;

describe.for(readdirSync(KEPT))('what %s stored', (release) => {
  const read = (file: string) => readFileSync(join(KEPT, release, file), 'utf8');
  const files = () => project(join(KEPT, release, 'files'));

  const lines = jsonLines(read('stores.jsonl'));
  const known = JSON.parse(read('known.json'), withoutWording);

  test('opens whole, and its work goes on', async () => {
    setClock(WRITTEN_AT + DOWN_MS);

    const [mesh, model, dir] = [await stage(), await startEmbeddings(), files()];
    const wire = await mesh.wire();
    await load(wire.nats, lines);

    await mesh.router({ embeddings: model.options, secretKey: known.secretKey });
    const client = await mesh.client('support');

    const ask = (verb: string, body: Json) => wire.request(`skill.${verb}`, body);
    const cli = (...args: string[]) => runCli(args, { cwd: dir, env: { NATS_URL: mesh.server } });
    const outcomeOf = async (...call: Parameters<typeof client.invoke>) =>
      codeOf(await client.invoke(...call));

    /** An answer may gain fields. */
    async function compare(answers: Json[]) {
      for (const { verb, body, data } of answers) {
        expect(await ask(verb, body), `${verb} ${JSON.stringify(body)}`).toMatchObject({ data });
      }
    }

    // Manifests, before any runner can announce them again.
    await compare(known.answers.filter((it: Json) => it.verb.startsWith('describe')));
    const executed = await openShop(mesh, dir);

    // Serving versions, mesh.yaml, rollouts, context, jobs and approvals.
    await compare(known.answers);

    // Limits.
    expect(await outcomeOf('broken', {})).toBe('CIRCUIT_OPEN');
    expect(await outcomeOf('scarce', {})).toBe('RATE_LIMITED');

    // Keys.
    const paid = { ...known.zones, idempotency_key: 'paid' };
    const cutOff = { idempotency_key: 'cut off' };

    expect((await client.invoke('charge', { tag: 'paid' }, paid)).data).toEqual(known.paid.data);
    expect(await outcomeOf('charge', { tag: 'other' }, paid)).toBe('IDEMPOTENCY_CONFLICT');
    expect(await outcomeOf('charge', { hold: true }, cutOff)).toBe('OUTCOME_UNKNOWN');

    // Approvals.
    expect(await outcomeOf('refund', { tag: 'approve' })).toBe('ok');
    expect(await outcomeOf('refund', { tag: 'deny' })).toBe('APPROVAL_DENIED');

    // A workflow's job goes on after its last finished step.
    const { job_id } = known.waiting;
    const { approval_id, created_at, updated_at } = (await client.job('get', job_id)).data;
    expect(Date.parse(created_at)).toBeLessThan(WRITTEN_AT + DOWN_MS);
    expect(Date.parse(updated_at)).toBeGreaterThanOrEqual(Date.parse(created_at));
    await ask('approval.kim', { op: 'approve', approval_id });

    const job = await client.job('wait', job_id, { timeout_ms: 20_000 });
    expect(job.data.result?.data).toEqual({ reserved: 'later' });
    expect(executed).toEqual(['refund approve', 'refund later']);

    // Selection: vectors, a lesson, a session's recent skills and a find that awaits its feedback.
    const find = async (query: string, options = {}) => (await client.find(query, options)).data;
    const best = async (query: string, options = {}) => (await find(query, options)).skills[0];

    await expect.poll(() => find('umbrella')).toMatchObject({ mode: 'hybrid' });
    expect((await best('umbrella')).name).toBe('forecast');
    expect(model.texts().join()).not.toContain('Tells the weather.');

    expect((await best('put one aside for me'))?.name).toBe('reserve');

    const { score } = await best('quote');
    await expect
      .poll(async () => (await best('quote', { session_id: 'buyer 0' })).score)
      .toBeGreaterThan(score);

    expect(await client.feedback(known.decision_id, { skill: 'reserve' })).toMatchObject({
      data: { learned: true },
    });

    // Events, and the files that need a mesh.
    const [tail, trace, applied, evaluated] = await Promise.all([
      cli('tail', '--no-follow'),
      cli('trace', known.paid.call_id, '--json'),
      cli('apply', known.meshFile ?? 'mesh.yaml', '--json'),
      cli('eval', 'cases.yaml', '--agent', 'support'),
    ]);
    const events = lines
      .filter((it) => it.subject?.startsWith('skill.events.'))
      .flatMap((it) => JSON.parse(it.text));

    expect(jsonLines(tail.stdout).slice(0, events.length)).toMatchObject(events);
    expect(JSON.parse(trace.stdout).trace_ids).toEqual([known.paid.trace_id]);
    expect(JSON.parse(applied.stdout)).toMatchObject({ added: [], changed: [], settings: [] });
    expect(evaluated.code, evaluated.stdout + evaluated.stderr).toBe(0);
  });

  test('in files still serves: a recording, and the keys of an auth folder', async () => {
    const cwd = files();
    const [tested, renewed] = await Promise.all([
      runCli(['test', 'fulfil', '--json'], { cwd }),
      runCli(['auth', 'init', '--auth-dir', 'auth'], { cwd }),
    ]);

    expect(tested.code, tested.stdout).toBe(0);
    expect(tested.stdout).toContain('recordings/run.json');

    expect(renewed.code, renewed.stderr).toBe(0);
    expect(readFileSync(join(cwd, 'auth/users.conf'), 'utf8')).toContain(
      read('files/auth/router.main.pub').trim(),
    );
  });
});
