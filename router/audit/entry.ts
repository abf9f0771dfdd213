import type { OpenRecord } from '../../bus/audit/log.js';
import type { AuditLevel } from '../../contracts/messages/audit-level.js';
import type { Call, History } from '../pipeline/call.js';

/** Names an audit record. An idempotency key keeps this, so that a repeat can complete the record. */
export interface AuditRef {
  id: string;
  level: AuditLevel;
}

interface Entry {
  ref: AuditRef;
  /** Undefined if the record is an earlier call's. */
  own?: OpenRecord;
}

/** The record that each call's outcome goes to. All attempts of a version share one. */
export const ENTRIES = new WeakMap<History, Entry>();

const RECORDS_BEGUN = new WeakMap<History, number>();

/** The store takes a message with an id that it has seen for a repeat, so no id is given twice. */
export function nextRecordId({ history, callId }: Call): string {
  const count = (RECORDS_BEGUN.get(history) ?? 0) + 1;

  RECORDS_BEGUN.set(history, count);
  return count === 1 ? callId : `${callId}-${count}`;
}

export const ownRecordOf = ({ history }: Call): AuditRef | undefined => {
  const entry = ENTRIES.get(history);
  return entry?.own && entry.ref;
};

/** For a call that finds or finishes the work of an earlier one. That stays one record. */
export function continueRecord({ history }: Call, ref: AuditRef | undefined): void {
  if (ref && !ENTRIES.has(history)) ENTRIES.set(history, { ref });
}
