import type { Failure, Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import type { JsonObject } from '../../util/json.js';
import type { Call } from '../pipeline/call.js';
import { includes, isEmpty, type Keys, omit, pick, type Reads } from './reads.js';
import { type SnapshotState, snapshotOf, type ZoneServices } from './snapshot.js';
import { type TaskView, type ZoneRecord, zoneOf } from './zone.js';

/** A version that was registered after the snapshot was taken may read a key that it lacks. */
function refusalOf(call: Call, stored: JsonObject, covered: Keys): Failure | undefined {
  const keys = Object.keys(omit(stored, covered)).slice(0, 5);
  if (keys.length === 0) return undefined;

  const message = `${call.request.skill} now reads ${keys.join(', ')}, which no version did when the call began.`;
  return failure('CONTEXT_CONFLICT', message, { details: { keys } });
}

/** Some keys of the call's user zone. There are none for a call without a session. */
export async function readUser(
  call: Call,
  keys: Keys,
  { zones }: ZoneServices,
): Promise<Outcome<JsonObject>> {
  const { request, deadline } = call;
  if (request.session_id === undefined || isEmpty(keys)) return { ok: true, data: {} };

  const record = await zones.user.read(zoneOf(call, request.session_id), deadline.at);
  if (!record.ok) return record;

  const stored = pick(record.data.values, keys);
  const fixed = snapshotOf(call)?.state;
  if (!fixed) return { ok: true, data: stored };

  return refusalOf(call, stored, fixed.reads.user) ?? { ok: true, data: pick(fixed.user, keys) };
}

/** The task as a call that reads `keys` sees it: as stored, but for what its snapshot holds. */
export function taskView(call: Call, record: TaskView, keys: Keys): Outcome<TaskView> {
  const fixed = snapshotOf(call)?.state;
  if (!fixed) return { ok: true, data: record };

  const covered = fixed.reads.task;
  const others = Object.keys(record.values).filter((key) => !includes(covered, key));
  const data = {
    ...record,
    values: { ...pick(record.values, others), ...fixed.task },
    stamps: { ...pick(record.stamps, others), ...fixed.stamps },
  };
  return refusalOf(call, pick(record.values, keys), covered) ?? { ok: true, data };
}

async function readTask(
  call: Call,
  keys: Keys,
  { zones }: ZoneServices,
): Promise<Outcome<Pick<ZoneRecord, 'values' | 'stamps'>>> {
  const { request, deadline } = call;
  if (request.task_id === undefined || isEmpty(keys))
    return { ok: true, data: { values: {}, stamps: {} } };

  const record = await zones.task.read(zoneOf(call, request.task_id), deadline.at);
  return record.ok ? taskView(call, record.data, keys) : record;
}

/** Reads, once, every value that the call can come to read. */
export async function takeSnapshot(
  call: Call,
  reads: Reads,
  services: ZoneServices,
): Promise<Outcome<SnapshotState>> {
  const [user, task] = await Promise.all([
    readUser(call, reads.user, services),
    readTask(call, reads.task, services),
  ]);
  if (!user.ok) return user;
  if (!task.ok) return task;

  const data = {
    reads,
    task_id: call.request.task_id,
    user: user.data,
    task: pick(task.data.values, reads.task),
    stamps: pick(task.data.stamps, reads.task),
  };
  return { ok: true, data };
}
