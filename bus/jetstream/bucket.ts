import { DiscardPolicy, type StreamAPI } from '@nats-io/jetstream';
import { type KV, type KvEntry, Kvm } from '@nats-io/kv';
import { nanos } from '@nats-io/transport-node';
import { lt } from 'semver';
import { parseJson, toJson } from '../../util/json-text.js';
import type { Bus } from '../connection/connection.js';
import {
  type Booking,
  bytesOf,
  chargeHeader,
  type Footprint,
  footprintOf,
} from '../storage/charge.js';
import { codeOf, isFull, NoRoom, storeFull } from '../storage/refusals.js';
import { storageOf } from '../storage/storage.js';
import type { StoreName } from '../storage/table.js';
import { readPacingOf } from './read-pacing.js';
import { RecentEntries } from './recent-entries.js';
import { requestsOf, type StoreRequests } from './requests.js';
import { type Sealing, sealingOf } from './sealing.js';
import { type StreamWriter, writerOf } from './stream-writer.js';
import { jetstreamOf, managerOf, STORE_TIMEOUT_MS } from './streams.js';

export interface BucketConfig {
  /** Its row in `storage/table.ts`. */
  name: StoreName;
  /** For a bucket whose entries' lifetime is a setting. It holds for those that are there too. */
  ttlMs?: number;
  /** For a bucket whose entries are often changed soon after their last use. See `RecentEntries`. */
  remembers?: boolean;
}

export interface Stored<Value> {
  /** Undefined for a key that is deleted or was never written. */
  value: Value | undefined;
  revision: number;
  footprint?: Footprint;
}

export type Updated<Value> = Stored<Value> & { written: boolean };

/** Gives the next value, null to delete the key, or undefined to leave it. It may run again. */
export type Change<Value> = (current: Value | undefined) => Value | null | undefined;

/** Keeps count of the room that a bucket's entries take. */
export interface Accounting<Value> {
  /** Throws `NoRoom` if an entry of this size may not replace `before`. */
  book(bytes: number, before: Stored<Value>): Promise<Booking>;
  release(footprint: Footprint): void;
}

/** Another writer came first. A replicated bucket says so with the second code. */
const CONFLICTS: unknown[] = [10071, 10164];
const MOST_CONFLICTS = 100;

export const isConflict = (error: unknown) => CONFLICTS.includes(codeOf(error));

/** The header with which a write is made only if its key still has this revision. */
export const expecting = (revision: number) =>
  `Nats-Expected-Last-Subject-Sequence: ${revision}\r\n`;

/** As `keyOf` spells them, or with wildcards. */
const KEY = /^[-/=\w*]+(\.[-/=\w*]+)*$/;
const OPERATION = 'KV-Operation';
const READS_AT_ONCE = 16;

/** What makes a stream a KV bucket. A direct get may be answered by a replica that is behind. */
const AS_BUCKET = {
  max_msgs_per_subject: 1,
  discard: DiscardPolicy.New,
  allow_rollup_hdrs: true,
  allow_direct: false,
};

/** KV keys allow few characters, so all others are spelt as `=` and their code. */
export const keyOf = (...parts: string[]): string =>
  parts
    .map((part) =>
      part.replace(/[^\w-]/g, (it) => `=${it.charCodeAt(0).toString(16).padStart(4, '0')}`),
    )
    .join('.');

/** JSON values in JetStream KV, changed only by compare-and-set. */
export class Bucket<Value> {
  readonly #name: StoreName;
  readonly #requests: StoreRequests;
  readonly #writer: StreamWriter;
  readonly #sealing: Sealing;
  readonly #recent: RecentEntries<Value> | undefined;

  private constructor(
    readonly kv: KV,
    private readonly bus: Bus,
    { name, remembers }: BucketConfig,
    private readonly stream: string,
    private readonly streams: StreamAPI,
  ) {
    this.#name = name;
    this.#requests = requestsOf(bus);
    this.#writer = writerOf(bus, name);
    this.#sealing = sealingOf(bus);
    this.#recent = remembers ? new RecentEntries() : undefined;
  }

  /** Creates the bucket if it is missing. */
  static async open<Value>(bus: Bus, config: BucketConfig): Promise<Bucket<Value>> {
    const { name, ttlMs } = config;
    const storage = storageOf(bus);

    const info = await storage.open(name, { ...AS_BUCKET, max_age: ttlMs && nanos(ttlMs) });
    if (ttlMs) await storage.retain(name, info, ttlMs);

    const [streamName, client] = [info.config.name, jetstreamOf(bus, STORE_TIMEOUT_MS)];
    const kv = await new Kvm(client).open(name, { streamName, allow_direct: false });
    const { streams } = await managerOf(bus, STORE_TIMEOUT_MS);
    return new Bucket(kv, bus, config, streamName, streams);
  }

