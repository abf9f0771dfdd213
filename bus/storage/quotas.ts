// Decides whether there is room for a write, in its store and in its agent's quota.

import { millis } from '@nats-io/transport-node';
import type { Failure } from '../../contracts/answer.js';
import { bytesIn } from '../../util/bytes.js';
import { steadyNow } from '../../util/clock.js';
import type { Bus } from '../connection/connection.js';
import type { Booking, Charge, Footprint } from './charge.js';
import { NoRoom, quotaExceeded, storeFull } from './refusals.js';
import { sharedRun } from './shared-run.js';
import { type Storage, storageOf } from './storage.js';
import type { StoreName } from './table.js';
import { Usage } from './usage.js';

/**
 * How full a write may make a store, and how much of it may then be one agent's. New work stops
 * first, so that work under way can finish, and the last of the room is for small records.
 */
const LEVELS = {
  // For what is only nice to have. Nothing fails for want of this room, so operators are not told.
  spare: { ofStore: 0.5, ofQuota: 0.1, orOfStore: 0 },
  new: { ofStore: 0.8, ofQuota: 1, orOfStore: 0 },
  large: { ofStore: 0.9, ofQuota: 1.5, orOfStore: 0.5 },
  small: { ofStore: 0.97, ofQuota: 1.8, orOfStore: 0.6 },
};
export type Level = keyof typeof LEVELS;

export const FULL_AT = LEVELS.new.ofStore;
export const SMALL_BYTES = 4096;

/** With this quota, two agents that have spent theirs still leave room for the others. */
const DEFAULT_QUOTA = 1 / 3;
/** One gateway may make nearly all audited calls. Its outcomes still cannot fill the store. */
const DEFAULT_AUDIT_QUOTA = 0.4;

/** Audit records stay for a year, so operators are warned when this much of a limit is reached. */
export const WARN_AT = 0.7;

/** A router tells the others before it has given out more than this much of a quota. */
const UNREPORTED_SHARE = 0.05;
const FRESH_MS = 1000;

/** An operator may lower a store's limit at any time, so a router looks again after writing this much. */
const MOST_UNSEEN_BYTES = 1e6;

/** A quota comes back at most this share of an entry's lifetime after the entry has expired. */
const PERIODS_A_LIFETIME = 24;
/** Entries that never expire are counted this long, so that a count left wrong by a crash is not wrong forever. */
const DEFAULT_LIFETIME_MS = 7 * 24 * 60 * 60 * 1000;

/** The room in one store. */
export class Meter {
  /** What this router has written since it last saw how full the store is. */
  #unseen = 0;
  /** What it is writing now. */
  #booked = 0;

