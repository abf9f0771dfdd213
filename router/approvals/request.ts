import { tooLarge } from '../../bus/messaging/messages.js';
import type { Failure } from '../../contracts/answer.js';
import { cancelled, failure } from '../../contracts/errors.js';
import { DEFAULT_CONFIRM_TTL_MS } from '../../contracts/limits.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { approvalTime } from '../../contracts/manifest/safeguards.js';
import type { Emit } from '../../contracts/messages/events.js';
import { belongsTo, namesOf } from '../../contracts/messages/user.js';
import { steadyNow } from '../../util/clock.js';
import { randomHex } from '../../util/ids.js';
import { jsonSize } from '../../util/json.js';
import type { MessageLimit } from '../pipeline/answer.js';
import type { Call } from '../pipeline/call.js';
import type { Handler } from '../pipeline/feature.js';
import { askingPolicies } from '../policies/matches.js';
import type { Catalogue } from '../registry/catalogue.js';
import { maskedMembers } from '../secrets/for-approvers.js';
import { secretsOf } from '../secrets/secrets.js';
import { withUserValues } from '../secrets/user-values.js';
import type { Approvals } from './approvals.js';
import { type ApprovalRecord, stateOf } from './records.js';
import type { Subject } from './subject.js';
import { summarise, summaryForAgent } from './summary.js';

/** Room for the rest of a record, beside its values. */
const RECORD_BYTES = 20_000;

export interface RequestNeeds {
  approvals: Approvals;
  catalogue: Catalogue;
  emit: Emit;
  limits: MessageLimit;
}

/** Why an approval in this state does not let a call through. */
export function refusalBy(record: ApprovalRecord, note = ''): Failure {
  const { approval_id, skill, expires_at, approver, reason } = record;
  const [state, summary] = [stateOf(record), record.agent_summary ?? record.summary];

  if (state === 'denied') {
    return failure(
      'APPROVAL_DENIED',
      `${approver} denied this call${reason ? `: ${reason}` : '.'}`,
      { details: { approval_id } },
    );
  }
  if (state !== 'pending')
    return failure('APPROVAL_EXPIRED', `The approval is ${state}.`, { details: { approval_id } });

  const message = `${note}${skill} needs a person's approval. ${summary}`;
  return failure('CONFIRMATION_REQUIRED', message, {
    details: { approval_id, summary, expires_at },
  });
}

/** Asks a person to approve calls of one version. */
export function requester(manifest: Manifest, needs: RequestNeeds) {
  const {
    approvals: { records },
    catalogue,
    emit,
    limits,
  } = needs;
  const { name: skill, version } = manifest;

  /** Naming an earlier release does not make an approval last longer. Nor can a manifest lengthen a policy's. */
  function timeToLive(call: Call): number {
    const longest = askingPolicies(call).length > 0 ? DEFAULT_CONFIRM_TTL_MS : Infinity;
    const serving = catalogue.current(skill)?.manifest;
    return Math.min(
      longest,
      approvalTime(manifest),
      serving?.confirm ? approvalTime(serving) : Infinity,
    );
  }

  /** Tells a caller that names an approval of this skill why it is being asked again. */
  async function noteOnNamed(call: Call, { binding }: Subject) {
    const { request, deadline } = call;
    const found = request.approval_id
      ? await records.byId(request.approval_id, deadline.at)
      : undefined;
    const named = found?.ok ? found.data : undefined;
    if (!named || !belongsTo(named, call) || named.skill !== skill) return '';

    return named.binding && named.binding !== binding
      ? `Approval ${named.approval_id} is for another input, session, context or version. `
      : '';
  }

  /** Stores a new request in place of `latest`, and gives the failure that tells the caller to wait. */
  async function ask(
    call: Call,
    subject: Subject,
    next: Handler,
    latest?: ApprovalRecord,
  ): Promise<Failure> {
    const { values, snapshot, binding, key, job } = subject;
    if (call.isCancelled()) return cancelled();

    const { user } = snapshot;
    const knowing = withUserValues(call, { manifest, user }, needs);
    const masked = maskedMembers(knowing, manifest, user);

    const bytes = jsonSize(values) + jsonSize(masked);
    const room = Math.max(limits.maxPayload - RECORD_BYTES, Math.floor(limits.maxPayload / 4));
    if (bytes > room) return tooLarge('The input and context kept for approval', bytes, room);

    const summary = await summarise(next, call, snapshot);
    if (!summary.ok) return summary;

    const about = {
      approval_id: key + randomHex().slice(0, 8),
      trace_id: call.traceId,
      ...namesOf(call),
      skill,
    };
    const fresh: ApprovalRecord = {
      ...about,
      state: 'pending',
      version,
      ...values,
      binding,
      summary: summary.data,
      agent_summary:
        summaryForAgent(manifest, call.input) ?? secretsOf(call)?.all.text(summary.data),
      masked,
      expires_at: new Date(steadyNow() + timeToLive(call)).toISOString(),
      job_id: job?.id,
      after_cancel: job?.isCancelled || undefined,
    };

    const stored = await records.add(fresh, latest, {
      isUnderWay: Boolean(call.job || call.step),
      deadline: call.deadline.at,
    });
    if (!stored.ok) return stored;

    if (stored.data.approval_id === about.approval_id)
      emit({ type: 'approval.requested', ...about, call_id: call.callId });
    return refusalBy({ ...stored.data, state: 'pending' }, await noteOnNamed(call, subject));
  }

  return { ask, noteOnNamed };
}
