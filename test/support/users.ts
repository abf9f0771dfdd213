import { expect } from 'vitest';
import { codeOf } from './skills.js';
import { stage } from './stage.js';
import type { Json } from './wire.js';

export const ALICE = { id: 'alice@example.com', groups: ['support'] };
export const BOB = { id: 'bob', groups: ['finance'] };

/** A mesh with these skills, and the agent `web` as itself and for two users. */
export async function usersMesh(...skills: Json[]) {
  const mesh = await stage();
  await mesh.router();
  await mesh.runner({ skills });
  const [web, wire] = await Promise.all([mesh.client('web'), mesh.wire()]);

  return {
    ...mesh,
    web,
    request: wire.request,
    alice: web.onBehalfOf(ALICE),
    bob: web.onBehalfOf(BOB),
    apply: async (config: Json) =>
      expect(codeOf(await wire.request('skill.admin.apply', config))).toBe('ok'),
    as: (approver: string, op: string, approval_id?: string) =>
      wire.request(`skill.approval.${approver}`, { op, approval_id }),
  };
}
