import { expect } from 'vitest';
import type { NatsOptions } from './nats.js';
import { skill } from './skills.js';
import { storageStage } from './storage.js';
import type { Json } from './wire.js';

/** An operation that asks nobody. */
export const operation = (name: string, fields: Json = {}) =>
  skill(name, { category: 'operation', confirm: false, ...fields });

/** A stage whose audit record a test can read. */
export async function auditStage(options?: NatsOptions) {
  const mesh = await storageStage(options);

  async function records(query: Json = {}): Promise<Json[]> {
    const all: Json[] = [];

    for (let cursor: string | undefined; ; ) {
      const page = await mesh.ask('skill.admin.audit', { ...query, cursor });
      expect(page.error).toBeUndefined();

      all.push(...page.data.records);
      cursor = page.data.cursor;
      if (!cursor) return all;
    }
  }

  return {
    ...mesh,
    records,
    /** Outcomes are stored a moment after the answer. */
    expectRecords: (query: Json, wanted: Json[]) =>
      expect.poll(() => records(query), { timeout: 30_000 }).toMatchObject(wanted),
    auditState: async () => (await mesh.manager.streams.info('skillmesh_audit')).state,
  };
}
