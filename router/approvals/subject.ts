import type { Manifest } from '../../contracts/manifest/manifest.js';
import type { Approval } from '../../contracts/messages/approval.js';
import { canonicalJson, sha256 } from '../../util/json.js';
import { zoneIdsOf } from '../context/reads.js';
import type { SnapshotState } from '../context/snapshot.js';
import { ancestryOf, type Call, viaOf } from '../pipeline/call.js';
import { KEY_LENGTH } from './records.js';

/** What a call needs an approval for. */
export interface Subject {
  /** What the approver is shown. */
  values: Pick<Approval, 'user' | 'groups' | 'input' | 'session_id' | 'task_id' | 'context'>;
  snapshot: SnapshotState;
  /** The hash of the agent, skill, version and `values`. Calls that are no job ask under this key. */
  binding: string;
  /** Where its own request goes. A job has a key for each of its steps, and so shares no request. */
  key: string;
  /** Where release 0.1.0 put the request, whose hash left out the context and mostly the session. */
  firstReleaseKey: string;
  /** The job that it is part of, at any depth. */
  job?: { id: string; isCancelled: boolean };
}

const hashOf = (parts: unknown[]) => sha256(canonicalJson(parts)).slice(0, KEY_LENGTH);

function contextIn({ user, task }: SnapshotState): Approval['context'] {
  const zones = Object.entries({ user, task }).filter(([, it]) => Object.keys(it).length > 0);
  return zones.length > 0 ? Object.fromEntries(zones) : undefined;
}

export function subjectOf(call: Call, manifest: Manifest, snapshot: SnapshotState): Subject {
  const { agent, user, input, request } = call;
  const { name, version, context, calls } = manifest;

  const usesTask = context || calls || snapshot.reads.task.length > 0;
  const values = {
    user: user?.id,
    groups: user?.groups,
    input,
    session_id: request.session_id,
    task_id: usesTask ? request.task_id : undefined,
    context: contextIn(snapshot),
  };
  // Another mesh makes the calls of all its users as one agent, and only `via` tells them apart.
  const binding = hashOf([agent, name, version, values, ...(viaOf(call) ?? [])]);

  const line = ancestryOf(call);
  const [root = call] = line;
  const job = root.job && { id: root.job.id, isCancelled: root.isCancelled() };
  const place = line.map((it) => it.step ?? it.request.skill);

  return {
    values,
    snapshot,
    binding,
    // A skill's nested call cannot wait, so it is a repeat of the whole job that spends its approval.
    key: job && call.job ? hashOf([job.id, place]) : binding,
    firstReleaseKey: hashOf([
      agent,
      name,
      version,
      input,
      zoneIdsOf(call),
      context && request.task_id,
    ]),
    job,
  };
}
