import { isUnheard } from '../../contracts/errors.js';
import type { AuditEnd, AuditStart } from '../../contracts/messages/audit.js';
import type { AuditLevel } from '../../contracts/messages/audit-level.js';
import { clip } from '../../util/text.js';
import { approvalOf } from '../approvals/grant.js';
import { storedKeyId } from '../keys/call-key.js';
import { isUnfinished } from '../keys/durable-run.js';
import type { MessageLimit } from '../pipeline/answer.js';
import { type Call, primaryOf } from '../pipeline/call.js';
import type { Result } from '../pipeline/result.js';
import { maskedMessage, masksOf, WHOLE } from '../records/masks.js';
import { nextRecordId } from './entry.js';
import { fitted } from './values.js';

const MOST_GROUPS = 100;
const LONGEST_MESSAGE = 2000;

/** A fallback has another skill's input and output, whose secrets its own schemas may not mark. */
function masksFor(call: Call): ReturnType<typeof masksOf>[] {
  const primary = primaryOf(call);
  const own = call.skill ? [masksOf(call.skill.manifest)] : [];
  return primary ? [...own, ...masksFor(primary)] : own;
}

function recorded(call: Call, side: 'input' | 'output', value: unknown, limits: MessageLimit) {
  return fitted(
    masksFor(call).reduce((it, masks) => masks[side](call, it, WHOLE), value),
    limits,
  );
}

/** The input is what the skill gets: mended, and with its defaults. */
export function startOf(call: Call, level: AuditLevel, limits: MessageLimit): AuditStart {
  const groups = call.user?.groups;
  const [input, input_cut] = level === 'full' ? recorded(call, 'input', call.input, limits) : [];

  return {
    id: nextRecordId(call),
    kind: 'call',
    agent: call.agent,
    user: call.user?.id,
    groups: groups?.slice(0, MOST_GROUPS),
    groups_cut: groups && groups.length > MOST_GROUPS ? groups.length : undefined,
    skill: call.skill?.manifest.name,
    version: call.skill?.manifest.version,
    ...approvalOf(call),
    trace_id: call.traceId,
    parent_call_id: call.parent?.callId,
    step: call.step,
    fallback: call.isFallback || undefined,
    job_id: call.job?.id,
    key_id: storedKeyId(call),
    input,
    input_cut,
  };
}

function outcomeOf(result: Result): AuditEnd['outcome'] {
  const { outcome, effect, attempt } = result;
  if (outcome.ok) return 'ok';
  if (isUnfinished(result)) return 'unknown';
  if (effect !== 'possible') return 'failed';

  return attempt?.silence || isUnheard(outcome) ? 'unknown' : 'failed';
}

export function endOf(result: Result, level: AuditLevel, limits: MessageLimit): AuditEnd {
  const { call, outcome, effect } = result;
  const end: AuditEnd = { outcome: outcomeOf(result), effect };

  if (!outcome.ok) {
    const { code, message } = outcome.error;
    const isKept = level === 'full' && !masksFor(call).some((it) => it.hidesMessage);
    return {
      ...end,
      error_code: code,
      policy: call.history.eventFields?.refused_by,
      ...(isKept && { message: clip(maskedMessage(call, message), LONGEST_MESSAGE) }),
    };
  }
  if (level !== 'full') return end;

  const [output, output_cut] = recorded(call, 'output', outcome.data, limits);
  return { ...end, output, output_cut };
}
