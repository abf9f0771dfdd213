import { setTimeout as delay } from 'node:timers/promises';
import type { Failure, Outcome } from '../../contracts/answer.js';
import type { Bus } from '../connection/connection.js';
import { type Meter, quotasOf, SMALL_BYTES } from '../storage/quotas.js';
import { NoRoom } from '../storage/refusals.js';
import { specOf } from '../storage/table.js';
import {
  type Accounting,
  Bucket,
  type BucketConfig,
  type Change,
  type Stored,
  type Updated,
} from './bucket.js';
import { Watches } from './watch.js';

const FIRST_PAUSE_MS = 10;
const LONGEST_PAUSE_MS = 250;

/** For a key that is most likely new, which saves a read. */
export const NEW: Stored<never> = { value: undefined, revision: 0 };

export interface WriteOptions<Value> {
  /** Whose quota a new entry counts against. An entry stays with the agent that it was made for. */
  agent?: string;
  /**
   * The write lets work finish that has begun, so it may use the headroom beyond the agent's quota.
   * That is so for every write that names no agent.
   */
  isUnderWay?: boolean | ((current: Value | undefined) => boolean);
  deadline?: number;
  guess?: Stored<Value>;
}

function accountingOf<Value>(meter: Meter, options: WriteOptions<Value> = {}): Accounting<Value> {
  const { agent, isUnderWay = agent === undefined } = options;

  function levelOf(bytes: number, { value, footprint }: Stored<Value>) {
    const growth = bytes - (footprint?.bytes ?? 0);
    if (growth <= 0) return undefined;
    if (!(typeof isUnderWay === 'function' ? isUnderWay(value) : isUnderWay)) return 'new';
    if (growth > SMALL_BYTES) return 'large';

    // A small change to an entry records how work ended, so only the server's own limit refuses it.
    return value === undefined ? 'small' : undefined;
  }

  return {
    book: (bytes, before) =>
      meter.book(
        before.footprint?.charge?.agent ?? agent,
        bytes,
        before.footprint,
        levelOf(bytes, before),
      ),
    release: (footprint) => meter.release(footprint),
  };
}

const asSuccess = <Data>(data: Data): Outcome<Data> => ({ ok: true, data });

function asRefusal(error: unknown): Failure {
  if (error instanceof NoRoom) return error.failure;
  throw error;
}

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
 * A bucket that retries while JetStream is away. It never throws: past its deadline it gives undefined.
 * A write that seemed to fail may have been made, so a change may be given its own result.
 */
export class Store<Value> {
  #bucket: Promise<Bucket<Value>> | undefined;
  readonly #meter: Meter | undefined;
  readonly #watches: Watches<Value> | undefined;

  constructor(
    private readonly bus: Bus,
    private config: BucketConfig,
  ) {
    const { freedBy, isWatched } = specOf(config.name);
    this.#meter = freedBy ? quotasOf(bus).meter(config.name) : undefined;
    this.#watches = isWatched ? new Watches(bus, config.name) : undefined;
  }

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

  /**
   * Gives the entry as it is now, again whenever any router writes it, and at least once a second
   * until the deadline. It gives undefined while the store is away. Quick changes may come as one.
   */
  watch(key: string, deadline: number): AsyncGenerator<Stored<Value> | undefined> {
    if (!this.#watches) throw new Error(`${this.config.name} is not marked isWatched`);
    return this.#watches.follow(key, deadline, () => this.get(key));
  }

  /** For work that is under way. It gives undefined too, and at once, if there is no room. */
  async update(key: string, change: Change<Value>, deadline = 0, guess?: Stored<Value>) {
    const outcome = await this.write(key, change, { deadline, guess });
    return outcome?.ok ? outcome.data : undefined;
  }

  /** Like `update`, but it can charge an agent, and fails with `QUOTA_EXCEEDED` or `STORE_FULL`. */
  write(
    key: string,
    change: Change<Value>,
    options: WriteOptions<Value> = {},
  ): Promise<Outcome<Updated<Value>> | undefined> {
    const accounting = this.#meter && accountingOf(this.#meter, options);
    let { guess } = options;

    return this.#persist<Outcome<Updated<Value>>>(options.deadline ?? 0, (bucket) => {
      const writing = bucket.update(key, change, guess, accounting);
      guess = undefined;

      this.#watches?.track(key, writing);
      return writing.then(asSuccess, asRefusal);
    });
  }

  /** Why the agent may not begin work that will write here later, if it may not. */
  async refusal(agent: string, bytes?: number): Promise<Failure | undefined> {
    return this.#meter?.refusal(agent, bytes);
  }

  purge(pattern: string, deadline = 0): Promise<boolean | undefined> {
    const accounting = this.#meter && accountingOf<Value>(this.#meter);
    return this.#persist(deadline, (bucket) => bucket.purge(pattern, accounting));
  }

  /** Sets how long entries last, those that are there included. */
  keepFor(ttlMs: number): void {
    if (ttlMs === this.config.ttlMs) return;

    const wasOpen = this.#bucket !== undefined;
    this.config = { ...this.config, ttlMs };
    this.#bucket = undefined;
    // If this fails, the next use opens it.
    if (wasOpen) this.open().catch(() => {});
  }

  /** Every value, the least recently written first. */
  async *values(): AsyncGenerator<Value> {
    const bucket = await this.open();

    for await (const entry of await bucket.kv.history()) {
      const { value } = bucket.toStored(entry);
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
