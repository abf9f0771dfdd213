import type { AuditLevel } from '../../contracts/messages/audit-level.js';
import { Attachment } from '../pipeline/attachment.js';

/** The level that a policy has set for a call. It overrides the manifest's. */
export const AUDIT_LEVEL = new Attachment<AuditLevel>();
