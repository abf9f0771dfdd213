import type { AuditLog } from '../../bus/audit/log.js';
import type { Failure } from '../../contracts/answer.js';
import { isUnderWay } from '../keys/under-way.js';
import type { EndedCall } from '../pipeline/answer.js';
import type { Call } from '../pipeline/call.js';
import type { Feature, Phases } from '../pipeline/feature.js';
import type { Result } from '../pipeline/result.js';
import { isHookCall } from '../policies/hook-call.js';
import { endOf, startOf } from './call-record.js';
import { levelOf } from './choose-level.js';
import { ENTRIES } from './entry.js';
import { type RefusalNeeds, refusalRecorder } from './refusals.js';
import type { RoomWarnings } from './warnings.js';

export interface AuditNeeds extends RefusalNeeds {
  auditRoom: RoomWarnings;
}

/**
 * A call that has a record and has not started may go on as another version, under another approval,
 * or to the result of a router that took its key over. None of these must pass for this record's outcome.
 */
function endIfNotStarted(result: Result, auditLog: AuditLog): undefined {
  const { call, outcome, started, attempt, isPaused } = result;
  const own = ENTRIES.get(call.history)?.own;
  if (!own || outcome.ok || started || attempt?.started || isPaused !== undefined) return;

  ENTRIES.delete(call.history);
  auditLog.end(own, { outcome: 'failed', effect: 'none', error_code: outcome.error.code });
}

/**
 * Stores a call's audit record just before its first request leaves, or its fallback's. So a call
 * that is refused on the way, or answered from a key or the cache, writes nothing.
 */
export const audit = {
  name: 'audit',
  inShadows: false,
  inTests: false,

  phasesFor({ manifest }, { auditLog, auditRoom, catalogue, limits }: AuditNeeds): Phases {
    async function begin(call: Call): Promise<Failure | undefined> {
      // A hook is given another skill's values, whose secrets its own schemas do not mark.
      const level = isHookCall(call) ? 'summary' : levelOf(call, manifest, catalogue);
      const room = { agent: call.agent, level: isUnderWay(call) ? 'large' : 'new' } as const;

      const own = await auditLog.begin(startOf(call, level, limits), room, call.deadline.at);
      if ('error' in own) return own;

      auditRoom.check(call.agent);
      ENTRIES.set(call.history, { ref: { id: own.id, level }, own });
      return undefined;
    }

    return {
      appliesTo: (call) => !call.op && levelOf(call, manifest, catalogue) !== 'none',

      // A request with an `op` is a dry run, or undoes an attempt that is on record.
      beforeSend: (call, { request }) =>
        request.op || ENTRIES.has(call.history) ? undefined : begin(call),

      settle: (result) => endIfNotStarted(result, auditLog),
    };
  },
} satisfies Feature;

/** Completes each ended call's record, with what the caller is told once all masks have been applied. */
export function outcomeRecorder(needs: AuditNeeds): (ended: EndedCall) => void {
  const { auditLog, limits } = needs;
  const recordRefusal = refusalRecorder(needs);

  return ({ result }) => {
    const entry = ENTRIES.get(result.call.history);
    if (!entry) return recordRefusal(result);

    const { ref, own } = entry;
    const end = endOf(result, ref.level, limits);

    if (own) auditLog.end(own, end);
    else if (end.outcome !== 'unknown')
      auditLog.resolve(ref.id, { ...end, resolved: 'recovered' }, result.call.agent);
  };
}
