// What trace, stats and debug agree on about a call.
import { decodeTime, isValid } from 'ulid';
import { type CallEvent, isCallEvent, type MeshEvent } from '../contracts/messages/events.js';

/** A call counts as slow past this, unless its skill has an `slo`. */
export const SLOW_MS = 2000;

const BAD_REQUEST = /^(INPUT_.*|REQUEST_INVALID|CONTEXT_MISSING|IDEMPOTENCY_CONFLICT)$/;
const NOT_ALLOWED =
  /^(APPROVAL_.*|(CONFIRMATION|AUTHORIZATION)_REQUIRED|CANCELLED|SKILL_NOT_FOUND|POLICY_DENIED)$/;
const TURNED_AWAY = ['CIRCUIT_OPEN', 'RATE_LIMITED', 'SKILL_DISABLED'];

export const codeOf = (call: CallEvent): string | undefined =>
  call.type === 'call.failed' ? call.error_code : undefined;

export function hasBadArguments(call: CallEvent): boolean {
  const code = codeOf(call) ?? '';
  return BAD_REQUEST.test(code) || (code === 'PAYLOAD_TOO_LARGE' && call.attempts === 0);
}

/**
 * Whether a call failed because of its caller, a policy or a person's decision, and not because of the skill.
 */
export function wasRefused(call: CallEvent): boolean {
  const code = codeOf(call);
  if (code === undefined) return false;

  return (
    hasBadArguments(call) || NOT_ALLOWED.test(code) || (code === 'FORBIDDEN' && call.attempts === 0)
  );
}

/** Its name, or the version that it asked for, matched no skill. */
export const matchedNothing = (call: CallEvent): boolean =>
  codeOf(call) === 'SKILL_NOT_FOUND' && !call.version;

/**
 * Whether a call counts for latency. Rejected calls take no time, and would make a skill look
 * fastest during an outage.
 */
export const isTimed = (call: CallEvent): boolean =>
  !wasRefused(call) && !(call.attempts === 0 && TURNED_AWAY.includes(codeOf(call) ?? ''));

/**
 * False for a dry run, and for a call that only queued a job, whose work is recorded as another
 * call.
 */
export const isRealWork = (call: CallEvent): boolean => !call.dry_run && !call.queued;

/**
 * Picks the call that was the model's choice: the first that got feedback, or else the first of
 * all. Earlier calls are taken as preparation for it.
 */
export const choiceAmong = <Call extends { skill?: string }>(
  calls: Call[],
  hasOpinionOn: (skill: string | undefined) => boolean,
): Call | undefined => calls.find(({ skill }) => hasOpinionOn(skill)) ?? calls[0];

/** In epoch milliseconds. A call's event is written a moment late, but its id holds its start. */
export function startOf(event: MeshEvent): number {
  if (isCallEvent(event) && isValid(event.call_id)) return decodeTime(event.call_id);
  return Date.parse(event.time) - ('duration_ms' in event ? Math.ceil(event.duration_ms) : 0);
}

export function durationText(ms: number): string {
  if (ms === 0) return '0 ms';
  if (ms < 999.5) return `${ms < 10 ? ms.toFixed(1) : Math.round(ms)} ms`;
  if (ms < 120_000) return `${(ms / 1000).toFixed(ms < 10_000 ? 2 : 1)} s`;
  return ms < 7_200_000 ? `${Math.round(ms / 60_000)} min` : `${(ms / 3_600_000).toFixed(1)} h`;
}
