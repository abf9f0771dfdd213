import { setTimeout as delay } from 'node:timers/promises';
import type { StreamInfo } from '@nats-io/jetstream';
import { nanos } from '@nats-io/transport-node';
import type { Failure } from '../../contracts/answer.js';
import { SetupError } from '../../contracts/errors.js';
import type { MeshConfig } from '../../contracts/mesh-config.js';
import { bytesIn, sizeText } from '../../util/bytes.js';
import { millisecondsIn } from '../../util/duration.js';
import type { Bus } from '../connection/connection.js';
import { managerOf, streamInfo } from '../jetstream/streams.js';
import { subjects } from '../subjects.js';
import { retentionFault } from './audit-retention.js';
import { ageChange, type Changes, limitChanges } from './limit-changes.js';
import { type Account, accountOf, measureRoom } from './measure.js';
import { cannotReserve, isOutOfStreams, MORE_ROOM } from './refusals.js';
import { mayBeLazy, maySkipStreams, syncsBatchesWhole } from './server-traits.js';
import {
  describe,
  EVENT_BYTES,
  LEAST_STREAM_BYTES,
  LEAST_TOTAL,
  noteOn,
  shareOf,
  totalFor,
} from './sizes.js';
import { guestsOf, hostOf, STORES, type StoreName, specOf, streamOf } from './table.js';

const EVENTS = 'skillmesh_events';
const AUDIT = 'skillmesh_audit';
/** Its stream's description holds the total size that all routers use. */
const FIRST = 'skillmesh_meta';

/** Another router that is measuring the free room reserves all of it for a moment. */
const TRIES_AT_FULL_SIZE = 4;
const PROBE_MS = 200;

export type StorageSettings = Pick<MeshConfig, 'storage' | 'events' | 'audit'>;

export interface Refusal {
  store: StoreName;
  agent?: string;
  failure: Failure;
}

const bucketSubject = (name: StoreName) => `$KV.${name}.>`;

const noticesOf = (name: StoreName) => ({
  src: bucketSubject(name),
  dest: subjects.stored(name, '>'),
  headers_only: true,
});

/** The mesh's streams: it makes them, and keeps each at its size. One for each connection. */
export class Storage {
  /** Undefined until the router has read mesh.yaml. */
  settings: StorageSettings | undefined;
  /** The streams as last seen, by the name of the store that each is named after. */
  readonly streams = new Map<StoreName, StreamInfo>();
  /** The room that all stores share unless mesh.yaml sets another. */
  defaultTotal = 0;
  onRefusal: ((refusal: Refusal) => void) | undefined;
  /** What `retain` was asked for. One of two concurrent updates can be lost, so `resize` sets it again. */
  readonly #ages = new Map<StoreName, number>();
  #account: Account | undefined;
  #preparing: Promise<void> | undefined;

  constructor(private readonly bus: Bus) {}

  get total(): number {
    const size = this.settings?.storage?.max_size;
    return size ? bytesIn(size) : this.defaultTotal;
  }

  /** A stream that an earlier release made for a store stays in use. */
  homeOf(name: StoreName): StoreName {
    return this.streams.has(name) ? name : hostOf(name);
  }

  /** A stream that could not be given a limit is held to the planned one by the routers. */
  limitOf(home: StoreName): number {
    const limit = this.streams.get(home)?.config.max_bytes ?? 0;
    return limit > 0 ? limit : this.#planned(home);
  }

