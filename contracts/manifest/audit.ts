import type { AuditLevel } from '../messages/audit-level.js';
import type { Manifest } from './manifest.js';

const ORDER: AuditLevel[] = ['none', 'summary', 'full'];

export const higherLevel = (one: AuditLevel, other: AuditLevel): AuditLevel =>
  ORDER.indexOf(one) > ORDER.indexOf(other) ? one : other;

/** The level of a call, unless a policy sets another. A stored manifest never holds this default. */
export const auditLevelOf = ({ audit, category }: Manifest, neededApproval: boolean): AuditLevel =>
  audit ?? (category === 'operation' || neededApproval ? 'full' : 'none');
