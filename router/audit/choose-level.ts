import { auditLevelOf, higherLevel } from '../../contracts/manifest/audit.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import type { AuditLevel } from '../../contracts/messages/audit-level.js';
import { approvalOf } from '../approvals/grant.js';
import type { Call } from '../pipeline/call.js';
import type { Catalogue } from '../registry/catalogue.js';
import { AUDIT_LEVEL } from './level.js';

/** The serving version's level is the least for all, so asking for another gets round nothing. */
export function levelOf(
  call: Call,
  manifest: Manifest,
  catalogue: Catalogue,
  neededApproval = approvalOf(call) !== undefined,
): AuditLevel {
  const set = AUDIT_LEVEL.of(call);
  if (set) return set;

  const own = auditLevelOf(manifest, neededApproval);
  const serving = catalogue.current(manifest.name)?.manifest ?? manifest;
  return serving === manifest ? own : higherLevel(own, auditLevelOf(serving, neededApproval));
}
