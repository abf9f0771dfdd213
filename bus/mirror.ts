import { setTimeout as delay } from 'node:timers/promises';
import { messageOf } from '../contracts/errors.js';
import { Bucket, type BucketConfig, type Change, type Stored, toStored } from './bucket.js';
import type { Bus } from './connection.js';
import type { Logger } from './logger.js';

const CHECK_EVERY_MS = 2000;
/** A watch that is behind and brings nothing for this long is taken for dead. */
const PATIENCE_MS = 1000;
const NAP_MS = 2;

export type MirrorListener<Value> = (value: Value | undefined, previous: Value | undefined) => void;

/**
 * A bucket kept in memory, so that reading costs nothing. A watch can fall silent without an
 * error, so the mirror compares itself with the server now and then, and watches anew if behind.
 */
export class Mirror<Value> {
  readonly #entries = new Map<string, Stored<Value>>();
  #bucket!: Bucket<Value>;
  #stopWatch?: () => void;
  #created?: string;
  #seen = 0;
  #broken = true;
  #closed = false;
  #timer?: NodeJS.Timeout;
  #running?: Promise<void>;
  #next?: Promise<void>;

  constructor(
    private readonly bus: Bus,
    private readonly log: Logger,
    private readonly config: BucketConfig,
    private readonly onChange: MirrorListener<Value>,
  ) {}

  async open(): Promise<void> {
    await this.#watch();
    this.#timer = setInterval(() => this.catchUp(), CHECK_EVERY_MS).unref();

    this.bus.onConnectionChange(() => {
      this.#broken = true;
      void this.catchUp();
    });
  }

  get(key: string): Value | undefined {
    return this.#entries.get(key)?.value;
  }

  /** True if this call wrote. Its own write is visible here at once. */
  async update(key: string, change: Change<Value>): Promise<boolean> {
    const guess = this.#entries.get(key) ?? { value: undefined, revision: 0 };
    const result = await this.#bucket.update(key, change, guess);

    this.#apply(key, result);
    return result.written;
  }

  /** Takes in all that was written before now, if the server can be reached. Callers share a check. */
  catchUp(): Promise<void> {
    if (!this.#running) {
      this.#running = this.#check().finally(() => (this.#running = undefined));
      return this.#running;
    }

    this.#next ??= this.#running.then(() => {
      this.#next = undefined;
      return this.catchUp();
    });
    return this.#next;
  }

  close(): void {
    this.#closed = true;
    clearInterval(this.#timer);
    this.#stopWatch?.();
  }

  async #check(): Promise<void> {
    if (this.#closed || !this.bus.connected) return;

    try {
      if (!this.#broken) {
        const { created, state } = (await this.#bucket.kv.status()).streamInfo;
        if (created === this.#created && (await this.#reach(state.last_seq))) return;
      }
      await this.#watch();
    } catch (error) {
      this.#broken = true;
      if (!this.#closed) {
        this.log.warn({ bucket: this.config.name, cause: messageOf(error) }, 'store_unreachable');
      }
    }
  }

  async #reach(revision: number): Promise<boolean> {
    // Naps are counted, not clock time, so a stall of our own is not held against the watch.
    for (let waited = 0; this.#seen < revision; ) {
      if (waited > PATIENCE_MS) return false;

      const before = this.#seen;
      await delay(NAP_MS);
      waited = this.#seen === before ? waited + NAP_MS : 0;
    }
    return true;
  }

  async #watch(): Promise<void> {
    this.#stopWatch?.();
    this.#bucket = await Bucket.open(this.bus, this.config);

    const { created, state } = (await this.#bucket.kv.status()).streamInfo;
    const gone = new Map(this.#entries);
    const watch = await this.#bucket.kv.watch();

    // Revisions start again in a bucket that was made anew.
    if (created !== this.#created) for (const entry of gone.values()) entry.revision = 0;
    this.#created = created;
    this.#seen = state.messages === 0 ? state.last_seq : 0;
    this.#stopWatch = () => watch.stop();

    const follow = async () => {
      for await (const entry of watch) {
        gone.delete(entry.key);
        this.#apply(entry.key, toStored(entry));
        this.#seen = entry.revision;
      }
    };
    follow().catch(() => (this.#broken = true));

    if (this.#closed) return watch.stop();
    if (!(await this.#reach(state.last_seq))) throw new Error('the watch brings nothing');

    for (const [key, entry] of gone) if (this.#entries.get(key) === entry) this.#remove(key);
    this.#broken = false;
  }

  #apply(key: string, next: Stored<Value>): void {
    const previous = this.#entries.get(key);
    if (previous && previous.revision >= next.revision) return;

    if (next.value === undefined) {
      this.#remove(key);
    } else {
      this.#entries.set(key, { value: next.value, revision: next.revision });
      this.onChange(next.value, previous?.value);
    }
  }

  #remove(key: string): void {
    const previous = this.get(key);
    if (this.#entries.delete(key)) this.onChange(undefined, previous);
  }
}
