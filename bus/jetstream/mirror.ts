import { setTimeout as delay } from 'node:timers/promises';
import { messageOf } from '../../contracts/errors.js';
import type { Logger } from '../../platform/logger.js';
import { toJson } from '../../util/json-text.js';
import type { Bus } from '../connection/connection.js';
import { Bucket, type BucketConfig, type Change, type Stored } from './bucket.js';

const CHECK_EVERY_MS = 2000;
/** A watch that is behind and brings nothing for this long is replaced. */
const STALLED_AFTER_MS = 1000;
const POLL_MS = 2;
const WRITES_AT_ONCE = 16;

export type MirrorListener<Value> = (value: Value | undefined, previous: Value | undefined) => void;

export interface MirrorConfig<Value> extends BucketConfig {
  /**
   * For a bucket whose entries never expire. An entry that JetStream loses then stays in memory and
   * is written back. Where the key has been written since, this gives the value that should replace
   * the one found, or undefined to accept it.
   */
  recover?(known: Value, found: Value): Value | undefined;
}

/**
 * A bucket kept in memory, so that reading costs nothing. A watch can fall silent without an
 * error, so the mirror compares itself with the server now and then, and watches anew if behind.
 */
export class Mirror<Value> {
  readonly #entries = new Map<string, Stored<Value>>();
  /** Keys whose value in memory is yet to be written back. */
  readonly #lost = new Set<string>();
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
    private readonly config: MirrorConfig<Value>,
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
    const result = await this.#bucket.update(
      key,
      (found) => change(this.#recovered(key, found) ?? found),
      guess,
    );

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
      if (this.#broken || !(await this.#isInStep())) await this.#watch();
      if (this.#lost.size > 0) await this.#writeBack();
    } catch (error) {
      this.#broken = true;
      if (!this.#closed) {
        this.log.warn({ bucket: this.config.name, cause: messageOf(error) }, 'store_unreachable');
      }
    }
  }

  async #isInStep(): Promise<boolean> {
    const known = this.#entries.size - this.#lost.size;
    const { created, state } = (await this.#bucket.kv.status()).streamInfo;

    // Watchers are not told of a purge.
    const wasPurged = this.config.recover && state.messages < known;
    return created === this.#created && !wasPurged && this.#reach(state.last_seq);
  }

  /** What this mirror remembers of a key, if that should replace what the store has. */
  #recovered(key: string, found: Value | undefined): Value | undefined {
    const known = this.get(key);
    if (known === undefined || !this.config.recover) return undefined;

    return found === undefined ? known : this.config.recover(known, found);
  }

  async #writeBack(): Promise<void> {
    const keys = [...this.#lost];
    let entries = 0;

    for (let at = 0; at < keys.length; at += WRITES_AT_ONCE) {
      const writing = keys.slice(at, at + WRITES_AT_ONCE).map(async (key) => {
        const result = await this.#bucket.update(key, (found) => this.#recovered(key, found));

        this.#lost.delete(key);
        this.#apply(key, result);
        if (result.written) entries++;
      });
      await Promise.all(writing);
    }
    if (entries === 0) return;

    const cause = 'JetStream had lost these entries. This router has written them back.';
    const remedy = "Find the cause in the server's log. Keys, approvals and jobs may be lost too.";
    this.log.error({ bucket: this.config.name, entries, cause, remedy }, 'store_restored');
  }

  async #reach(revision: number): Promise<boolean> {
    // Polls are counted in place of clock time, so that a stall of this process does not count.
    for (let waited = 0; this.#seen < revision; ) {
      if (waited > STALLED_AFTER_MS) return false;

      const before = this.#seen;
      await delay(POLL_MS);
      waited = this.#seen === before ? waited + POLL_MS : 0;
    }
    return true;
  }

  async #watch(): Promise<void> {
    this.#stopWatch?.();
    this.#bucket = await Bucket.open(this.bus, this.config);

    const { created, state } = (await this.#bucket.kv.status()).streamInfo;
    const gone = new Map(this.#entries);

    // Revisions start again in a bucket that was made anew, or that has lost its last writes.
    if (created !== this.#created || this.config.recover)
      for (const entry of gone.values()) entry.revision = 0;

    const watch = await this.#bucket.kv.watch();
    this.#created = created;
    this.#seen = state.messages === 0 ? state.last_seq : 0;
    this.#stopWatch = () => watch.stop();

    const follow = async () => {
      for await (const entry of watch) {
        gone.delete(entry.key);
        this.#apply(entry.key, this.#bucket.toStored(entry));
        this.#seen = entry.revision;
      }
    };
    follow().catch(() => (this.#broken = true));

    if (this.#closed) return watch.stop();
    if (!(await this.#reach(state.last_seq))) throw new Error('the watch brings nothing');

    for (const [key, entry] of gone) {
      if (this.#entries.get(key) !== entry) continue;

      if (this.config.recover) this.#lost.add(key);
      else this.#remove(key);
    }
    this.#broken = false;
  }

  #apply(key: string, next: Stored<Value>): void {
    const previous = this.#entries.get(key);
    if (previous && previous.revision >= next.revision) return;

    if (next.value === undefined) {
      this.#remove(key);
      return;
    }

    const recovered = this.#recovered(key, next.value);
    if (recovered !== undefined) this.#lost.add(key);

    const value = recovered ?? next.value;
    // A new watch brings every entry again, and most are as they were.
    const isRepeat = previous?.revision === 0 && toJson(previous.value) === toJson(value);

    this.#entries.set(key, { value: isRepeat ? previous.value : value, revision: next.revision });
    if (!isRepeat) this.onChange(value, previous?.value);
  }

  #remove(key: string): void {
    const previous = this.get(key);
    if (this.#entries.delete(key)) this.onChange(undefined, previous);
  }
}
