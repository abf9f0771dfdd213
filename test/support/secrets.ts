import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { SkillError } from 'skillmesh';
import { expect } from 'vitest';
import type { NatsOptions } from './nats.js';
import { codeOf, skill } from './skills.js';
import { storageStage } from './storage.js';
import type { Json } from './wire.js';

/** `CORE` is the same in JSON and in a URL, so a search for it finds the token in both. */
export const CORE = 'Zq81xKp0Lm';
export const TOKEN = `sk/${CORE}+"é 7`;
export const SESSION = { session_id: 'ada' };

export const newKey = () => randomBytes(32).toString('hex');

export const TAKES_TOKEN = {
  input_schema: {
    type: 'object',
    properties: { token: { type: 'string', 'x-sensitive': true } },
    additionalProperties: true,
  },
};

/** A skill that puts its token wherever it can. */
export const echoing = (name: string, fields: Json = {}) =>
  skill(name, {
    ...TAKES_TOKEN,
    bind: { token: '{{user.token}}' },
    errors: ['REFUSED'],
    dryRun: ({ token, id }: Json) => ({ summary: `Would use ${token} for ${id}` }),
    execute({ token, fail }: Json, ctx: Json) {
      ctx.notes.used = token;
      if (!fail) return { said: `used ${token}`, length: token.length };

      throw new SkillError('REFUSED', `401 for ?key=${encodeURIComponent(token)}`, {
        suggestion: `Replace ${JSON.stringify(token)}.`,
        details: { sent: [{ token }], [token]: 'revoked' },
      });
    },
    ...fields,
  });

/** A mesh whose agent `ann` has `TOKEN` and the id `c-1742` in the user zone of `SESSION`. */
export async function tokenMesh(skills: Json[], routerOptions: Json = {}, nats?: NatsOptions) {
  const mesh = await storageStage(nats);
  const firstRouter = await mesh.router(routerOptions);
  const firstRunner = await mesh.runner({ skills });
  const ann = await mesh.client('ann');

  for (const { name } of skills.map((it) => it.manifest ?? it))
    await expect.poll(async () => codeOf(await ann.describe(name))).toBe('ok');

  const set = (values: Json) => ann.context({ op: 'set', zone: 'user', ...SESSION, values });
  expect(codeOf(await set({ token: TOKEN, id: 'c-1742' }))).toBe('ok');

  return {
    ...mesh,
    ...{ skills, firstRouter, firstRunner, ann, set },
    invoke: (name: string, input: Json = {}, options: Json = {}): Promise<Json> =>
      ann.invoke(name, input, { ...SESSION, ...options }),
    decide: (op: string, approval_id?: string) =>
      mesh.ask('skill.approval.boss', { op, approval_id }),
    resultOf: async ({ data }: Json): Promise<Json> =>
      ((await ann.job('wait', data.job_id)) as Json).data.result,
  };
}

/** The streams whose files hold this text. The server must have stopped, so that all is on disk. */
export function streamsHolding(text: string, dataDir: string): string[] {
  const files = readdirSync(dataDir, { recursive: true, withFileTypes: true })
    .filter((it) => it.isFile())
    .map((it) => join(it.parentPath, it.name))
    .filter((file) => readFileSync(file).includes(text));

  return [...new Set(files.map((it) => /skillmesh_\w+/.exec(it)?.[0] ?? it))].sort();
}
