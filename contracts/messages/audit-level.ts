import type { Static } from '@sinclair/typebox';
import { OneOf } from '../fields.js';

/** How much of a call goes on the audit record. */
export const AuditLevel = OneOf('none', 'summary', 'full');
export type AuditLevel = Static<typeof AuditLevel>;

/** From the least on record to the most. */
export const AUDIT_LEVELS: AuditLevel[] = AuditLevel.enum;
