import { jetstreamManager } from '@nats-io/jetstream';
import { Ajv } from 'ajv';
import { SkillError } from 'skillmesh';
import { describe, expect, it } from 'vitest';
import { objectOf, policyMesh } from '../../support/policies.js';
import { codeOf, gate, skill } from '../../support/skills.js';
import type { Json } from '../../support/wire.js';

const MAIL = 'ada@example.com';
const HIDE = { name: 'hide', mask: ['email', 'card'] };

/** The streams that hold the text in the clear. What an encrypted store holds is read back through the mesh. */
async function streamsWith(text: string, mesh: Json): Promise<string[]> {
  const { streams } = await jetstreamManager((await mesh.wire()).nats);
  const found = new Set<string>();

  for await (const { config, state } of streams.list()) {
    for (let seq = state.first_seq; seq <= state.last_seq && state.messages > 0; seq++) {
      const message = await streams.getMessage(config.name, { seq }).catch(() => undefined);
      if (message?.string().includes(text)) found.add(config.name);
    }
  }
  return [...found];
}

describe('a mask', () => {
  it('holds for results that were cached or stored before it was applied', async () => {
    const read = skill('read', { read_only: true, cache_ttl_ms: 60_000 });
    const { call, apply } = await policyMesh([read, skill('write')], []);
    const both = () =>
      Promise.all([call('read', { MAIL }), call('write', { MAIL }, { idempotency_key: 'k' })]);

    expect(await both()).toMatchObject([{ data: { MAIL } }, { data: { MAIL } }]);
    await apply([{ ...HIDE, when: "input.MAIL != ''" }]);

    const masked = { data: { MAIL: '***' }, attempts: 0 };
    expect(await both()).toMatchObject([masked, masked]);
  });

  it('holds for errors, dry runs, approvals and fallbacks, and leaves the id of an approval', async () => {
    const skills = [
      skill('fail', {
        errors: ['NO'],
        execute: () => Promise.reject(new SkillError('NO', `No ${MAIL}`, { details: { MAIL } })),
      }),
      skill('ask', { confirm: true, dryRun: () => ({ summary: `Mail ${MAIL}` }) }),
      skill('down', {
        read_only: true,
        fallback: 'spare',
        execute: () => Promise.reject(new Error('down')),
      }),
      skill('spare', { execute: () => MAIL }),
    ];
    const policy = {
      name: 'hide',
      except: ['spare'],
      mask: ['email', { pattern: '[0-9a-f]{20}' }],
    };
    const { call, approve } = await policyMesh(skills, [policy]);

    expect((await call('fail')).error).toMatchObject({
      message: 'No ***',
      details: { MAIL: '***' },
    });
    expect((await call('ask', {}, { dry_run: true })).data).toEqual({ summary: 'Mail ***' });
    expect((await call('down')).data).toBe('***');

    const { details } = (await call('ask')).error;
    expect(details.summary).toBe('Mail ***');
    await approve(details.approval_id);
    expect(codeOf(await call('ask'))).toBe('ok');
  });

  it("keeps what it hides out of every store, and out of a job's progress", async () => {
    const held = gate();
    const lookUp = skill('look_up', {
      capture: true,
      async execute(input: Json, ctx: Json) {
        ctx.progress({ message: `Found ${MAIL}` });
        await held.execute(input);
        return { mail: MAIL, note: 'visible-note' };
      },
    });
    const mesh = await policyMesh([lookUp], [{ ...HIDE, audit: 'full' }]);
    const options = { async: true, task_id: 't', idempotency_key: 'k' };
    const { job_id } = (await mesh.call('look_up', {}, options)).data;

    await expect
      .poll(async () => (await mesh.job(job_id)).progress)
      .toEqual({ message: 'Found ***' });
    held.open();
    const { data, call_id } = await mesh.resultOf(job_id);
    expect(data.mail).toBe('***');

    const zone = await mesh.ann.context({ op: 'get', zone: 'skill', task_id: 't', call_id });
    expect(JSON.stringify(zone)).toContain('"mail":"***"');
    const events = await mesh.events();
    expect(await events.waitFor({ call_id, type: 'call.completed' })).toMatchObject([
      { policies: ['hide'], output: data },
    ]);

    expect(await streamsWith('visible-note', mesh)).toContain('skillmesh_events');
    expect(await streamsWith(MAIL, mesh)).toEqual([]);

    // The key gives what it has stored, now that no mask is in the way.
    const keyed = () => mesh.call('look_up', {}, { idempotency_key: 'plain' });
    await keyed();
    await mesh.apply([]);
    expect((await keyed()).data.mail).toBe('***');
  });

  it('gives agents an output schema that its answers fit', async () => {
    const output_schema = objectOf({
      mail: { type: 'string', minLength: 6 },
      card: { type: 'integer' },
      all: { type: 'array', uniqueItems: true, items: { enum: [MAIL, 'bob@example.com'] } },
    });
    const output = { mail: MAIL, card: 4111111111111111, all: [MAIL, 'bob@example.com'] };
    const { call, ann } = await policyMesh(
      [skill('read', { output_schema, execute: () => output })],
      [HIDE],
    );

    const { data } = await call('read');
    const described: Json = await ann.describe('read');
    const ajv = new Ajv({ strict: false });

    expect(ajv.validate(output_schema, data)).toBe(false);
    expect(ajv.validate(described.data.output_schema, data)).toBe(true);
    expect(ajv.validate(described.data.output_schema, { mail: 1 })).toBe(false);
  });

  it('refuses a result that takes too long to mask', async () => {
    const write = skill('write', { execute: () => 'a'.repeat(200_000) });
    const { call } = await policyMesh([write], [{ name: 'slow', mask: [{ pattern: 'a*b|a' }] }]);

    expect((await call('write', {}, { timeout_ms: 30_000 })).error).toMatchObject({
      code: 'POLICY_DENIED',
      message: expect.stringMatching(/its effect happened.*takes too long/),
    });
  });
});
