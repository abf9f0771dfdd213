import { expect } from 'vitest';
import { codeOf, skill } from './skills.js';
import { stage } from './stage.js';
import type { Json } from './wire.js';

export const objectOf = (properties: Json) => ({ type: 'object', properties });

/** A skill with an effect, which notes each input that it runs with. */
export function recording(name: string, fields: Json = {}) {
  const inputs: Json[] = [];
  const { execute = (input: Json) => input } = fields;

  const noted = (input: Json, ctx: Json) => inputs.push(input) && execute(input, ctx);
  return { inputs, skill: skill(name, { ...fields, execute: noted }) };
}

/** A router, these skills and policies, the agent `ann` and the approver `boss`. */
export async function policyMesh(skills: Json[], policies: Json[]) {
  const mesh = await stage();
  const firstRouter = await mesh.router();
  await mesh.runner({ skills });
  const [ann, wire] = await Promise.all([mesh.client('ann'), mesh.wire()]);

  async function apply(list: Json[]): Promise<Json> {
    const applied = await wire.request('skill.admin.apply', { policies: list });
    expect(applied.error).toBeUndefined();
    return applied.data;
  }

  async function approve(approval_id: string) {
    const decided = await wire.request('skill.approval.boss', { op: 'approve', approval_id });
    expect(codeOf(decided)).toBe('ok');
  }

  const job = async (id: string): Promise<Json> => ((await ann.job('get', id)) as Json).data;

  return {
    ...mesh,
    ...{ firstRouter, ann, apply, approve, job, request: wire.request },
    applied: await apply(policies),
    call: (name: string, input: Json = {}, options: Json = {}): Promise<Json> =>
      ann.invoke(name, input, options),
    resultOf: async (id: string): Promise<Json> =>
      ((await ann.job('wait', id)) as Json).data.result,
    waitingFor: (id: string, code: string) =>
      expect.poll(async () => (await job(id)).waiting_for).toBe(code),
  };
}
