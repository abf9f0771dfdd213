import type { Bus } from '../../bus/connection/connection.js';
import { keyOf } from '../../bus/jetstream/bucket.js';
import { NEW, Store } from '../../bus/jetstream/store.js';
import { quotasOf } from '../../bus/storage/quotas.js';
import type { Failure, Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import { ContextRequest, MAX_ZONE_BYTES } from '../../contracts/messages/context.js';
import type { Emit } from '../../contracts/messages/events.js';
import type { Principal } from '../../contracts/messages/user.js';
import { ZONE_IDS } from '../../contracts/names.js';
import { reader } from '../../contracts/schema/reader.js';
import { valueAt } from '../../contracts/schema/walk.js';
import { millisecondsIn } from '../../util/duration.js';
import { newId } from '../../util/ids.js';
import { canonicalJson, type JsonObject, jsonFlaw, jsonSize } from '../../util/json.js';
import type { LateCheck } from '../lateness/late-requests.js';
import { maskedZone } from '../policies/masked-zone.js';
import type { Policies } from '../policies/policies.js';
import type { Settings } from '../settings.js';
import {
  contextAway,
  RENEWAL_SHARE,
  Zone,
  type ZoneId,
  type ZoneRecord,
  zoneKey,
  zoneOf,
} from './zone.js';

/** How long a write, or an agent's request, waits for the store. */
export const STORE_WAIT_MS = 3000;

const LEAST_CALL_MS = 24 * 60 * 60 * 1000;

/** The skill zone of one call. */
interface CallRecord {
  task_id: string;
  epoch: string;
  values: JsonObject;
}

const readRequest = reader(ContextRequest, 'the request');
const invalid = (message: string) => failure('REQUEST_INVALID', message);

/** Drops the largest parts until it fits, and says which they were. */
function withinLimit(values: JsonObject, left_out: string[] = []): JsonObject {
  if (jsonSize(values) <= MAX_ZONE_BYTES) return left_out.length ? { ...values, left_out } : values;

  const [largest = ''] = Object.keys(values).sort(
    (a, b) => jsonSize(values[b]) - jsonSize(values[a]),
  );
  const { [largest]: _dropped, ...rest } = values;
  return withinLimit(rest, [...left_out, largest]);
}

/** The three zones of context. */
export class Zones {
  readonly user: Zone;
  readonly task: Zone;
  readonly stores: Store<unknown>[];
  readonly #calls: Store<CallRecord>;

  constructor(
    private readonly bus: Bus,
    settings: Settings,
    emit: Emit,
    private readonly policies: Policies,
  ) {
    const sessions = new Store<ZoneRecord>(bus, { name: 'skillmesh_sessions', remembers: true });
    const tasks = new Store<ZoneRecord>(bus, { name: 'skillmesh_tasks', remembers: true });

    this.#calls = new Store(bus, { name: 'skillmesh_task_calls' });
    this.user = new Zone('user', sessions, emit);
    this.task = new Zone('task', tasks, emit);
    this.stores = [sessions, tasks, this.#calls] as Store<unknown>[];

    settings.follow(({ context: { session_idle = '24h', task_idle = '1h' } = {} }) => {
      this.user.idleMs = millisecondsIn(session_idle);
      this.task.idleMs = millisecondsIn(task_idle);

      sessions.keepFor(Math.ceil(this.user.idleMs * (1 + RENEWAL_SHARE)));
      tasks.keepFor(Math.ceil(this.task.idleMs * (1 + RENEWAL_SHARE)));
      this.#calls.keepFor(Math.max(this.task.idleMs, LEAST_CALL_MS));
    });
  }

  /** Gives the reason if it could not be stored. */
  async keepCall(
    task: ZoneId,
    epoch: string,
    callId: string,
    values: JsonObject,
  ): Promise<Failure | undefined> {
    const record = { task_id: task.id, epoch, values: withinLimit(values) };
    const key = keyOf(zoneKey(task), zoneKey({ ...task, id: callId }));
    const deadline = performance.now() + STORE_WAIT_MS;

    const kept = await this.#calls.write(key, () => record, {
      agent: task.agent,
      deadline,
      guess: NEW,
    });
    return kept?.ok ? undefined : (kept ?? contextAway());
  }

  async forAgent(
    body: unknown,
    who: Principal,
    refuseIfLate: LateCheck,
  ): Promise<Outcome<JsonObject>> {
    const request = readRequest(body);
    if (!request.ok) return request;

    const { op, zone, [ZONE_IDS[request.data.zone]]: id } = request.data;
    if (id === undefined) return invalid(`${ZONE_IDS[zone]}: missing`);

    const refusal = op !== 'get' && refuseIfLate(request.data.sent_at);
    if (refusal) return refusal;

    const [place, deadline] = [zoneOf(who, id), performance.now() + STORE_WAIT_MS];
    if (zone === 'skill') {
      return op === 'get'
        ? this.#readCall(place, deadline)
        : invalid('The skill zone is read-only.');
    }

    if (op === 'end') {
      const isPurged =
        zone === 'user' || (await this.#calls.purge(`${zoneKey(place)}.*`, deadline));
      if (!isPurged) return contextAway();

      const ended = await this[zone].end(place, deadline);
      // The agent's next request may go to another router, which must know that its quota was freed.
      await quotasOf(this.bus).usage.of(who.agent).sync();
      return ended;
    }

    const record = await (op === 'get'
      ? this[zone].read(place, deadline)
      : this.#set(this[zone], place, request.data, deadline));
    return record.ok ? { ok: true, data: maskedZone(record.data, this.policies) } : record;
  }

  async #set(zone: Zone, place: ZoneId, { values, expect = {} }: ContextRequest, deadline: number) {
    if (!values) return invalid('values: missing');

    const flaw = jsonFlaw(values);
    if (flaw) return invalid(`values holds ${flaw}.`);

    // The agent can only expect what it has seen, and must not test guesses at the rest.
    const conflicts = (record: ZoneRecord) => {
      const seen = maskedZone(record, this.policies);
      return Object.keys(expect).filter(
        (key) => canonicalJson(valueAt(seen, [key])) !== canonicalJson(expect[key]),
      );
    };
    const by = { writer: place.agent };
    return zone.write(place, { values, stamp: newId(), by, conflicts }, deadline);
  }

  async #readCall(call: ZoneId, deadline: number): Promise<Outcome<JsonObject>> {
    const stored = await this.#calls.get(`*.${zoneKey(call)}`, deadline);
    if (!stored?.value) return stored ? { ok: true, data: {} } : contextAway();

    const { task_id, epoch, values } = stored.value;
    const task = await this.task.read({ ...call, id: task_id }, deadline);
    return task.ok ? { ok: true, data: task.data.epoch === epoch ? values : {} } : task;
  }
}
