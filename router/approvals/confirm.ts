import { tooLarge } from '../../bus/messages.js';
import type { Failure, Outcome } from '../../contracts/answer.js';
import { failure, isCatalogued } from '../../contracts/errors.js';
import { condition } from '../../contracts/expression.js';
import { randomHex } from '../../contracts/ids.js';
import { canonicalJson, isObject, jsonSize, sha256 } from '../../contracts/json.js';
import { clip } from '../../contracts/text.js';
import { type Call, type Gate, type Stage, surroundingsOf } from '../pipeline/call.js';
import {
  type ApprovalRecord,
  type Approvals,
  BINDING_LENGTH,
  stateOf,
  storeAway,
} from './approvals.js';

const DEFAULT_TTL_MS = 60 * 60 * 1000;
const MOST_SUMMARY_CHARACTERS = 2000;
/** Room for the rest of a record, beside its input. */
const RECORD_BYTES = 10_000;

/** Why an approval in this state does not let a call through. */
function refusalBy(record: ApprovalRecord): Failure {
  const { approval_id, skill, summary, expires_at, approver, reason } = record;
  const state = stateOf(record);

  if (state === 'denied') {
    return failure(
      'APPROVAL_DENIED',
      `${approver} denied this call${reason ? `: ${reason}` : '.'}`,
      { details: { approval_id } },
    );
  }
  if (state !== 'pending')
    return failure('APPROVAL_EXPIRED', `The approval is ${state}.`, { details: { approval_id } });

  return failure('CONFIRMATION_REQUIRED', `${skill} needs a person's approval. ${summary}`, {
    details: { approval_id, summary, expires_at },
  });
}

/**
 * An approval is found by what it approves: agent, skill, version and input. So it holds for a
 * nested call or a fallback too, which no caller can hand an id.
 */
export const confirm: Stage<{ approvals: Approvals }> = (
  next,
  { manifest },
  { approvals: { store }, emit, limits },
) => {
  const { name: skill, version, confirm, confirm_ttl_ms = DEFAULT_TTL_MS } = manifest;
  if (!confirm) return next;

  const isNeeded = confirm === true ? () => true : condition(confirm);

  /** A call that the skill's own checks refuse is not worth a person's time. */
  async function summarise(call: Call): Promise<Outcome<string>> {
    const request = { ...call.request, dry_run: true };
    const dryRun = await next({
      ...call,
      request,
      op: 'dry_run',
      gates: [],
      runners: [],
      warnings: [],
    });

    if (!dryRun.ok) {
      const { code } = dryRun.error;
      const isVerdict =
        code.startsWith('INPUT_') ||
        ['RATE_LIMITED', 'CANCELLED'].includes(code) ||
        !isCatalogued(code);
      return isVerdict ? dryRun : { ok: true, data: `No dry run could be made (${code}).` };
    }

    const account = (isObject(dryRun.data) && dryRun.data.summary) || dryRun.data;
    return {
      ok: true,
      data: clip(
        typeof account === 'string' ? account : JSON.stringify(account),
        MOST_SUMMARY_CHARACTERS,
      ),
    };
  }

  async function ask(call: Call, key: string, replaced: string | undefined): Promise<Outcome> {
    const [bytes, room] = [jsonSize(call.input), limits.maxPayload - RECORD_BYTES];
    if (bytes > room) return tooLarge('An input that is kept for approval', bytes, room);

    const summary = await summarise(call);
    if (!summary.ok) return summary;

    const about = {
      approval_id: key + randomHex().slice(0, 8),
      trace_id: call.traceId,
      agent: call.agent,
      skill,
    };
    const expires_at = new Date(Date.now() + confirm_ttl_ms).toISOString();
    const fresh: ApprovalRecord = {
      ...about,
      state: 'pending',
      version,
      input: call.input,
      summary: summary.data,
      expires_at,
    };

    const stored = await store.update(
      key,
      (record) => (!record || record.approval_id === replaced ? fresh : undefined),
      call.deadline,
    );
    if (!stored?.value) return storeAway();

    if (stored.value.approval_id === about.approval_id)
      emit({ type: 'approval.requested', ...about });
    return refusalBy({ ...stored.value, state: 'pending' });
  }

  /** Spends the approval as the request leaves, and gives it back if nothing then started. */
  async function proceed(call: Call, key: string, id: string, spender: string): Promise<Outcome> {
    const isMine = (record?: ApprovalRecord) =>
      record?.approval_id === id && record.spent_by === spender;
    let tried = false;

    const spend: Gate = async () => {
      tried = true;
      const stored = await store.update(
        key,
        (record) =>
          record?.approval_id === id && stateOf(record) === 'approved'
            ? { ...record, state: 'spent', spent_by: spender }
            : undefined,
        call.deadline,
      );

      if (!stored?.value) return storeAway();
      return isMine(stored.value) ? undefined : refusalBy(stored.value);
    };

    const { gates } = call;
    call.gates = [spend, ...gates];
    const outcome = await next(call);
    call.gates = gates;

    if (tried && !outcome.ok && !call.started && !call.run?.isUnfinished) {
      await store.update(key, (record) =>
        record && isMine(record)
          ? { ...record, state: 'approved', spent_by: undefined }
          : undefined,
      );
    }
    return outcome;
  }

  return async (call) => {
    // A condition that cannot be decided asks a person.
    if (call.op || isNeeded(call.input) === false) return next(call);

    const approved = [
      call.agent,
      skill,
      version,
      call.input,
      surroundingsOf(call),
      manifest.context && call.request.task_id,
    ];
    const key = sha256(canonicalJson(approved)).slice(0, BINDING_LENGTH);
    const stored = await store.get(key, call.deadline);
    if (!stored) return storeAway();

    const record = stored.value;
    if (!record) return ask(call, key, undefined);

    const [state, spender] = [stateOf(record), call.keyId ?? call.callId];
    const wasSpentOnThis =
      record.spent_by === spender &&
      (call.run?.isResumed || Date.parse(record.expires_at) > Date.now());
    if (state === 'approved' || wasSpentOnThis)
      return proceed(call, key, record.approval_id, spender);

    const isOver = state === 'spent' || state === 'expired';
    return isOver && call.request.approval_id !== record.approval_id
      ? ask(call, key, record.approval_id)
      : refusalBy(record);
  };
};