  readonly #look = sharedRun(async () => {
    const seen = this.#unseen;
    await this.storage.look(this.storage.homeOf(this.store));
    this.#unseen -= seen;
  });

  constructor(
    private readonly store: StoreName,
    private readonly storage: Storage,
    private readonly usage: Usage,
  ) {
    usage.lifetimes.set(store, () => this.lifetimeMs);
  }

  get #stream() {
    return this.storage.streams.get(this.storage.homeOf(this.store));
  }

  get #limit(): number {
    return this.storage.limitOf(this.storage.homeOf(this.store));
  }

  /** Less than the limit if the store shares its stream. */
  get #room(): number {
    return this.storage.roomOf(this.store);
  }

  get #held(): number {
    return (this.#stream?.state.bytes ?? 0) + this.#unseen + this.#booked;
  }

  get lifetimeMs(): number {
    return millis(this.#stream?.config.max_age ?? 0) || DEFAULT_LIFETIME_MS;
  }

  quotaOf(agent: string): number {
    const { storage = {}, audit = {} } = this.storage.settings ?? {};
    // A size that suits a day of keys would not last for a year of audit records.
    if (this.store === 'skillmesh_audit')
      return audit.quota ? bytesIn(audit.quota) : Math.floor(this.#room * DEFAULT_AUDIT_QUOTA);

    const { quota, quotas = {} } = storage;
    const size = Object.hasOwn(quotas, agent) ? quotas[agent] : quota;
    return size ? bytesIn(size) : Math.floor(this.#room * DEFAULT_QUOTA);
  }

  /**
   * Sets room aside for an entry that replaces `before`, or throws `NoRoom`. Without a level it
   * only keeps count.
   */
  async book(
    agent: string | undefined,
    bytes: number,
    before: Footprint | undefined,
    level: Level | undefined,
  ): Promise<Booking> {
    const growth = bytes - (before?.bytes ?? 0);
    const owed = before?.charge ? growth : bytes;
    const obstacle = (more: number, moreOwed: number) =>
      level && this.#obstacle(agent, more, moreOwed, level);

    if (level && (this.#isBehind(agent, growth) || obstacle(growth, owed))) {
      await this.#catchUp(agent, growth);
      this.#refuse(agent, level, obstacle(growth, owed));
    }

    const booking = this.#count(agent, bytes, before);
    if (!level || agent === undefined || !this.#mustReport(agent)) return booking;

    // Other routers may be giving out the same room. Each reports its part before it writes.
    await this.usage.of(agent).sync();
    const late = obstacle(0, 0);
    if (late) booking.cancel();
    this.#refuse(agent, level, late);
    return booking;
  }

  /** Why the agent could not start work that stores this much, if it could not. */
  async refusal(agent: string, bytes = SMALL_BYTES): Promise<Failure | undefined> {
    const obstacle = () => this.#obstacle(agent, bytes, bytes, 'new');
    if (this.#isBehind(agent, bytes) || obstacle()) await this.#catchUp(agent, bytes);

    const failure = obstacle();
    return failure && this.storage.refused({ store: this.store, agent, failure });
  }

  /** As far as this router has heard. */
  isNearQuota(agent: string): boolean {
    const mark = this.quotaOf(agent) * WARN_AT;
    return this.#held > mark && this.usage.of(agent).total(this.store) > mark;
  }

  /** For an entry that was removed, and that nothing replaces. */
  release({ bytes, charge }: Footprint): void {
    if (charge) this.usage.of(charge.agent).add(this.store, charge.period, -bytes);
  }

  #count(agent: string | undefined, bytes: number, before: Footprint | undefined): Booking {
    const growth = Math.max(bytes - (before?.bytes ?? 0), 0);
    const charge = agent === undefined ? undefined : this.#chargeTo(agent);

    const move = (sign: number) => {
      this.release({ charge, bytes: -sign * bytes });
      if (before) this.release({ ...before, bytes: sign * before.bytes });
    };

    move(1);
    this.#booked += growth;

    return {
      charge,
      confirm: () => {
        this.#booked -= growth;
        this.#unseen += growth;
      },
      cancel: () => {
        this.#booked -= growth;
        move(-1);
      },
    };
  }

  #chargeTo(agent: string): Charge {
    const seconds = Math.ceil(this.lifetimeMs / PERIODS_A_LIFETIME / 1000);
    return { agent, period: Math.ceil(steadyNow() / 1000 / seconds) * seconds };
  }

  #obstacle(agent: string | undefined, growth: number, owed: number, level: Level) {
    const { ofStore, ofQuota, orOfStore } = LEVELS[level];

    if (agent !== undefined) {
      const quota = this.quotaOf(agent);
      const most = Math.max(quota * ofQuota, this.#room * orOfStore);

      if (this.#mayHave(agent, most - owed) && this.usage.of(agent).total(this.store) + owed > most)
        return quotaExceeded(this.store, agent, quota);
    }
    return this.#held + growth > this.#limit * ofStore ? storeFull(this.store) : undefined;
  }

  #slack(agent: string | undefined): number {
    const quota = agent === undefined ? Infinity : this.quotaOf(agent);
    return Math.min(quota, this.#limit * DEFAULT_QUOTA) * UNREPORTED_SHARE;
  }

  /**
   * No agent has more than the store holds, apart from what other routers are writing just now. So
   * the agent's count is not needed while the store holds less, as after a purge by hand.
   */
  #mayHave(agent: string, bytes: number): boolean {
    return this.#held > bytes || this.usage.of(agent).isGrowingElsewhere(this.store);
  }

  #mayBeOver(agent: string, growth: number): boolean {
    return this.#mayHave(agent, this.quotaOf(agent) - growth);
  }

  #isBehind(agent: string | undefined, growth: number): boolean {
    if (this.#unseen + growth > Math.min(this.#slack(agent), MOST_UNSEEN_BYTES)) return true;
    if (agent === undefined || !this.#mayBeOver(agent, growth)) return false;

    return performance.now() - this.usage.of(agent).syncedAt > FRESH_MS;
  }

  #mustReport(agent: string): boolean {
    return this.usage.of(agent).unreported(this.store) > this.#slack(agent);
  }

  async #catchUp(agent: string | undefined, growth: number): Promise<void> {
    await this.#look();
    if (agent !== undefined && this.#mayBeOver(agent, growth)) await this.usage.of(agent).sync();
  }

  #refuse(agent: string | undefined, level: Level, failure: Failure | undefined): void {
    if (!failure) return;

    if (level !== 'spare') this.storage.refused({ store: this.store, agent, failure });
    throw new NoRoom(failure);
  }
}

/** The meters of all stores. One for each connection. */
class Quotas {
  readonly usage: Usage;
  readonly #auditUsage: Usage;
  readonly #meters = new Map<StoreName, Meter>();

  constructor(private readonly bus: Bus) {
    this.usage = new Usage(bus, 'skillmesh_usage');
    this.#auditUsage = new Usage(bus, 'skillmesh_audit_usage');
  }

  meter(store: StoreName): Meter {
    const usage = store === 'skillmesh_audit' ? this.#auditUsage : this.usage;
    const meter = this.#meters.get(store) ?? new Meter(store, storageOf(this.bus), usage);
    this.#meters.set(store, meter);
    return meter;
  }

  async report(): Promise<void> {
    await Promise.all([this.usage.report(), this.#auditUsage.report()]);
  }
}

const all = new WeakMap<Bus, Quotas>();

export function quotasOf(bus: Bus): Quotas {
  const quotas = all.get(bus) ?? new Quotas(bus);
  all.set(bus, quotas);
  return quotas;
}
