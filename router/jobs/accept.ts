import { NEW } from '../../bus/jetstream/store.js';
import { tooLarge } from '../../bus/messaging/messages.js';
import type { Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import type { Emit } from '../../contracts/messages/events.js';
import { steadyNow } from '../../util/clock.js';
import { randomHex } from '../../util/ids.js';
import { jsonSize } from '../../util/json.js';
import { snapshotOf } from '../context/snapshot.js';
import { storedKeyId } from '../keys/call-key.js';
import { conflict, fingerprintOf } from '../keys/key-record.js';
import { isUnderWay } from '../keys/under-way.js';
import type { MessageLimit } from '../pipeline/answer.js';
import { type Call, traceparentOf, viaOf } from '../pipeline/call.js';
import { type Result, withOutcome } from '../pipeline/result.js';
import { secretsToPassOn } from '../secrets/quotes.js';
import { type JobItem, type JobRecord, RECORD_BYTES, STORING_MS, storeAway } from './job-record.js';
import type { Jobs } from './jobs.js';

export interface AcceptNeeds {
  jobs: Pick<Jobs, 'store' | 'queue'>;
  emit: Emit;
  limits: MessageLimit;
}

/** The refusals that depend on a skill's version, state, input schema or policies, and so can change. */
const REFUSALS = /^(FORBIDDEN$|POLICY_DENIED$|SKILL_DISABLED$|INPUT_)/;

function itemOf(call: Call): JobItem {
  const { agent, user } = call;
  const job_id = storedKeyId(call) ?? randomHex();
  const { skill, version, timeout_ms, session_id, task_id, idempotency_key } = call.request;

  const request = {
    skill,
    version,
    timeout_ms,
    session_id,
    task_id,
    idempotency_key: idempotency_key ?? job_id,
    approval_id: call.request.approval_id,
    trace_id: call.traceId,
    traceparent: traceparentOf(call),
    via: viaOf(call),
    input: call.sent.value,
  };
  const snapshot = snapshotOf(call)?.state;
  const [owner, bind] = [call.parent?.skill?.manifest.owner, call.skill?.manifest.bind ?? {}];
  return { job_id, agent, user, owner, request, snapshot, bind, secrets: secretsToPassOn(call) };
}

const newRecord = (job_id: string, call: Call): JobRecord => ({
  job_id,
  skill: call.request.skill,
  state: 'queued',
  agent: call.agent,
  user: call.user?.id,
  trace_id: call.traceId,
  fingerprint: fingerprintOf(call),
  accepted_at: steadyNow(),
});

const perhapsQueued = (job_id: string) =>
  failure('OUTCOME_UNKNOWN', 'The job may or may not have been queued.', { details: { job_id } });

/** Each step may be repeated, so a call that is sent again finishes what the first began. */
export async function acceptJob(call: Call, { jobs, emit, limits }: AcceptNeeds): Promise<Outcome> {
  const { store, queue } = jobs;
  const item = itemOf(call);
  const [bytes, room] = [jsonSize(item), limits.maxPayload - RECORD_BYTES];
  if (bytes > room) return tooLarge('The job', bytes, room);

  const deadline = performance.now() + STORING_MS;
  const fresh = newRecord(item.job_id, call);
  const { job_id, trace_id, agent, user, skill } = fresh;

  const options = { agent, isUnderWay: isUnderWay(call), deadline, guess: NEW };
  const written = await store.write(job_id, (known) => (known ? undefined : fresh), options);
  if (written && !written.ok) return written;

  const stored = written?.data;
  if (!stored?.value) return storeAway();
  if (stored.value.fingerprint !== fresh.fingerprint) return conflict();

  // The queue drops duplicates by this id. It includes the time, since a freed key may name a new job.
  const messageId = `${job_id}.${stored.value.accepted_at}`;
  const added =
    stored.value.state === 'queued'
      ? await queue.add(messageId, item, deadline, {
          agent,
          isUnderWay: options.isUnderWay || !stored.written,
        })
      : 'stored';
  if (added === 'unsure') return perhapsQueued(job_id);

  if (added !== 'stored') {
    if (stored.written)
      await store.update(job_id, (it) => (it?.state === 'queued' ? null : undefined));
    return added;
  }

  if (stored.written) emit({ type: 'job.queued', job_id, trace_id, agent, user, skill });
  call.history.addToEvent({ job_id, queued: true });
  return { ok: true, data: { job_id } };
}

/** A repeat gets the id of its job, even if a new one would now be refused, as after a rollback. */
export async function unlessAccepted(result: Result, needs: AcceptNeeds): Promise<Result> {
  const { call, outcome } = result;
  const jobId = storedKeyId(call);
  if (outcome.ok || !REFUSALS.test(outcome.error.code) || !jobId) return result;

  const stored = await needs.jobs.store.get(jobId, performance.now() + STORING_MS);
  if (!stored) return withOutcome(result, storeAway());
  return stored.value ? withOutcome(result, await acceptJob(call, needs)) : result;
}
