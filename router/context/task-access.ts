import type { Warning } from '../../contracts/answer.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { valueAt } from '../../contracts/schema/walk.js';
import { newId } from '../../util/ids.js';
import { type JsonObject, sha256 } from '../../util/json.js';
import { Attachment } from '../pipeline/attachment.js';
import type { Call } from '../pipeline/call.js';
import { maskingPolicies } from '../policies/masks.js';
import { pick } from './reads.js';
import type { Snapshot, ZoneServices } from './snapshot.js';
import { type TaskView, type Zone, type ZoneId, type ZoneRecord, zoneOf } from './zone.js';
import { STORE_WAIT_MS } from './zones.js';

/** What another router needs to make a call's writes to its task, if the first router dies. */
export interface Origin extends Pick<ZoneRecord, 'epoch' | 'stamps'> {
  task_id: string;
  stamp: string;
  masks?: string[];
}

/** One call's reads of its task, and its writes to it. */
class TaskAccess {
  /** The keys that it may read, as they were when it began. */
  readonly task: JsonObject;
  /** What it leaves in its skill zone. */
  notes: JsonObject | undefined;
  /** How often it has written each set of keys. */
  readonly #writes = new Map<string, number>();

  constructor(
    private readonly zone: Zone,
    readonly place: ZoneId,
    readonly seen: TaskView,
    reads: readonly string[],
    private readonly by: { writer: string; trace_id: string; call_id: string },
    private readonly masks: string[] | undefined,
    private readonly stamp = newId(),
  ) {
    const present = reads.filter((key) => Object.hasOwn(seen.values, key));
    this.task = Object.fromEntries(present.map((key) => [key, seen.values[key]]));
  }

  /** `guarded` are the keys whose changes its writes must notice. */
  origin(guarded: readonly string[]): Origin {
    const { epoch, stamps } = this.seen;
    const { place, stamp, masks } = this;
    return { task_id: place.id, epoch, stamps: pick(stamps, [...guarded]), stamp, masks };
  }

  /** Writes nothing, and says so, if the task has ended or anyone else has changed a `guarded` key. */
  async write(
    values: JsonObject,
    snapshot: Snapshot | undefined,
    guarded = Object.keys(values),
  ): Promise<Warning | undefined> {
    const { zone, place, seen, by, masks } = this;

    const isKnown = (stamps: ZoneRecord['stamps'], key: string) => {
      const stamp = valueAt(stamps, [key]);
      return stamp === valueAt(seen.stamps, [key]) || `${stamp}`.startsWith(this.stamp);
    };
    const isChanged = ({ epoch, stamps }: ZoneRecord, key: string) =>
      epoch !== seen.epoch || !isKnown(stamps, key);

    // A write has the same stamp when it is replayed, in whatever order parallel steps then end.
    const keys = sha256(Object.keys(values).join()).slice(0, 8);
    const count = (this.#writes.get(keys) ?? 0) + 1;
    this.#writes.set(keys, count);

    const stamp = `${this.stamp}.${keys}.${count}`;
    const conflicts = (record: ZoneRecord) => guarded.filter((key) => isChanged(record, key));
    const deadline = performance.now() + STORE_WAIT_MS;

    const written = await zone.write(place, { values, stamp, by, masks, conflicts }, deadline);

    // Later steps of an approved call see the write even if an outsider's change kept it from the
    // task. Otherwise the agent could choose which of the call's own writes count.
    const conflictsWithOwnSteps = ({ state: { reads, stamps } }: Snapshot) =>
      reads.task.some((key) => Object.hasOwn(values, key) && !isKnown(stamps, key));
    const counts = snapshot && (written.ok || !conflictsWithOwnSteps(snapshot));

    if (counts && !(await snapshot.write(values, stamp))) {
      const message = 'If this workflow has to go on later, its steps may not see the write.';
      return { code: 'CONTEXT_NOT_WRITTEN', message };
    }
    if (written.ok) return undefined;

    const { code, message } = written.error;
    return { code: code === 'CONTEXT_CONFLICT' ? code : 'CONTEXT_NOT_WRITTEN', message };
  }
}

export const TASK_ACCESS = new Attachment<TaskAccess>();

type Writer = Pick<Manifest, 'name' | 'context'>;

type Visit = { task_id: string; seen: TaskView } & Partial<Pick<Origin, 'stamp' | 'masks'>>;

/** `stamp` and `masks` are given only by a call that goes on with an earlier one's writes. */
export function accessTask(
  call: Call,
  { name, context: { reads = [] } = {} }: Writer,
  { task_id, seen, stamp, masks = maskingPolicies(call) }: Visit,
  { zones }: ZoneServices,
): TaskAccess {
  const place = zoneOf(call, task_id);
  const by = { writer: name, trace_id: call.traceId, call_id: call.callId };
  return new TaskAccess(zones.task, place, seen, reads, by, masks[0] ? masks : undefined, stamp);
}

/** For a call that another router began. It reads nothing, and writes as that router would have. */
export function resumeAccess(call: Call, writer: Writer, origin: Origin, needs: ZoneServices) {
  const { task_id, epoch, stamps, stamp, masks } = origin;
  const seen = { epoch, stamps, values: {} };
  return accessTask(call, writer, { task_id, seen, stamp, masks }, needs);
}