  /** The part of its stream's limit that is this store's. */
  roomOf(name: StoreName): number {
    const home = this.homeOf(name);
    return (this.limitOf(home) * shareOf([name])) / shareOf(this.#residents(home));
  }

  takesBatches(home: StoreName): boolean {
    return this.streams.get(home)?.config.allow_atomic === true && syncsBatchesWhole(this.bus);
  }

  sendsNotices(name: StoreName): boolean {
    return this.streams.get(name)?.config.republish?.dest === subjects.stored(name, '>');
  }

  /** Reports a write that found no room, and gives its failure. */
  refused(refusal: Refusal): Failure {
    this.onRefusal?.(refusal);
    return refusal.failure;
  }

  async look(home: StoreName): Promise<StreamInfo | undefined> {
    const info = await streamInfo(this.bus, streamOf(home));

    if (info) this.streams.set(home, info);
    else this.streams.delete(home);
    return info;
  }

  /** Makes the store's stream if it is missing. `config` is what a new one gets beside its limits. */
  async open(name: StoreName, config: Changes): Promise<StreamInfo> {
    try {
      return await this.#open(name, config);
    } catch (error) {
      if (!isOutOfStreams(error) || !(await this.#dropSpareStreams())) throw error;
      return this.#open(name, config);
    }
  }

  /** An earlier release made streams for stores that now share one. Those that are empty can go. */
  async #dropSpareStreams(): Promise<boolean> {
    const { streams } = await managerOf(this.bus);
    const guests = [...this.streams.keys()].filter((name) => hostOf(name) !== name);

    for (const guest of guests) {
      if ((await this.look(guest))?.state.messages !== 0) continue;

      // Another store that is being opened may have dropped it just now.
      await streams.delete(streamOf(guest)).catch(() => {});
      await this.look(guest);
    }
    return guests.some((it) => !this.streams.has(it));
  }

  async #open(name: StoreName, config: Changes): Promise<StreamInfo> {
    await this.#prepare();

    const host = hostOf(name);
    const hosted = (await this.look(host))?.config.subjects ?? [];

    // In a cluster only the leader of all streams can say that one is missing, so this is asked only where needed.
    const unplaced = guestsOf(host).filter((it) => !hosted.includes(bucketSubject(it)));
    await Promise.all(unplaced.map((it) => this.look(it)));

    const home = this.homeOf(name);
    const wanted = config.subjects ?? this.#residents(home).map(bucketSubject);
    const known =
      this.streams.get(home) ?? (await this.#create(home, { ...config, subjects: wanted }));
    const changes: Changes = {};

    if (wanted.some((it) => !known.config.subjects.includes(it)))
      changes.subjects = [...new Set([...known.config.subjects, ...wanted])];
    // A store gains replicas when a router asks for more, and never loses any.
    if (known.config.num_replicas < this.bus.replicas && known.config.persist_mode !== 'async')
      changes.num_replicas = this.bus.replicas;

    const info = await this.#update(home, known, changes);

    // An older server cannot add `republish` to a stream. The mesh works without either, more slowly.
    return this.#update(home, info, this.#speedUps(home, info.config)).catch(() => info);
  }

  /** The settings for batches and notices that a stream should have and lacks. */
  #speedUps(home: StoreName, has: Changes): Changes {
    const { isBatched, isWatched } = specOf(home);
    const wantsBatches = isBatched && !has.allow_atomic && syncsBatchesWhole(this.bus);

    return {
      ...(wantsBatches && { allow_atomic: true }),
      ...(isWatched && !has.republish && { republish: noticesOf(home) }),
    };
  }

  /** Sets how long the entries of a store last, those that are there included. */
  async retain(name: StoreName, known: StreamInfo, ms: number): Promise<void> {
    this.#ages.set(name, nanos(ms));
    if (known.config.max_age !== nanos(ms))
      await this.#update(name, known, ageChange(known.config, nanos(ms)));
  }

  /** Brings every stream to the limits that it should have, and gives the errors of those that fail. */
  async resize(): Promise<Map<StoreName, unknown>> {
    await this.survey();
    return this.#resize();
  }

  /** Looks at every stream, and takes the default total from the note that routers share. */
  async survey(): Promise<void> {
    await Promise.all([...STORES.keys()].map((name) => this.look(name)));

    const first = this.streams.get(FIRST);
    this.defaultTotal = (first && noteOn(first.config)?.total) || this.defaultTotal;
  }

  #prepare(): Promise<void> {
    this.#preparing ??= this.#findTotal().catch((error) => {
      this.#preparing = undefined;
      throw error;
    });
    return this.#preparing;
  }

  /** The room is measured once, by the first router, and again if replicas are added. */
  async #findTotal(): Promise<void> {
    const { bus, streams } = this;
    this.#account = await accountOf(bus);
    await this.survey();

    const first = streams.get(FIRST)?.config;
    if (first && noteOn(first) && first.num_replicas >= bus.replicas) return;

    const contents = [...streams]
      .filter(([home]) => home !== EVENTS)
      .map(([home, { state }]) => ({ share: shareOf(this.#residents(home)), bytes: state.bytes }));
    const wanted = 2 * totalFor(Infinity, true, contents);
    const room = await measureRoom(bus, [...streams.values()], wanted);

    // What another router has reserved meanwhile was missed, but that router has measured too.
    const theirs = await this.look(FIRST);
    const note = theirs && theirs.config.num_replicas >= bus.replicas && noteOn(theirs.config);
    const isAccountLimit = room * this.#account.costOf(bus.replicas) * 2 > this.#account.mostBytes;
    this.defaultTotal = note ? note.total : totalFor(room, isAccountLimit, contents);

    if (this.defaultTotal < LEAST_TOTAL / 2) {
      throw new SetupError(
        `JetStream has about ${sizeText(room)} left, and a mesh needs ${sizeText(LEAST_TOTAL)} on each replica. ${MORE_ROOM}`,
      );
    }
    await this.#resize();
  }

  #residents(home: StoreName): StoreName[] {
    return [home, ...guestsOf(home).filter((it) => !this.streams.has(it))];
  }

  #sectionOf(home: StoreName): { keep?: string; max_size?: string } {
    const { section } = specOf(home);
    return (section && this.settings?.[section]) ?? {};
  }

  #planned(home: StoreName): number {
    const share = Math.floor(this.total * shareOf(this.#residents(home)));
    const size = this.#sectionOf(home).max_size;
    const byDefault = home === EVENTS ? Math.min(share, EVENT_BYTES) : share;
    const bytes = Math.max(size ? bytesIn(size) : byDefault, LEAST_STREAM_BYTES);

    return Math.min(bytes, this.#account?.mostBytesAStream ?? Infinity);
  }

  #plannedAge(home: StoreName): number {
    const { keep } = this.#sectionOf(home);
    return nanos(keep ? millisecondsIn(keep) : (specOf(home).ttlMs ?? 0));
  }

  /** If its share is no longer free it starts smaller, and `resize` makes up for that when it can. */
  async #create(home: StoreName, config: Changes): Promise<StreamInfo> {
    const { streams } = await managerOf(this.bus);
    const isLazy = specOf(home).isLazy && mayBeLazy(this.bus, this.#account);
    // The messages of a skipped stream come back now, and a limit given at once would drop some.
    const limitsLater = maySkipStreams(this.bus, this.#account);
    const max_age = config.max_age ?? this.#plannedAge(home);

    for (let tries = 1, max_bytes = limitsLater ? -1 : this.#planned(home); ; tries++) {
      try {
        const made = await streams.add({
          ...config,
          ...this.#speedUps(home, config),
          ...(isLazy && { persist_mode: 'async' }),
          name: streamOf(home),
          description: describe({ total: this.defaultTotal, max_bytes, max_age }),
          num_replicas: this.bus.replicas,
          max_bytes,
          max_age,
        });
        if (!limitsLater) return made;

        return await this.#update(home, made, this.#limitChanges(home, made)).catch(() => made);
      } catch (error) {
        const theirs = await this.look(home);
        if (theirs) return theirs;
        if (!cannotReserve(error) || max_bytes <= LEAST_STREAM_BYTES) throw error;
      }

      if (tries < TRIES_AT_FULL_SIZE) await delay(PROBE_MS);
      else max_bytes = Math.max(Math.floor(max_bytes / 2), LEAST_STREAM_BYTES);
    }
  }

  async #update(home: StoreName, known: StreamInfo, changes: Changes): Promise<StreamInfo> {
    const { streams } = await managerOf(this.bus);
    const info =
      Object.keys(changes).length > 0 ? await streams.update(known.config.name, changes) : known;

    this.streams.set(home, info);
    return info;
  }

  #limitChanges(home: StoreName, info: StreamInfo): Changes {
    // If a stream that an earlier release made for a guest were not loaded, the guest would move into
    // its host and leave its entries behind for good. Without a limit it is always loaded.
    const mustLoad = hostOf(home) !== home && maySkipStreams(this.bus, this.#account);
    const { keep, max_size } = this.#sectionOf(home);
    // A mesh.yaml that is lost, or applied without `audit`, must not shorten the records' life.
    const setsAge =
      home === EVENTS || (home === AUDIT && keep && !retentionFault(info, this.settings?.audit));

    return limitChanges(home, info, {
      total: this.defaultTotal,
      bytes: mustLoad ? undefined : { value: this.#planned(home), isSetting: Boolean(max_size) },
      age: setsAge ? { value: this.#plannedAge(home), isSetting: Boolean(keep) } : undefined,
      retainedAge: this.#ages.get(home),
    });
  }

  async #resize(): Promise<Map<StoreName, unknown>> {
    const errors = new Map<StoreName, unknown>();

    // Those that give room back go first, and those that ask for more than their share go last.
    const turnOf = ([home, info]: [StoreName, StreamInfo]) => {
      const { max_bytes = 0 } = this.#limitChanges(home, info);
      if (max_bytes < info.config.max_bytes) return 0;
      return max_bytes <= this.#planned(home) ? 1 : 2;
    };

    for (const [home, seen] of [...this.streams].sort((a, b) => turnOf(a) - turnOf(b))) {
      // Before mesh.yaml is read, a limit that it sets would be taken back.
      const awaitsSettings = specOf(home).section && !this.settings;
      if (awaitsSettings || Object.keys(this.#limitChanges(home, seen)).length === 0) continue;

      try {
        // It may have grown while the other streams were being resized.
        const info = await this.look(home);
        if (info) await this.#update(home, info, this.#limitChanges(home, info));
      } catch (error) {
        errors.set(home, error);
      }
    }
    return errors;
  }
}

const storages = new WeakMap<Bus, Storage>();

export function storageOf(bus: Bus): Storage {
  const storage = storages.get(bus) ?? new Storage(bus);
  storages.set(bus, storage);
  return storage;
}
