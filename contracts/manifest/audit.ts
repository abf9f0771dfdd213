import { AUDIT_LEVELS, type AuditLevel } from '../messages/audit-level.js';
import type { Manifest } from './manifest.js';

export const higherLevel = (one: AuditLevel, other: AuditLevel): AuditLevel =>
  AUDIT_LEVELS.indexOf(one) > AUDIT_LEVELS.indexOf(other) ? one : other;

/** The level of a call, unless a policy sets another. A stored manifest never holds this default. */
export const auditLevelOf = ({ audit, category }: Manifest, neededApproval: boolean): AuditLevel =>
  audit ?? (category === 'operation' || neededApproval ? 'full' : 'none');
