import { setTimeout as delay } from 'node:timers/promises';
import { Bucket, keyOf } from '../../bus/bucket.js';
import type { Bus } from '../../bus/connection.js';

/** Longer than the slowest bucket takes to fill, so one that has expired was full. */
const STORE = { name: 'skillmesh_rates', ttlMs: 60 * 60 * 1000 };

const LEASES_A_SECOND = 20;
const LEASE_MS = 1000;

/** If the store takes longer, each router keeps to the rate by itself for a while. */
const STORE_PATIENCE_MS = 250;
const ALONE_MS = 2000;

/** A token bucket that holds a second's worth of calls. `at` is on the routers' wall clocks. */
interface Level {
  tokens: number;
  at: number;
}

interface Draw {
  level: Level;
  granted: number;
  /** Until asking again is worth it; 0 if all that was wanted was granted. */
  waitMs: number;
}

/** This router's part of one bucket. */
interface Lease {
  perSecond: number;
  tokens: number;
  endsAt: number;
  refusedUntil: number;
  lastKnown?: Level;
  renewing?: Promise<void>;
}

function draw(before: Level | undefined, perSecond: number): Draw {
  const [full, wanted] = [Math.max(perSecond, 1), Math.ceil(perSecond / LEASES_A_SECOND)];
  const at = Math.max(Date.now(), before?.at ?? 0);

  const there = before
    ? Math.min(before.tokens + ((at - before.at) / 1000) * perSecond, full)
    : full;
  const granted = Math.min(Math.floor(there), wanted);
  const tokens = there - granted;

  const waitMs = granted < wanted ? Math.ceil(((wanted - tokens) / perSecond) * 1000) : 0;
  return { level: { tokens, at }, granted, waitMs };
}

/** Rate limits for the whole mesh. Routers lease tokens from KV, so that few calls wait for it. */
export class Rates {
  readonly #leases = new Map<string, Lease>();
  #store: Bucket<Level> | undefined;
  #aloneUntil = 0;

  constructor(private readonly bus: Bus) {}

  async open(): Promise<Bucket<Level>> {
    this.#store ??= await Bucket.open(this.bus, STORE);
    return this.#store;
  }

  /** 0 if the call may go ahead, or else the milliseconds after which to come back. */
  async take(key: string, perSecond: number): Promise<number> {
    const known = this.#leases.get(key);
    const lease: Lease =
      known?.perSecond === perSecond ? known : { perSecond, tokens: 0, endsAt: 0, refusedUntil: 0 };
    this.#leases.set(key, lease);

    for (;;) {
      const now = performance.now();

      if (lease.tokens > 0 && now < lease.endsAt) {
        lease.tokens--;
        return 0;
      }
      if (now < lease.refusedUntil) return Math.ceil(lease.refusedUntil - now);

      lease.renewing ??= this.#renew(lease, key, perSecond).finally(
        () => (lease.renewing = undefined),
      );
      await lease.renewing;
    }
  }

  async #renew(lease: Lease, key: string, perSecond: number): Promise<void> {
    let drawn: Draw | undefined;

    if (performance.now() >= this.#aloneUntil) {
      const patience = delay(STORE_PATIENCE_MS, undefined, { ref: false });
      drawn = await Promise.race([this.#drawFromStore(key, perSecond), patience]);
      if (!drawn) this.#aloneUntil = performance.now() + ALONE_MS;
    }
    drawn ??= draw(lease.lastKnown, perSecond);

    lease.lastKnown = drawn.level;
    lease.tokens = drawn.granted;
    lease.endsAt = performance.now() + LEASE_MS;
    lease.refusedUntil = performance.now() + drawn.waitMs;
  }

  async #drawFromStore(key: string, perSecond: number): Promise<Draw | undefined> {
    let drawn: Draw | undefined;

    try {
      await (await this.open()).update(keyOf(key), (level) => {
        drawn = draw(level, perSecond);
        return drawn.granted > 0 ? drawn.level : undefined;
      });
      return drawn;
    } catch {
      this.#store = undefined;
      return undefined;
    }
  }
}
