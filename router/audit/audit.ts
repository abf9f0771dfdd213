import type { Failure } from '../../contracts/answer.js';
import { isUnderWay } from '../keys/under-way.js';
import type { EndedCall } from '../pipeline/answer.js';
import type { Call } from '../pipeline/call.js';
import type { Feature, Phases } from '../pipeline/feature.js';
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
