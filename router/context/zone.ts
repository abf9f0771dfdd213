import type { Store } from '../../bus/jetstream/store.js';
import type { Failure, Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import { MAX_ZONE_BYTES, MAX_ZONE_KEYS } from '../../contracts/messages/context.js';
import type { Emit } from '../../contracts/messages/events.js';
import { keyOwnerOf, namesOf, type Principal } from '../../contracts/messages/user.js';
import { distanceFromNow, steadyNow } from '../../util/clock.js';
import { newId } from '../../util/ids.js';
import { canonicalJson, type JsonObject, jsonSize, sha256 } from '../../util/json.js';
import { OpenMap } from '../../util/open-map.js';

/** A read renews an entry only once this share of its time has passed, so that few reads write. */
export const RENEWAL_SHARE = 0.1;

/** KV has no transactions across keys, so all of a session or a task is one entry. */
export interface ZoneRecord {
  /** Distinguishes this zone from an earlier one with the same id that has ended. */
  epoch: string;
  revision: number;
  used_at: number;
  values: JsonObject;
  /** For each key, the stamp of the write that set it. */
  stamps: Record<string, string>;
  /** For each key that a masked call has set, the policies that mask it for the agent. */
  masks?: Record<string, string[]>;
}

/** What a call needs of its task as it was when it began. */
export type TaskView = Pick<ZoneRecord, 'epoch' | 'stamps' | 'values'>;

/** Zones belong to the agent that made them, and to the user that it made them for. */
export interface ZoneId extends Principal {
  id: string;
}

export const zoneOf = ({ agent, user }: Principal, id: string): ZoneId => ({ agent, user, id });

export interface Write {
  values: JsonObject;
  /** Unique to this write. */
  stamp: string;
  by: { writer: string; trace_id?: string; call_id?: string };
  /** The policies whose masks hold for the call that writes. */
  masks?: string[];
  /** The keys whose changes forbid this write. It is made only if there are none. */
  conflicts(record: ZoneRecord): string[];
}

export const zoneKey = (place: ZoneId) =>
  sha256(canonicalJson([keyOwnerOf(place), place.id])).slice(0, 32);

export const contextAway = () =>
  failure('SKILL_UNAVAILABLE', 'Context cannot be reached just now.');

const empty = (): ZoneRecord => ({
  epoch: newId(),
  revision: 0,
  used_at: 0,
  values: {},
  stamps: {},
});

function masksAfter({ masks = {} }: ZoneRecord, write: Write): ZoneRecord['masks'] {
  const kept = Object.entries(masks).filter(([key]) => !Object.hasOwn(write.values, key));

  for (const [key, value] of Object.entries(write.values))
    if (write.masks && value !== null) kept.push([key, write.masks]);
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

function withWrite(record: ZoneRecord, write: Write): Outcome<ZoneRecord> {
  const keys = write.conflicts(record);
  if (keys.length > 0) {
    const message = `Nothing was written, since another writer has changed ${keys.join(', ')}.`;
    return failure('CONTEXT_CONFLICT', message, { details: { keys } });
  }

  const [values, stamps] = [{ ...record.values, ...write.values }, { ...record.stamps }];
  for (const key of Object.keys(write.values)) {
    stamps[key] = write.stamp;
    if (values[key] === null) for (const table of [values, stamps]) delete table[key];
  }

  if (Object.keys(values).length > MAX_ZONE_KEYS || jsonSize(values) > MAX_ZONE_BYTES) {
    const room = `${MAX_ZONE_KEYS} keys and ${MAX_ZONE_BYTES} bytes`;
    return failure('PAYLOAD_TOO_LARGE', `Nothing was written, since a zone holds at most ${room}.`);
  }

  const [revision, masks] = [record.revision + 1, masksAfter(record, write)];
  return { ok: true, data: { ...record, values, stamps, masks, revision, used_at: steadyNow() } };
}

/** The user zones or the task zones of every agent. */
export class Zone {
  idleMs = 0;
  /** Writes to one zone wait for each other here, so only those of different routers can conflict. */
  readonly #latestWrites = new OpenMap<string, Promise<unknown>>();

  constructor(
    private readonly zone: 'user' | 'task',
    private readonly store: Pick<Store<ZoneRecord>, 'update' | 'write' | 'refusal'>,
    private readonly emit: Emit,
  ) {}

  /** Resets the zone's idle time. A missing zone reads as empty, and `open` creates it. */
  async read(
    place: ZoneId,
    deadline: number,
    { open = false, underWay = false } = {},
  ): Promise<Outcome<ZoneRecord>> {
    const key = zoneKey(place);
    const renew = (record = open ? empty() : undefined) =>
      record && distanceFromNow(record.used_at) > this.idleMs * RENEWAL_SHARE
        ? { ...record, used_at: steadyNow() }
        : undefined;

    const isUnderWay = (record: ZoneRecord | undefined) => record !== undefined || underWay;
    const stored = await this.store.write(key, renew, { agent: place.agent, isUnderWay, deadline });
    if (stored?.ok) return { ok: true, data: stored.data.value ?? empty() };

    // A zone that is there can be read even if the store has no room to renew it.
    const known = stored && (await this.store.update(key, () => undefined, deadline));
    return known?.value ? { ok: true, data: known.value } : (stored ?? contextAway());
  }

  /** Why the agent may not begin a call that will write to a zone, if it may not. */
  refusal(agent: string): Promise<Failure | undefined> {
    return this.store.refusal(agent);
  }

  /** Writes all of its keys, or none. */
  write(place: ZoneId, write: Write, deadline: number): Promise<Outcome<ZoneRecord>> {
    const key = zoneKey(place);
    const turn = Promise.resolve(this.#latestWrites.get(key))
      .then(() => this.#write(place, write, deadline))
      .finally(() => this.#latestWrites.get(key) === turn && this.#latestWrites.delete(key));

    this.#latestWrites.set(key, turn);
    return turn;
  }

  async end(place: ZoneId, deadline: number): Promise<Outcome<JsonObject>> {
    let last: ZoneRecord | undefined;
    const remove = (record: ZoneRecord | undefined) => {
      last = record ?? last;
      // After the deadline, the agent may have stopped waiting and made a new zone with this id.
      return record && performance.now() < deadline ? null : undefined;
    };

    // Otherwise `remove` could first see a remembered zone, which another router has already ended.
    const read = await this.store.update(zoneKey(place), () => undefined, deadline);
    const stored = read && (await this.store.update(zoneKey(place), remove, deadline, read));
    if (!stored || stored.value) return contextAway();

    if (last) {
      const change = { keys: Object.keys(last.values), revision: last.revision + 1, ended: true };
      this.emit({ ...this.#about(place), ...change, writer: place.agent });
    }
    return { ok: true, data: {} };
  }

  async #write(place: ZoneId, write: Write, deadline: number): Promise<Outcome<ZoneRecord>> {
    let result: Outcome<ZoneRecord> = contextAway();

    const isByCall = write.by.call_id !== undefined;
    // After the deadline, the agent may have stopped waiting and written a newer value.
    const applyTo = (record: ZoneRecord) =>
      isByCall || performance.now() < deadline ? withWrite(record, write) : contextAway();

    const stored = await this.store.write(
      zoneKey(place),
      (record = empty()) => {
        const isDone = Object.values(record.stamps).includes(write.stamp);
        result = isDone ? { ok: true, data: record } : applyTo(record);
        return result.ok && !isDone ? result.data : undefined;
      },
      // The skill has already run, so its write may use the headroom beyond the quota.
      { agent: place.agent, isUnderWay: isByCall, deadline },
    );
    if (!stored?.ok) return stored ?? contextAway();

    const written = result as Outcome<ZoneRecord>;
    if (written.ok) {
      const change = { keys: Object.keys(write.values), revision: written.data.revision };
      this.emit({ ...this.#about(place), ...change, ...write.by });
    }
    return written;
  }

  #about(place: ZoneId) {
    return {
      type: 'context.changed',
      ...namesOf(place),
      zone: this.zone,
      zone_id: place.id,
    } as const;
  }
}
