import type { Bus } from '../../bus/connection/connection.js';
import { keyOf } from '../../bus/jetstream/bucket.js';
import { Store } from '../../bus/jetstream/store.js';
import type { Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import type { Approval } from '../../contracts/messages/approval.js';
import { steadyNow } from '../../util/clock.js';
import type { SnapshotState } from '../context/snapshot.js';
import type { MaskedMembers } from '../secrets/for-approvers.js';

const STORE = { name: 'skillmesh_approvals' } as const;

/** An id starts with the key of its record. The rest tells the requests under one key apart. */
export const KEY_LENGTH = 24;

export interface ApprovalRecord extends Omit<Approval, 'decision'> {
  trace_id: string;
  /** The hash of all that it approves. Release 0.1.0 wrote none, and no session or context either. */
  binding?: string;
  /** What the agent is told, where `summary` shows values from the user zone. */
  agent_summary?: string;
  /** What an approver is shown in place of sensitive values from the user zone. */
  masked?: MaskedMembers;
  /** A cancelled job asked for it, in order to undo a step. */
  after_cancel?: boolean;
  /** The call, or its key, that used it. */
  spent_by?: string;
}

export type Found = Outcome<ApprovalRecord | undefined>;

export const stateOf = ({ state, expires_at }: ApprovalRecord): Approval['state'] =>
  state !== 'spent' && state !== 'withdrawn' && Date.parse(expires_at) <= steadyNow()
    ? 'expired'
    : state;

export const isOpen = (record: ApprovalRecord) => ['pending', 'approved'].includes(stateOf(record));

export const storeAway = () =>
  failure('SKILL_UNAVAILABLE', 'Approvals cannot be reached just now.');

const keyIn = (id: string) => id.slice(0, KEY_LENGTH);

/** Whether it is stored under a key that is specific to its job, so that no other call can use it. */
export const isJobsOwn = ({ approval_id, binding }: ApprovalRecord) =>
  binding !== undefined && binding !== keyIn(approval_id);

/**
 * The approvals' store. Beside the latest request under each key, it holds:
 * - `past.<id>`: a request that a later one has replaced;
 * - `denied.<binding>`: the id of the job's request that was last denied for that call;
 * - `run.<id>`: the context values that an approved durable run goes on with.
 */
export class Records {
  readonly store: Store<ApprovalRecord>;
  readonly #past: Store<{ record: ApprovalRecord }>;
  readonly #denied: Store<{ id: string }>;
  readonly #runs: Store<SnapshotState>;

  constructor(bus: Bus) {
    this.store = new Store(bus, STORE);
    this.#past = new Store(bus, STORE);
    this.#denied = new Store(bus, STORE);
    this.#runs = new Store(bus, STORE);
  }

  async at(key: string, deadline = 0): Promise<Found> {
    const stored = await this.store.get(key, deadline);
    return stored ? { ok: true, data: stored.value } : storeAway();
  }

  async byId(id: string, deadline = 0): Promise<Found> {
    return this.#orPast(id, await this.at(keyIn(id), deadline), deadline);
  }

  /** Gives what `byId` would, now and after each change, until the deadline. */
  async *watch(id: string, deadline: number): AsyncGenerator<Found> {
    for await (const stored of this.store.watch(keyIn(id), deadline))
      yield stored ? await this.#orPast(id, { ok: true, data: stored.value }, 0) : storeAway();
  }

  async #orPast(id: string, latest: Found, deadline: number): Promise<Found> {
    if (!latest.ok || latest.data?.approval_id === id) return latest;

    const past = await this.#past.get(keyOf('past', id), deadline);
    return past ? { ok: true, data: past.value?.record } : storeAway();
  }

  /** Those that are stored as pending and have not expired, the oldest first. */
  async *pending(): AsyncGenerator<ApprovalRecord> {
    // The other kinds of entry have no state.
    for await (const record of this.store.values()) if (stateOf(record) === 'pending') yield record;
  }

  /** Changes a request, unless it has been replaced. Gives what is now under its key. */
  async change(
    id: string,
    change: (record: ApprovalRecord) => ApprovalRecord | undefined,
    deadline = 0,
  ): Promise<Outcome<{ record: ApprovalRecord | undefined; written: boolean }>> {
    const ifSame = (it?: ApprovalRecord) => (it?.approval_id === id ? change(it) : undefined);
    const stored = await this.store.update(keyIn(id), ifSame, deadline);

    return stored
      ? { ok: true, data: { record: stored.value, written: stored.written } }
      : storeAway();
  }

  /** Stores a request in place of `replaced`, which stays on record. Gives the one that is there then. */
  async add(
    fresh: ApprovalRecord,
    replaced: ApprovalRecord | undefined,
    when: { isUnderWay: boolean; deadline: number },
  ): Promise<Outcome<ApprovalRecord>> {
    const options = { ...when, agent: fresh.agent };

    if (replaced) {
      const key = keyOf('past', replaced.approval_id);
      const kept = await this.#past.write(key, () => ({ record: replaced }), options);
      if (!kept?.ok) return kept ?? storeAway();
    }

    const isFree = (it?: ApprovalRecord) =>
      !it || (it.approval_id === replaced?.approval_id && it.state === replaced.state);
    const key = keyIn(fresh.approval_id);

    const stored = await this.store.write(key, (it) => (isFree(it) ? fresh : undefined), options);
    if (!stored?.ok) return stored ?? storeAway();

    return stored.data.value ? { ok: true, data: stored.data.value } : storeAway();
  }

  /** Other calls do not look under a job's own keys, so this is how they learn of its denial. */
  async noteDenied(record: ApprovalRecord): Promise<void> {
    const { approval_id: id, binding = '', agent } = record;
    if (isJobsOwn(record))
      await this.#denied.write(keyOf('denied', binding), () => ({ id }), {
        agent,
        isUnderWay: true,
      });
  }

  async lastDenied(binding: string, deadline: number): Promise<Found> {
    const stored = await this.#denied.get(keyOf('denied', binding), deadline);
    if (!stored) return storeAway();

    return stored.value ? this.byId(stored.value.id, deadline) : { ok: true, data: undefined };
  }

  async snapshotOf(runId: string, deadline: number): Promise<Outcome<SnapshotState | undefined>> {
    const stored = await this.#runs.get(keyOf('run', runId), deadline);
    return stored ? { ok: true, data: stored.value } : storeAway();
  }

  /** `latest` is asked again whenever another write came first, so the newest state is what stays. */
  async saveSnapshot(
    runId: string,
    latest: () => SnapshotState,
    options: { agent: string; deadline: number },
  ): Promise<Outcome<undefined>> {
    const stored = await this.#runs.write(keyOf('run', runId), latest, {
      ...options,
      isUnderWay: true,
    });
    return stored?.ok ? { ok: true, data: undefined } : (stored ?? storeAway());
  }
}
