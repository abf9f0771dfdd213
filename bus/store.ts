import { setTimeout as delay } from 'node:timers/promises';
import { Bucket, type BucketConfig, type Change, type Stored, toStored } from './bucket.js';
import type { Bus } from './connection.js';

const FIRST_PAUSE_MS = 10;
const LONGEST_PAUSE_MS = 250;

/** For a key that is most likely new, which saves a read. */
export const NEW: Stored<never> = { value: undefined, revision: 0 };

/** Repeats a step, ever more slowly, until it gives a result or the deadline has passed. */
export async function until<Result>(
  deadline: number,
  step: () => Promise<Result | undefined>,
): Promise<Result | undefined> {
  for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(pause * 2, LONGEST_PAUSE_MS)) {
    const result = await step();
    if (result !== undefined || performance.now() + pause >= deadline) return result;
    await delay(pause);
  }
}

/**
 * A bucket that rides out a change of leader. It never throws: past its deadline it gives undefined.
 * A write that seemed to fail may have been made, so a change must allow for meeting its own work.
 */
export class Store<Value> {
  #bucket: Promise<Bucket<Value>> | undefined;

  constructor(
    private readonly bus: Bus,
    private config: BucketConfig,
  ) {}

  open(): Promise<Bucket<Value>> {
    this.#bucket ??= Bucket.open<Value>(this.bus, this.config).catch((error) => {
      this.#bucket = undefined;
      throw error;
    });
    return this.#bucket;
  }

  get(key: string, deadline = 0): Promise<Stored<Value> | undefined> {
    return this.#persist(deadline, (bucket) => bucket.get(key));
  }

  update(key: string, change: Change<Value>, deadline = 0, guess?: Stored<Value>) {
    return this.#persist(deadline, (bucket) => {
      const first = guess;
      guess = undefined;
      return bucket.update(key, change, first);
    });
  }

  find(pattern: string, deadline = 0): Promise<Stored<Value> | undefined> {
    return this.#persist(deadline, (bucket) => bucket.find(pattern));
  }

  purge(pattern: string, deadline = 0): Promise<boolean | undefined> {
    return this.#persist(deadline, (bucket) => bucket.purge(pattern));
  }

  /** Sets how long entries last, those that are there included. */
  keepFor(ttlMs: number): void {
    if (ttlMs === this.config.ttlMs) return;

    const wasOpen = this.#bucket !== undefined;
    this.config = { ...this.config, ttlMs, isSettable: true };
    this.#bucket = undefined;
    // If this fails, the next use opens it.
    if (wasOpen) this.open().catch(() => {});
  }

  /** Every value, the least recently written first. */
  async *values(): AsyncGenerator<Value> {
    for await (const entry of await (await this.open()).kv.history()) {
      const { value } = toStored<Value>(entry);
      if (value !== undefined) yield value;
    }
  }

  #persist<Result>(deadline: number, use: (bucket: Bucket<Value>) => Promise<Result>) {
    return until(deadline, async () => {
      if (!this.bus.connected) return undefined;

      try {
        return await use(await this.open());
      } catch {
        // The server may have come back without its data.
        this.#bucket = undefined;
        return undefined;
      }
    });
  }
}
