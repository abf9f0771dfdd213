import type { EffectReport } from '../../contracts/answer.js';
import { unstarted, type Verdict } from '../host.js';
import { localFailure, unreachable } from './failures.js';
import type { NoAnswer, RemoteAnswer } from './gateway.js';

const MOST_WARNINGS = 32;

type Failed = Extract<RemoteAnswer, { ok: false }>;

const REFUSED = { started: false, effect: 'none', unfinished: false, held_key: false } as const;
const MAY_HAVE_RUN = { ...REFUSED, started: true, effect: 'possible' } as const;

function reportOf({ error, call_id, effect_report }: Failed): EffectReport {
  // A call that is refused since the first under its key is still running has not started itself.
  if (error.code === 'OUTCOME_UNKNOWN' && !effect_report?.started) return MAY_HAVE_RUN;
  if (effect_report?.unfinished) return { ...effect_report, started: true };

  // What has no `call_id` is from the gateway, and has not reached a router.
  return effect_report ?? (call_id ? MAY_HAVE_RUN : REFUSED);
}

/** Whether the other mesh may have taken the call, and we have not heard what came of it. */
export const isLost = (reply: RemoteAnswer | NoAnswer): boolean =>
  'cause' in reply
    ? reply.mayHaveArrived
    : !reply.ok && !reply.call_id && reply.error.code === 'OUTCOME_UNKNOWN';

/**
 * Whether a reply also answers for an earlier request under the same key. A refusal does only if it
 * has found the key unused and will stand: the earlier request may still be on its way.
 */
export function settlesDoubt(reply: RemoteAnswer | NoAnswer): boolean {
  if ('cause' in reply || isLost(reply)) return false;
  if (reply.ok) return true;

  const { started, held_key } = reportOf(reply);
  return started || (held_key && !reply.error.retryable);
}

export function verdictOf(reply: RemoteAnswer | NoAnswer, mesh: string): Verdict {
  if ('cause' in reply) return unstarted(unreachable(mesh, reply.cause));

  const warnings = reply.warnings?.slice(0, MOST_WARNINGS);
  if (reply.ok) return { ok: true, data: reply.data, warnings };

  const { started, effect, unfinished } = reportOf(reply);
  const failed = localFailure(reply.error, mesh, started);
  return started ? { ...failed, effect, unfinished, warnings } : unstarted(failed);
}