  /** For a key with wildcards, it gives the one that was written last. */
  async get(key: string): Promise<Stored<Value>> {
    const get = () => this.#requests.getMessage(this.stream, { last_by_subj: this.#subject(key) });
    const message = await readPacingOf(this.bus, this.#name).read(get);

    if (!message) {
      this.#recent?.forget(key);
      return { value: undefined, revision: 0 };
    }

    const { subject, body, headers } = message;
    const isDeleted = headers?.has(OPERATION);
    const text = isDeleted ? undefined : this.#sealing.toText(this.#name, subject, body);
    const footprint = footprintOf(subject, body, headers);

    this.#recent?.note(key, text, message.seq, footprint);
    const value = text === undefined ? undefined : parseJson<Value>(text);
    return { value, revision: message.seq, footprint };
  }

  /** Reads an entry that `kv` gave. */
  toStored({ operation, key, value, revision }: KvEntry): Stored<Value> {
    if (operation !== 'PUT') return { value: undefined, revision };

    const text = this.#sealing.toText(this.#name, `$KV.${this.#name}.${key}`, value);
    return { value: parseJson<Value>(text), revision };
  }

  /** Removes, without a trace, every key that fits. It works in a full bucket too. */
  async purge(pattern: string, accounting?: Accounting<Value>): Promise<boolean> {
    const { streams } = await managerOf(this.bus);
    const filter = this.#subject(pattern);

    // Servers before 2.10 go on counting what a filtered purge removes, until they think they are full.
    const miscounts = lt(this.bus.nats.info?.version ?? '2.10.0', '2.10.0');
    const entries = accounting || miscounts ? await this.#entries(filter) : [];

    if (miscounts) {
      for (const { subject, ...entry } of entries) await this.#remove(subject, entry, accounting);
      return true;
    }

    const { success, purged } = await streams.purge(this.stream, { filter });
    // Of two that purge at once, only the one that removed the keys gives their room back.
    if (purged > 0) for (const { footprint } of entries) accounting?.release(footprint);
    return success;
  }

  /**
   * `guess` saves the first read; a wrong one only costs a retry. It throws `NoRoom` if the bucket
   * is full, though never for a deletion.
   */
  async update(
    key: string,
    change: Change<Value>,
    guess?: Stored<Value>,
    accounting?: Accounting<Value>,
  ): Promise<Updated<Value>> {
    const isUsable = guess && (!accounting || guess.revision === 0 || guess.footprint);
    const recent = isUsable ? undefined : this.#recent?.get(key);
    let current = isUsable ? guess : (recent ?? (await this.get(key)));

    for (let conflicts = 0; ; conflicts++) {
      const value = change(current.value);

      if (value === undefined) {
        if (current !== recent) return { ...current, written: false };

        // Only a write would have shown that what was remembered is still there.
        current = await this.get(key);
        continue;
      }

      try {
        return await this.#write(key, value, current, accounting);
      } catch (error) {
        const isRefused = error instanceof NoRoom || isFull(error);
        if (!isRefused && (!isConflict(error) || conflicts >= MOST_CONFLICTS)) throw error;

        // What is really there may need no write, or a smaller one.
        const { revision } = current;
        current = await this.get(key);
        if (!isRefused || (current.revision !== revision && conflicts < MOST_CONFLICTS)) continue;

        // A full bucket refuses even the marker of a deletion.
        if (value === null) {
          const written = await this.#remove(this.#subject(key), current, accounting);
          return { ...(await this.get(key)), written };
        }
        if (error instanceof NoRoom) throw error;
        throw new NoRoom(
          storageOf(this.bus).refused({ store: this.#name, failure: storeFull(this.#name) }),
        );
      }
    }
  }

  #subject(key: string): string {
    if (!KEY.test(key)) throw new Error(`invalid key: ${key}`);
    return `$KV.${this.#name}.${key}`;
  }

  /** The revision and size of each key that fits, without its value. */
  async #entries(subjects_filter: string) {
    const { streams } = await managerOf(this.bus);
    const { state } = await streams.info(this.stream, { subjects_filter });
    const subjects = Object.keys(state.subjects ?? {});
    const entries: { subject: string; revision: number; footprint: Footprint }[] = [];

    for (let at = 0; at < subjects.length; at += READS_AT_ONCE) {
      const reading = subjects.slice(at, at + READS_AT_ONCE).map(async (last_by_subj) => {
        const it = await this.#requests.getMessage(this.stream, { last_by_subj });
        if (!it) return;

        const footprint = footprintOf(it.subject, it.body, it.headers);
        entries.push({ subject: it.subject, revision: it.seq, footprint });
      });
      await Promise.all(reading);
    }
    return entries;
  }

  async #write(
    key: string,
    value: Value | null,
    before: Stored<Value>,
    accounting: Accounting<Value> | undefined,
  ): Promise<Updated<Value>> {
    const text = value === null ? undefined : toJson(value);
    const subject = this.#subject(key);
    const body = text ? this.#sealing.toBody(this.#name, subject, text) : Buffer.alloc(0);
    const bytes = bytesOf(subject, body);
    readPacingOf(this.bus, this.#name).note(bytes);

    const booking = await accounting?.book(bytes, before);
    const headers =
      chargeHeader(booking?.charge) +
      expecting(before.revision) +
      (value === null ? `${OPERATION}: DEL\r\n` : '');

    try {
      const write = { subject: this.#requests.routeTo(subject), body, headers };
      const { seq } = await this.#writer.write(write);
      booking?.confirm();
      const footprint = { bytes, charge: booking?.charge };
      this.#recent?.note(key, text, seq, footprint);
      return { value: value ?? undefined, revision: seq, footprint, written: true };
    } catch (error) {
      booking?.cancel();
      throw error;
    }
  }

  /** Removes exactly that revision of a key, and leaves no marker. False if it was gone. */
  async #remove(
    filter: string,
    { revision, footprint }: Omit<Stored<Value>, 'value'>,
    accounting: Accounting<Value> | undefined,
  ): Promise<boolean> {
    // A bucket that was made with the `nats` CLI allows only purges.
    const isRemoved = await this.streams
      .deleteMessage(this.stream, revision, false)
      .catch(async () => {
        const { purged } = await this.streams.purge(this.stream, { filter, seq: revision + 1 });
        return purged > 0;
      });

    if (isRemoved && footprint) accounting?.release(footprint);
    return isRemoved;
  }
}
