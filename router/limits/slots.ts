import { setTimeout as delay } from 'node:timers/promises';
import { keyOf, type Stored } from '../../bus/bucket.js';
import type { Bus } from '../../bus/connection.js';
import { Store } from '../../bus/store.js';
import { type Call, isCancelled, timeLeft } from '../pipeline/call.js';

const MOST_WAITING = 10_000;

/** A router that has not renewed its share for this long is taken for dead, and loses it. */
const SHARE_LASTS_MS = 5000;
const RENEW_MS = 1000;
const LOOK_AGAIN_MS = 20;

/** One router's part of a limit. Times are on its wall clock. */
interface Share {
  held: number;
  waiting: number;
  /** Since when its first call has waited. The router with the earliest is served first. */
  since: number;
  at: number;
}

type Shares = Record<string, Share>;

interface Line {
  limit: number;
  running: number;
  waiters: Set<{ since: number; call: Call; start(): void; giveUp(): void }>;
  /** Ends the pause between two looks at the store. */
  wake(): void;
}

/** The shares that are alive, with this router's set to what it runs and may start now. */
function reshared(before: Shares | undefined, router: string, { limit, running, waiters }: Line) {
  const at = Date.now();
  const [{ since } = { since: 0 }] = waiters;
  const others = Object.entries(before ?? {}).filter(
    ([id, it]) => id !== router && at - it.at < SHARE_LASTS_MS,
  );

  const isAhead = (id: string, it: Share) =>
    it.since < since || (it.since === since && id < router);
  const promised = others.reduce(
    (sum, [id, it]) => sum + it.held + (isAhead(id, it) ? it.waiting : 0),
    0,
  );
  const granted = Math.max(Math.min(waiters.size, limit - running - promised), 0);

  const own = { held: running + granted, waiting: waiters.size - granted, since, at };
  const old = before?.[router];
  const isSame =
    old &&
    old.held === own.held &&
    old.waiting === own.waiting &&
    old.since === since &&
    at - old.at < RENEW_MS;

  if (isSame) return undefined;
  return Object.fromEntries(own.held + own.waiting > 0 ? [...others, [router, own]] : others);
}

/** Limits on calls at a time, for the whole mesh. While the store is away, no further call starts. */
export class Slots {
  readonly store: Store<Shares>;
  readonly #lines = new Map<string, Line>();

  constructor(
    bus: Bus,
    private readonly routerId: string,
  ) {
    this.store = new Store(bus, { name: 'skillmesh_slots', ttlMs: 60 * 60 * 1000 });
  }

  /** Resolves to a function that frees the slot, or to undefined if none comes in time. */
  take(name: string, limit: number, call: Call): Promise<(() => void) | undefined> {
    const known = this.#lines.get(name);
    const line = known ?? { limit, running: 0, waiters: new Set(), wake() {} };
    if (line.waiters.size >= MOST_WAITING) return Promise.resolve(undefined);

    function release() {
      line.running--;
      line.wake();
    }

    return new Promise((resolve) => {
      const timer = setTimeout(() => waiter.giveUp(), Math.max(timeLeft(call), 0));

      const waiter = {
        since: Date.now(),
        call,
        giveUp() {
          clearTimeout(timer);
          line.waiters.delete(waiter);
          resolve(undefined);
        },
        start() {
          clearTimeout(timer);
          line.running++;
          resolve(release);
        },
      };

      line.limit = limit;
      line.waiters.add(waiter);
      line.wake();
      if (!known) void this.#serve(name, line);
    });
  }

  dropCancelled(): void {
    for (const { waiters } of this.#lines.values()) {
      for (const waiter of waiters) if (isCancelled(waiter.call)) waiter.giveUp();
    }
  }

  async #serve(name: string, line: Line): Promise<void> {
    this.#lines.set(name, line);

    for (
      let held = 0, last: Stored<Shares> | undefined;
      held + line.running + line.waiters.size > 0;
    ) {
      const woken = new Promise<boolean>((wake) => (line.wake = () => wake(true)));
      last = await this.store.update(
        keyOf(name),
        (before) => reshared(before, this.routerId, line),
        0,
        last,
      );
      held = last?.value?.[this.routerId]?.held ?? 0;

      for (const waiter of line.waiters) {
        if (line.running >= held) break;
        line.waiters.delete(waiter);
        waiter.start();
      }

      // What was read a while ago is no ground for deciding to write nothing.
      const pause = delay(
        line.waiters.size > 0 || held > line.running ? LOOK_AGAIN_MS : RENEW_MS,
        false,
        { ref: false },
      );
      if (held + line.waiters.size + line.running > 0 && !(await Promise.race([woken, pause])))
        last = undefined;
    }
    this.#lines.delete(name);
  }
}
