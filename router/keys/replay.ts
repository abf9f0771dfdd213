import { failure } from '../../contracts/errors.js';
import { continueRecord } from '../audit/entry.js';
import { type Call, callWith } from '../pipeline/call.js';
import { notStarted, type Result, started } from '../pipeline/result.js';
import { warnOfMask } from '../policies/mask-warnings.js';
import { takeQuotes } from '../secrets/quotes.js';
import type { Access } from '../teams/access.js';
import { storedKeyId } from './call-key.js';
import { conflict, fingerprintOf, type KeyRecord } from './key-record.js';

export const stillRunning = (call: Call) =>
  failure(
    'OUTCOME_UNKNOWN',
    'The first call with this key is still running. Repeat it with the same key to get its result.',
    { details: { key_id: storedKeyId(call), running: true } },
  );

/** Answers a call whose key belongs to an earlier one. */
export function replay(call: Call, record: KeyRecord, access: Access): Result {
  if (record.fingerprint !== fingerprintOf(call)) return notStarted(call, conflict());
  if (!record.done) return notStarted(call, stillRunning(call));

  const { outcome, version, standInHadEffect = false, masked = [] } = takeQuotes(call, record.done);
  const first = access.resolve(call.rights, { skill: record.skill, version });
  const skill = first.ok ? first.data : call.skill;

  // The first call's router may have died after it stored the result, and before it stored the outcome.
  if (call.request.resent || call.job) continueRecord(call, record.audit);

  call.history.warnings.push({
    code: 'IDEMPOTENT_REPLAY',
    message: 'This is the result of an earlier call with the same key.',
  });
  for (const message of masked) warnOfMask(call, message);

  const hasEffects = standInHadEffect || !skill?.manifest.read_only;
  return started(callWith(call, { skill }), outcome, { hasEffects });
}
