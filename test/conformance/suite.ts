import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { collectEvents, type Events } from '../support/events.js';
import { tempFolder } from '../support/folders.js';
import { startMesh, type TestMesh } from '../support/mesh.js';
import { codeOf } from '../support/skills.js';
import { type Json, openWire } from '../support/wire.js';
import type { Hosted, Kind } from './kind.js';

const CONTRACT = {
  name: 'probe',
  description: 'Does as its input says.',
  input_schema: { type: 'object', additionalProperties: true },
  output_schema: { type: 'object', properties: { value: {} } },
  errors: ['OUT_OF_STOCK'],
  breaker: false,
};

const VALUES = [
  null,
  false,
  '',
  [0, -1.5, 1e-7, 2 ** 53 - 1],
  '安娜 🎉 "quoted" \\ \n\r\t\0 \u2028 $HOME',
  { nested: [{ '': {}, ключ: [] }] },
  'é'.repeat(200_000),
];

/** What a caller may rely on, whatever hosts the skill. */
export function conformance(kind: Kind): void {
  describe(kind.name, () => {
    const dir = tempFolder();
    const farewell_file = join(dir, 'farewell');
    let mesh: TestMesh;
    let hosted: Hosted;
    let events: Events;

    const probe = (action: string, input = {}, options = {}): Promise<Json> =>
      mesh.invoke('probe', { action, ...input }, options);

    beforeAll(async () => {
      vi.stubEnv('PROBE_SECRET', 'open sesame');
      const forCode = {
        config: { secret: `\${PROBE_SECRET}`, farewell_file },
        metrics: { widgets: 'Widgets counted.' },
      };

      mesh = await startMesh();
      events = await collectEvents(mesh.server);
      hosted = await kind.host({ ...CONTRACT, ...(kind.hasCode && forCode) }, mesh);
      await vi.waitFor(async () => expect(codeOf(await probe('echo'))).toBe('ok'), 30_000);
    });

    afterAll(async () => {
      await hosted?.close();
      await events.close();
      await mesh.router.close();
      await mesh.close();
    });

    test('data comes back as it went, to the call that sent it', async () => {
      const answers = await Promise.all(VALUES.map((value) => probe('raw', { value: { value } })));

      expect(answers.map(({ data }) => data.value)).toEqual(VALUES);
    });

    test.skipIf(kind.startsLate)(
      'a request past its start_by starts only with a permit',
      async () => {
        const { runner_id, version } = await probe('echo');
        const wire = await openWire(mesh.server);
        onTestFinished(() => wire.close());

        // This stands in for a router, which still wants only one of the two.
        const reply = 'skill.result.default.stand-in.1';
        const heard = await wire.listen(reply, ({ body, reply: inbox = '' }) => {
          const permit = { ok: true, data: { start_within_ms: 20_000, timeout_ms: 20_000 } };
          const refusal = { ok: false, error: { code: 'CANCELLED', message: 'It is over.' } };
          if (body.may_start) wire.publish(inbox, body.id === 'wanted' ? permit : refusal);
        });
        const resultOf = (id: string) =>
          heard.find(({ body }) => body.id === id && 'ok' in body)?.body;

        for (const id of ['over', 'wanted']) {
          const input = { action: 'write', file: join(dir, id) };
          const about = { id, call_id: id, trace_id: id, skill: 'probe', version, attempt: 1 };
          const request = { ...about, input, timeout_ms: 20_000, start_by: 0 };

          wire.publish(`skill.run.default.${runner_id}`, request, reply);
          await expect.poll(() => resultOf(id)).toBeDefined();
        }

        expect(resultOf('over')).toMatchObject({ error: { code: 'OVERLOADED' }, started: false });
        expect(['over', 'wanted'].map((id) => existsSync(join(dir, id)))).toEqual([false, true]);
      },
    );

    test('the skill gets the trace, and an id in place of the idempotency key', async () => {
      const answer = await probe('context', {}, { trace_id: 'trace-1', idempotency_key: 'key-1' });

      expect(answer.data.value).toEqual(['trace-1', expect.stringMatching(/^[\da-f]{32}$/)]);
    });

    test('undeclared output is dropped, and output that breaks the schema is refused', async () => {
      expect((await probe('echo', { value: 1 })).data).toEqual({ value: 1 });
      expect(codeOf(await probe('raw', { value: [1] }))).toBe('OUTPUT_INVALID');
    });

    test('a declared error arrives whole', async () => {
      const error = {
        code: 'OUT_OF_STOCK',
        message: 'None is left.',
        suggestion: 'Offer another.',
        details: { left: 0 },
      };

      expect((await probe('fail', { value: error })).error).toEqual({ ...error, retryable: false });
    });

    test("the mesh's codes pass, and an undeclared one does not", async () => {
      const fail = (code: string) => probe('fail', { value: { code, message: 'No.' } });

      expect(codeOf(await fail('FORBIDDEN'))).toBe('FORBIDDEN');
      expect(codeOf(await fail('MADE_UP'))).toBe('EXECUTION_ERROR');
    });

    test('a call that may have had its effect is not retryable, whatever the skill says', async () => {
      const value = { code: 'OUT_OF_STOCK', message: 'No.', retryable: true };

      expect(await probe('fail', { value })).toMatchObject({
        attempts: 1,
        error: { code: 'OUT_OF_STOCK', retryable: false },
      });
    });

    test('a crash gives its first line and no stack, and costs that call alone', async () => {
      const answer = await probe('crash');

      expect(answer.error).toMatchObject({ code: 'EXECUTION_ERROR', retryable: false });
      expect(answer.error.message).toMatch(/: boom$/);
      expect(JSON.stringify(answer)).not.toMatch(/second line|Traceback|\.mjs|\.py/);
      expect(codeOf(await probe('echo'))).toBe('ok');
    });

    test('the deadline ends the call and its work', async () => {
      // The skill holds a connection for as long as it works.
      const witness = createServer().listen(0, '127.0.0.1');
      onTestFinished(() => void witness.close());
      await once(witness, 'listening');

      const { port } = witness.address() as AddressInfo;
      const workEnded = once(witness, 'connection').then(([it]) => once(it.resume(), 'close'));
      const action = kind.hasCode ? 'hang_upstream' : 'hang';
      const { error, call_id } = await probe(action, { port }, { timeout_ms: 1000 });

      expect(error).toMatchObject({ code: 'EXECUTION_TIMEOUT', retryable: false });
      await workEnded;
      expect(codeOf(await probe('echo'))).toBe('ok');

      // The wait that it was cut off in is on record.
      if (kind.hasCode)
        expect((await events.waitFor({ call_id }))[0].usage.upstream_ms).toBeGreaterThan(0);
    });

    test('a dry run has no effect, and a real one has it once', async () => {
      const file = join(dir, 'effect');
      const account = kind.hasCode
        ? { summary: 'Would write.' }
        : { summary: 'Would call probe with this input.', input: { action: 'write', file } };

      expect((await probe('write', { file }, { dry_run: true })).data).toEqual(account);
      expect(existsSync(file)).toBe(false);

      await probe('write', { file });
      expect(readFileSync(file, 'utf8')).toBe('done\n');
    });

    if (kind.hasCode) {
      test.each([false, true])('check stops a call (dry_run: %s)', async (dry_run) => {
        const file = join(dir, 'checked');
        const verdict = [
          { field: 'end', expected: 'a later date' },
          { field: '', expected: 'fewer fields' },
        ];

        expect((await probe('write', { file, verdict }, { dry_run })).error).toMatchObject({
          code: 'INPUT_INVALID_FORMAT',
          message: 'end: expected a later date; the input: expected fewer fields',
          details: { fields: verdict },
        });
        expect(existsSync(file)).toBe(false);
      });

      test('only an empty list passes check, and a long one is cut short', async () => {
        const check = (verdict: unknown) => probe('echo', { verdict });
        const many = new Array(500).fill({ field: 'id', expected: 'a number' });

        expect(codeOf(await check([]))).toBe('ok');
        expect((await check(many)).error.message).toMatch(/; and more$/);

        for (const verdict of [false, 'Wrong.', ['Wrong.'], [{ field: 'id' }]]) {
          expect((await check(verdict)).error.message).toContain('check must return');
        }
      });

      test('setup runs once, with the variables of its config filled in', async () => {
        expect((await probe('deps')).data.value).toEqual(['open sesame', 1]);
      });

      test('counters reach /metrics, and a bad amount is ignored', async () => {
        for (const value of ['2', 'NaN', '-1', '3']) {
          expect(codeOf(await probe('count', { value }))).toBe('ok');
        }

        const metrics = await (await fetch(new URL('/metrics', hosted.metricsUrl))).text();
        expect(metrics).toMatch(/^skill_custom_widgets_total\{skill_name="probe"\} 5(\.0)?$/m);
      });

      test.each([
        ['log', 'Stock is low.', { msg: 'Stock is low.', level: 40, count: 3 }],
        ['crash', '', { msg: 'skill_crashed', err: { stack: expect.stringContaining('boom') } }],
        [
          'crash',
          '',
          { msg: 'skill_crashed', err: { stack: expect.not.stringMatching(/_child|asyncio/) } },
        ],
        [
          'fail',
          { code: 'OUT_OF_STOCK', message: 'No.' },
          { msg: 'skill_failed', error_code: 'OUT_OF_STOCK', err: { message: 'the hidden cause' } },
        ],
      ])("%s is in the runner's log, under its call", async (action, value, line) => {
        const { call_id, trace_id } = await probe(action, { value });
        const lines = () => mesh.logged(line.msg).filter((it) => it.call_id === call_id);

        await expect.poll(lines).toMatchObject([{ ...line, trace_id, skill_name: 'probe' }]);
      });

      test('usage adds up though the call fails, and a bad report is ignored', async () => {
        const sound = [
          { input_tokens: 10, cost_usd: 0.25 },
          { input_tokens: 5, output_tokens: 1 },
        ];
        const value = [...sound, { cost_usd: -1 }, { cost_usd: '1' }, { tokens: 3 }];
        const { call_id } = await probe('spend', { value });

        expect((await events.waitFor({ call_id }))[0].usage).toEqual({
          ...{ input_tokens: 15, output_tokens: 1, cost_usd: 0.25 },
          ...{ upstream_ms: expect.any(Number), upstream_errors: 1 },
        });
        await expect
          .poll(() => mesh.logged('usage_ignored'))
          .toMatchObject(new Array(3).fill({ call_id }));
      });

      test("a profile shows the skill's own code, while calls go on", async () => {
        const wire = await openWire(mesh.server);
        onTestFinished(() => wire.close());

        async function profileUnderLoad(): Promise<Json> {
          let isTaken = false;
          async function load() {
            while (!isTaken) expect(codeOf(await probe('spin'))).toBe('ok');
          }

          const asked = wire.request('skill.admin.profile', { skill: 'probe', duration_ms: 150 });
          const [{ data }] = await Promise.all([asked.finally(() => (isTaken = true)), load()]);
          return JSON.parse(`${gunzipSync(Buffer.from(data.cpuprofile, 'base64'))}`);
        }

        // On a busy machine, so short a profile may miss every call.
        await vi.waitFor(async () => {
          const { nodes, samples } = await profileUnderLoad();
          expect(nodes.map((it) => it.id)).toEqual(expect.arrayContaining(samples));

          // V8 may count the time of `spin` for its caller, which is the file's default export.
          const sampled = nodes.filter((it) => samples.includes(it.id));
          expect(sampled.map((it) => it.callFrame)).toContainEqual(
            expect.objectContaining({
              url: expect.stringMatching(/\/(probe|execute)\.(mjs|py)$/),
              functionName: expect.stringMatching(/^spin$|default/),
            }),
          );
        }, 30_000);
      });

      test('a nested call that cannot be sent is answered, not thrown', async () => {
        expect(codeOf((await probe('nest')).data.value)).toBe('REQUEST_INVALID');
      });
    }

    test('a runner that is closed leaves the mesh, and tears down', async () => {
      await hosted.close();

      await expect.poll(async () => codeOf(await probe('echo'))).toBe('SKILL_UNAVAILABLE');
      if (kind.hasCode) expect(readFileSync(farewell_file, 'utf8')).toBe('open sesame');
    });
  });
}
