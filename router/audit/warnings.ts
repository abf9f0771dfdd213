import { AUDIT } from '../../bus/audit/stream.js';
import type { Bus } from '../../bus/connection/connection.js';
import { FULL_AT, quotasOf, WARN_AT } from '../../bus/storage/quotas.js';
import { storageOf } from '../../bus/storage/storage.js';
import type { Emit } from '../../contracts/messages/events.js';
import type { Logger } from '../../platform/logger.js';

const REPEAT_MS = 60 * 60 * 1000;
const MOST_AGENTS = 1000;

/** Audit records do not expire for a year, so operators must hear long before calls are refused. */
export function roomWarnings(bus: Bus, log: Logger, emit: Emit) {
  const storage = storageOf(bus);
  /** The agents that were last seen near their quotas, and `undefined` for the store as a whole. */
  const toldAt = new Map<string | undefined, number>();

  const isShort = (agent: string | undefined) =>
    agent === undefined
      ? (storage.streams.get(AUDIT)?.state.bytes ?? 0) > storage.limitOf(AUDIT) * FULL_AT * WARN_AT
      : quotasOf(bus).meter(AUDIT).isNearQuota(agent);

  function check(agent?: string): void {
    if (!isShort(agent)) return void toldAt.delete(agent);

    const last = toldAt.get(agent);
    if (last === undefined ? toldAt.size >= MOST_AGENTS : performance.now() - last < REPEAT_MS)
      return;

    toldAt.set(agent, performance.now());

    if (agent) {
      log.warn({ store: AUDIT, agent, remedy: 'Raise audit.quota in mesh.yaml.' }, 'quota_filling');
      emit({ type: 'quota.filling', store: AUDIT, agent });
    } else {
      log.warn({ store: AUDIT, remedy: 'Raise audit.max_size in mesh.yaml.' }, 'store_filling');
      emit({ type: 'store.filling', store: AUDIT });
    }
  }

  return {
    /** For each audited call. */
    check(agent: string): void {
      check();
      check(agent);
    },

    troubles: (): string[] =>
      [undefined, ...[...toldAt.keys()].filter(Boolean)]
        .filter(isShort)
        .map((agent) =>
          agent ? `${agent} nears its quota of ${AUDIT}` : `${AUDIT} is filling up`,
        ),
  };
}

export type RoomWarnings = ReturnType<typeof roomWarnings>;
