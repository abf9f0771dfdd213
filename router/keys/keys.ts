import type { AuditLog } from '../../bus/audit/log.js';
import type { Bus } from '../../bus/connection/connection.js';
import { NEW, Store, until, type WriteOptions } from '../../bus/jetstream/store.js';
import type { Failure, Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import { Settlement } from '../../contracts/messages/admin.js';
import type { Emit } from '../../contracts/messages/events.js';
import type { Attempt } from '../../contracts/messages/run-result.js';
import { reader } from '../../contracts/schema/reader.js';
import { distanceFromNow, steadyNow } from '../../util/clock.js';
import { randomHex } from '../../util/ids.js';
import { jsonFlaw } from '../../util/json.js';
import type { RunChannel } from '../dispatch/run-channel.js';
import type { Fleet } from '../fleet/fleet.js';
import type { Jobs } from '../jobs/jobs.js';
import { ensureInTime } from '../lateness/late-requests.js';
import type { Call } from '../pipeline/call.js';
import { KeyLease } from './key-lease.js';
import {
  fingerprintOf,
  HOLD_MS,
  isHeld,
  KEY_STORE,
  type KeyRecord,
  type Sent,
} from './key-record.js';
import type { PlannedRequest } from './planned-request.js';
import { isUnderWay } from './under-way.js';

/** How long a router tries to delete a record that it may have stored for a call that never ran. */
const TAKE_BACK_MS = 30_000;

const SETTLED = {
  happened: { outcome: 'ok', effect: 'done', resolved: 'settled' },
  did_not_happen: { outcome: 'failed', effect: 'none', resolved: 'settled' },
} as const;

const readSettlement = reader(Settlement, 'the request');

/** Undefined for a request that a wrong clock has dated well into the future. */
function ageOf({ at }: Sent): number | undefined {
  const age = steadyNow() - at;
  return age > -HOLD_MS ? age : undefined;
}

interface KeysNeeds {
  fleet: Fleet;
  channel: RunChannel;
  jobs: Pick<Jobs, 'settle'>;
  auditLog: Pick<AuditLog, 'resolve'>;
  emit: Emit;
}

/** Idempotency keys: which call may run, what it has sent, and what came of it. */
export class Keys {
  readonly store: Store<KeyRecord>;

  constructor(
    private readonly bus: Bus,
    private readonly services: KeysNeeds,
  ) {
    this.store = new Store(bus, KEY_STORE);
  }

  /**
   * Waits until the call holds the key, or the key has a result or is for another call. At the
   * deadline it gives the record of the call that still runs, or nothing if the store is away.
   */
  async acquire(
    id: string,
    call: Call,
    planned?: PlannedRequest,
  ): Promise<KeyLease | KeyRecord | Failure | undefined> {
    const [holder, fingerprint, deadline] = [call.callId, fingerprintOf(call), call.deadline.at];
    const isSettled = (record: KeyRecord) => record.done || record.fingerprint !== fingerprint;
    const isOwnPlan = ({ sent }: KeyRecord) =>
      planned !== undefined && sent?.id === planned.sent.id;

    function take(record: KeyRecord | undefined, plan?: Sent): KeyRecord | undefined {
      const at = steadyNow();
      if (!record) return { skill: call.request.skill, fingerprint, holder, at, sent: plan };
      if (isSettled(record) || (isHeld(record) && record.holder !== holder)) return undefined;

      // The first try was stored after all, and the request that it names has not left.
      return { ...record, holder, at, sent: isOwnPlan(record) ? undefined : record.sent };
    }

    const write = (options: Pick<WriteOptions<KeyRecord>, 'deadline' | 'guess'>, plan?: Sent) =>
      this.store.write(id, (record) => take(record, plan), {
        agent: call.agent,
        isUnderWay: (record) => record !== undefined || isUnderWay(call),
        ...options,
      });

    // The plan gets one try, so that a store that is away does not keep the runner's seat taken.
    let stored = await write({ deadline: planned ? 0 : deadline, guess: NEW }, planned?.sent);
    planned?.release();

    if (planned && !stored) {
      if (performance.now() < deadline) stored = await write({ deadline });
      if (!stored?.ok) void this.#takeBack(id, (it) => it.holder === holder && isOwnPlan(it));
    }

    for (let seen: KeyRecord | undefined; ; stored = await write({ deadline })) {
      if (!stored?.ok) return stored ?? seen;
      if (stored.data.written) return new KeyLease(this.store, id, stored.data, planned?.sent);

      seen = stored.data.value;
      if (!seen || isSettled(seen)) return seen;

      seen = await this.#waitForHolder(id, seen, deadline);
      if (isSettled(seen) || performance.now() >= deadline) return seen;
    }
  }

  /**
   * Deletes a record whose write was not acknowledged, in case it was stored. It names a request that
   * never left, so a repeat would get `OUTCOME_UNKNOWN` once that request's runner is gone.
   */
  async #takeBack(id: string, isOwn: (record: KeyRecord) => boolean): Promise<void> {
    const remove = (record: KeyRecord | undefined) => (record && isOwn(record) ? null : undefined);

    await until(
      performance.now() + TAKE_BACK_MS,
      async () => this.bus.nats.isClosed() || this.store.update(id, remove),
    );
  }

  /** Waits until the holder lets go of the key, or its lease may have run out. Gives the last record seen. */
  async #waitForHolder(id: string, held: KeyRecord, deadline: number): Promise<KeyRecord> {
    const leaseEnd = performance.now() + HOLD_MS - distanceFromNow(held.at);
    let latest = held;

    for await (const stored of this.store.watch(id, Math.min(deadline, leaseEnd))) {
      latest = stored?.value ?? latest;
      if (stored && !(stored.value && isHeld(stored.value))) break;
    }
    return latest;
  }

  /** Asks a runner what became of a request. Undefined if it is gone, or cannot say. */
  async trace(sent: Sent, call: Call): Promise<Attempt | undefined> {
    const { fleet, channel } = this.services;
    const runner = fleet.get(sent.owner, sent.runner_id);
    if (!runner?.record.features.includes('status') || sent.op) return undefined;

    const question = {
      id: randomHex(),
      op: 'status' as const,
      of: sent.id,
      age_ms: ageOf(sent),
      call_id: call.callId,
      trace_id: call.traceId,
      skill: sent.skill,
      version: sent.version,
      input: {},
      timeout_ms: Math.max(call.deadline.msLeft, 1),
      attempt: 1,
    };

    const attempt = await channel.send(runner, question, call);
    return attempt.silence === 'lost' ? undefined : attempt;
  }

  /** Records what an operator found out about a call whose outcome was unknown. */
  async settle(body: unknown, deadline: number): Promise<Outcome<Settlement>> {
    const request = readSettlement(body);
    if (!request.ok) return request;

    const { key_id, outcome, data = null } = request.data;
    const flaw = jsonFlaw(data);
    if (flaw) return failure('REQUEST_INVALID', `data holds ${flaw}.`);

    let skill = '';
    let audit: KeyRecord['audit'];
    const result = await this.store.update(key_id, (record) => {
      ensureInTime(deadline);
      if (!record || isHeld(record) || record.done?.outcome.ok) return undefined;

      ({ skill, audit } = record);
      return outcome === 'happened'
        ? { ...record, holder: undefined, done: { outcome: { ok: true, data } } }
        : null;
    });

    if (!result) return failure('SKILL_UNAVAILABLE', 'The store cannot be reached just now.');
    if (!result.written) {
      const state = result.value?.done ? 'has succeeded' : 'is still running';
      return failure(
        'REQUEST_INVALID',
        result.value ? `That call ${state}.` : `There is no key ${key_id}.`,
      );
    }

    if (audit) this.services.auditLog.resolve(audit.id, SETTLED[outcome]);
    await this.services.jobs.settle(request.data);
    this.services.emit({ type: 'call.settled', key_id, skill, outcome });
    return { ok: true, data: { key_id, outcome } };
  }
}
