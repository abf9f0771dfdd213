import type { Outcome } from '../../contracts/answer.js';
import { steadyNow } from '../../util/clock.js';
import { isEmpty } from '../context/reads.js';
import { storedKeyId } from '../keys/call-key.js';
import { ancestryOf, type Call } from '../pipeline/call.js';
import type { Approvals } from './approvals.js';
import { type ApprovalRecord, isOpen, stateOf } from './records.js';
import type { Subject } from './subject.js';

type Found = Outcome<ApprovalRecord | undefined>;

const NONE = { ok: true, data: undefined } as const;

export const spenderOf = (call: Call) => storedKeyId(call) ?? call.callId;

/** It is approved, or an earlier attempt of this very call has spent it. */
export const letsThrough = (record: ApprovalRecord, call: Call) =>
  stateOf(record) === 'approved' ||
  (record.spent_by === spenderOf(call) && Date.parse(record.expires_at) > steadyNow());

/** Whether the request decides what becomes of the call. If none does, the call asks anew. */
function isInForce(record: ApprovalRecord, call: Call): boolean {
  const state = stateOf(record);
  if (letsThrough(record, call) || state === 'pending' || state === 'denied') return true;

  // A job whose approval went to another call asks again, and only expiry ends it.
  const isNamed = call.request.approval_id === record.approval_id;
  return isNamed && (!call.job || state === 'expired');
}

/** Finds the request that decides what becomes of a call. */
export function lookup({ records, withdrawal }: Approvals) {
  async function reviewed(finding: Promise<Found>, { deadline }: Call): Promise<Found> {
    const found = await finding;
    return found.ok && found.data ? withdrawal.review(found.data, deadline.at) : found;
  }

  /** A job may spend what a plain call was granted, but waits for such a request only if it names it. */
  async function ofPlainCall(call: Call, { key, binding }: Subject): Promise<Found> {
    if (key === binding) return NONE;

    const found = await reviewed(records.at(binding, call.deadline.at), call);
    if (!found.ok || !found.data) return found;

    const isNamed = call.request.approval_id === found.data.approval_id;
    return stateOf(found.data) === 'pending' && !isNamed ? NONE : found;
  }

  /** The denial of a job's request holds for every call that is alike. */
  async function ofOtherJob(call: Call, { binding }: Subject): Promise<Found> {
    const found = await records.lastDenied(binding, call.deadline.at);
    return !found.ok || found.data?.state === 'denied' ? found : NONE;
  }

  /**
   * A request that the first release stored has no user, session, job or context values. So it counts
   * only for a call that reads no context, and that either names the request or has no session or job.
   */
  async function ofFirstRelease(call: Call, subject: Subject): Promise<Found> {
    if (call.user) return NONE;

    const found = await records.at(subject.firstReleaseKey, call.deadline.at);
    const record = found.ok ? found.data : undefined;
    if (!record || stateOf(record) === 'denied' || record.spent_by === spenderOf(call))
      return found;

    const { session_id, task_id } = call.request;
    const { reads } = subject.snapshot;
    const readsContext =
      (session_id !== undefined && !isEmpty(reads.user)) ||
      (task_id !== undefined && !isEmpty(reads.task));

    const isOwn =
      ancestryOf(call).some(({ request }) => request.approval_id === record.approval_id) ||
      // A job names one request only, though its parallel steps may wait for several.
      (call.job && call.parent && call.traceId === record.trace_id);
    // The key of a skill with `calls` held the session.
    const isSameSession = session_id === undefined || call.skill?.manifest.calls;
    if (!isOwn) return isSameSession && !readsContext && !call.job ? found : NONE;

    // Nothing tells whether the values are still those that it was asked with.
    return readsContext && isOpen(record) ? NONE : found;
  }

  return async function find(
    call: Call,
    subject: Subject,
  ): Promise<Outcome<{ inForce?: ApprovalRecord; latest?: ApprovalRecord }>> {
    const own = await reviewed(records.at(subject.key, call.deadline.at), call);
    if (!own.ok) return own;

    const latest = own.data;
    const current =
      latest?.binding === subject.binding && isInForce(latest, call) ? latest : undefined;

    // A call that has asked anew may still spend an earlier approval, if it names that.
    const named = call.request.approval_id;
    const namesAnother = current?.state === 'pending' && named && named !== current.approval_id;
    if (current && !namesAnother) return { ok: true, data: { inForce: current } };

    for (const source of [ofPlainCall, ofOtherJob, ofFirstRelease]) {
      const found = await source(call, subject);
      if (!found.ok) return found;

      const record = found.data;
      if (!record || !isInForce(record, call)) continue;
      if (!current || (record.approval_id === named && letsThrough(record, call)))
        return { ok: true, data: { inForce: record, latest } };
    }
    return { ok: true, data: current ? { inForce: current } : { latest } };
  };
}
