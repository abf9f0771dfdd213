import type { Static } from '@sinclair/typebox';
import { OneOf } from '../fields.js';

/** How much of a call goes on the audit record. */
export const AuditLevel = OneOf('none', 'summary', 'full');
export type AuditLevel = Static<typeof AuditLevel>;
