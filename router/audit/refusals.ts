import type { AuditLog } from '../../bus/audit/log.js';
import type { MessageLimit } from '../pipeline/answer.js';
import type { Result } from '../pipeline/result.js';
import type { Catalogue } from '../registry/catalogue.js';
import { startOf } from './call-record.js';
import { levelOf } from './choose-level.js';

const PERIOD_MS = 60_000;
const MOST_OF_AN_AGENT = 60;
const MOST_AGENTS = 1000;

export interface RefusalNeeds {
  auditLog: AuditLog;
  catalogue: Catalogue;
  limits: MessageLimit;
}

/**
 * Records that a policy has refused a call which would have been audited. Anybody can cause a refusal,
 * so these have no input, a limit for each minute, and a small quota that is not the one for calls.
 */
export function refusalRecorder({ auditLog, catalogue, limits }: RefusalNeeds) {
  const counts = new Map<string, number>();
  let periodEnd = 0;

  function mayRecord(agent: string): boolean {
    if (performance.now() >= periodEnd) {
      counts.clear();
      periodEnd = performance.now() + PERIOD_MS;
    }

    const count = counts.get(agent) ?? 0;
    if (count === 0 ? counts.size >= MOST_AGENTS : count >= MOST_OF_AN_AGENT) return false;

    counts.set(agent, count + 1);
    return true;
  }

  return ({ call, outcome, started }: Result): void => {
    const policy = call.history.eventFields?.refused_by;
    if (!policy || outcome.ok || started || call.op) return;

    const manifest = call.skill?.manifest;
    if (!manifest || levelOf(call, manifest, catalogue, Boolean(manifest.confirm)) === 'none')
      return;
    if (!mayRecord(call.agent)) return;

    auditLog.addIfPossible(
      startOf(call, 'summary', limits),
      { outcome: 'refused', effect: 'none', error_code: outcome.error.code, policy },
      { agent: `${call.agent}/refusals`, level: 'spare' },
    );
  };
}
