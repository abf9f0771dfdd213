import { type CallEvent, type EventOf, isCallEvent } from '../../contracts/events.js';
import { codeOf, durationText, hasBadArguments, SLOW_MS, wasRefused } from '../calls.js';
import type { Fault, Finding } from './finding.js';
import { everySpan, type Span } from './tree.js';

export type CallSpan = Span<CallEvent>;

const HELD_BACK = ['RATE_LIMITED', 'OVERLOADED', 'SKILL_UNAVAILABLE', 'SKILL_DISABLED'];
const WHY_HELD: Record<string, string> = {
  CONFIRMATION_REQUIRED: "needed a person's approval, and has not been called again",
  APPROVAL_DENIED: 'was denied by a person',
  SKILL_UNAVAILABLE: 'had no live runner',
  SKILL_DISABLED: 'was disabled by an operator',
};
const UPSTREAMS_OWN = /^(MODEL_(UNAVAILABLE|FAILED)|UPSTREAM_.*)$/;

export const isCallSpan = (span: Span): span is CallSpan => isCallEvent(span.event);

const callsIn = ({ event, children }: CallSpan) =>
  children.filter(isCallSpan).filter((it) => it.event.parent_call_id === event.call_id);

const blame = (fault: Fault, { id, skill }: CallEvent, reason: string): Finding => ({
  fault,
  reason,
  event_id: id,
  skill,
});

/** Whether its failure began in a service outside the mesh. */
const serviceFailed = (call: CallEvent) =>
  Boolean(call.usage?.upstream_errors || (call.endpoint && call.attempts > 0));

/** Calls that ran side by side count once. */
function timeIn(spans: Span[]): number {
  let [total, reached] = [0, 0];

  for (const { start_ms, duration_ms } of spans) {
    total += Math.max(start_ms + duration_ms - Math.max(start_ms, reached), 0);
    reached = Math.max(reached, start_ms + duration_ms);
  }
  return total;
}

/** Follows the time down to whatever took most of it. */
function whereTimeWent(span: CallSpan, symptom: string): Finding {
  const { event: call, duration_ms } = span;
  const { skill, waited_ms = 0, usage: { upstream_ms = 0 } = {} } = call;
  const isMost = (ms: number) => ms > duration_ms / 2;

  const inner = callsIn(span);
  const [longest] = inner.toSorted((a, b) => b.duration_ms - a.duration_ms);
  if (longest && isMost(timeIn(inner))) return whereTimeWent(longest, symptom);

  const spent = (fault: Fault, ms: number, how: string) =>
    blame(fault, call, `${symptom} ${skill} spent ${durationText(ms)} ${how}.`);

  const unserved = call.attempts === 0 && inner.length === 0 ? duration_ms : waited_ms;
  if (isMost(unserved)) return spent('mesh', unserved, 'waiting for its turn at a runner');
  if (call.endpoint) return spent('upstream', duration_ms - waited_ms, 'waiting for its endpoint');
  if (isMost(upstream_ms)) return spent('upstream', upstream_ms, 'waiting for another service');

  const own = duration_ms - waited_ms - upstream_ms - timeIn(inner);
  return spent('skill', Math.max(own, 0), 'in its own code, or in waits that it does not report');
}

function badArguments(call: EventOf<'call.failed'>): string {
  const { bad_fields = [], bad_kinds = [], error_code } = call;
  const fields = bad_fields.map((field, at) =>
    [field || 'the input', bad_kinds[at]?.replaceAll('_', ' ')].filter(Boolean).join(' is '),
  );
  return fields.length > 0 ? `${error_code} (${fields.join('; ')})` : error_code;
}

function whyItFailed(span: CallSpan, parent?: CallEvent): Finding | undefined {
  const call = span.event;
  if (call.type !== 'call.failed') return undefined;

  const { skill = 'The call', error_code: code } = call;
  if (code === 'EXECUTION_TIMEOUT') return whereTimeWent(span, `${skill} timed out.`);

  // Once a step has failed, those beside it are cancelled and those before it are undone.
  const inner = callsIn(span).filter(({ event }) => !event.fallback);
  const failed = inner.filter(({ event }) => (codeOf(event) ?? 'CANCELLED') !== 'CANCELLED');
  const cause = failed.find(({ event }) => codeOf(event) === code) ?? failed.at(-1);
  if (cause) return whyItFailed(cause, call);

  if (hasBadArguments(call)) {
    return parent
      ? blame('skill', parent, `${parent.skill} gave ${skill} bad input: ${badArguments(call)}.`)
      : blame('arguments', call, `${skill} refused its arguments: ${badArguments(call)}.`);
  }
  if (code === 'SKILL_NOT_FOUND') {
    return parent
      ? blame('skill', parent, `${parent.skill} called ${skill}, which it cannot find.`)
      : blame('choice', call, `There is no skill ${skill} that ${call.agent} can call.`);
  }

  if ((serviceFailed(call) && code !== 'CANCELLED') || UPSTREAMS_OWN.test(code)) {
    return blame('upstream', call, `The service behind ${skill} failed: ${code}.`);
  }
  if (wasRefused(call) || HELD_BACK.includes(code)) {
    return blame('mesh', call, `${skill} ${WHY_HELD[code] ?? 'was held back'}: ${code}.`);
  }
  if (code === 'OUTCOME_UNKNOWN') {
    return blame('mesh', call, `The runner or router that had ${skill} went away during the call.`);
  }
  return blame(call.endpoint ? 'upstream' : 'skill', call, `${skill} failed with ${code}.`);
}

/** For a call that succeeded only because another skill stood in for it. */
function whyItFellBack(span: CallSpan): Finding | undefined {
  const { event: call } = span;
  const standIn = callsIn(span).find(({ event }) => event.fallback);
  if (!standIn || call.type === 'call.failed') return undefined;

  const waitedInVain = (call.usage?.upstream_ms ?? 0) > (standIn.start_ms - span.start_ms) / 2;
  const fault = call.endpoint || serviceFailed(call) || waitedInVain ? 'upstream' : 'skill';
  const what = fault === 'upstream' ? `The service behind ${call.skill}` : call.skill;

  const reason = `${what} was out of order, and ${standIn.event.skill} answered for it.`;
  return { ...blame(fault, call, reason), recovered: true };
}

/** What is wrong with a call that an agent made, traced down through those that it led to. */
export function judgeCall(span: CallSpan): Finding | undefined {
  const { event: call, duration_ms } = span;
  if (call.type === 'call.failed') return whyItFailed(span);

  // A job is meant to take long.
  const limit = call.slo?.p95_ms ?? (call.job_id ? Infinity : SLOW_MS);
  if (duration_ms <= limit) {
    return everySpan([span]).filter(isCallSpan).map(whyItFellBack).find(Boolean);
  }

  const aim = call.slo?.p95_ms ? `, against an slo of ${durationText(limit)}` : '';
  return whereTimeWent(span, `${call.skill} took ${durationText(duration_ms)}${aim}.`);
}
