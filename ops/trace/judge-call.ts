import { isCatalogued } from '../../contracts/errors.js';
import type { CallEvent, EventOf } from '../../contracts/messages/events.js';
import { codeOf, durationText, hasBadArguments, SLOW_MS, wasRefused } from '../calls.js';
import {
  blame,
  type CallSpan,
  callsIn,
  HELD_BACK,
  isCallSpan,
  serviceFailed,
} from './call-span.js';
import type { Finding } from './finding.js';
import { whereTimeWent } from './judge-time.js';
import { everySpan } from './tree.js';

const WHY_HELD: Record<string, string> = {
  CONFIRMATION_REQUIRED: "needed a person's approval, and has not been called again",
  CANCELLED: 'was cancelled',
  APPROVAL_DENIED: 'was denied by a person',
  SKILL_UNAVAILABLE: 'had no live runner',
  SKILL_DISABLED: 'was disabled by an operator',
};
const UPSTREAMS_OWN = /^(MODEL_(UNAVAILABLE|FAILED)|UPSTREAM_.*)$/;

function badArguments(call: EventOf<'call.failed'>): string {
  const { bad_fields = [], bad_kinds = [], error_code } = call;
  const fields = bad_fields.map((field, at) =>
    [field || 'the input', bad_kinds[at]?.replaceAll('_', ' ')].filter(Boolean).join(' is '),
  );
  return fields.length > 0 ? `${error_code} (${fields.join('; ')})` : error_code;
}

/** The step or nested call whose failure became this one's. */
function causeOf(span: CallSpan): CallSpan | undefined {
  // Once a step has failed, those beside it are cancelled and those before it are undone.
  const inner = callsIn(span).filter(
    ({ event }) => !event.fallback && !event.hook_of && !event.step?.endsWith('.undo'),
  );
  const failed = inner.filter(({ event }) => (codeOf(event) ?? 'CANCELLED') !== 'CANCELLED');

  const passedOn = failed.findLast(({ event }) => codeOf(event) === codeOf(span.event));
  if (passedOn) return passedOn;

  // If the skill made another call after the failed one, it had handled that failure.
  const last = failed.at(-1);
  const wentOn = last && inner.some((it) => it.start_ms > last.start_ms + last.duration_ms);
  return wentOn ? undefined : last;
}

function refusalByPolicy(span: CallSpan): string {
  const { skill, refused_by: policy, attempts } = span.event;
  const hook = callsIn(span).findLast(({ event }) => event.hook_of === policy)?.event;
  const code = hook && codeOf(hook);

  const what = attempts > 0 ? `withheld the result of ${skill}, which had run` : `refused ${skill}`;
  return `The policy ${policy} ${what}${code ? `, since ${hook.skill} gave ${code}` : ''}.`;
}

function whyItFailed(span: CallSpan, parent?: CallEvent): Finding | undefined {
  const call = span.event;
  if (call.type !== 'call.failed') return undefined;

  const { skill = 'The call', error_code: code } = call;
  if (code === 'EXECUTION_TIMEOUT') return whereTimeWent(span, `${skill} timed out.`);

  if (call.refused_by) return blame('mesh', call, refusalByPolicy(span));

  const cause = causeOf(span);
  if (cause) return whyItFailed(cause, call);

  // A step that its own workflow refuses never reaches a version of its skill.
  if (code === 'WORKFLOW_FAILED' && parent && !call.version) {
    const why = 'its input held a masked value, or the skill has gained effects';
    return blame('mesh', call, `${parent.skill} did not send its step to ${skill}: ${why}.`);
  }

  if (code === 'SKILL_CRASHED')
    return blame('skill', call, `${skill} brings its process down on this input: ${code}.`);

  if (code === 'CIRCUIT_OPEN' && call.breaker) {
    const whose = call.breaker === 'upstream' ? 'the service behind it' : 'its own code';
    return blame(
      call.breaker,
      call,
      `The breaker of ${skill} was open, since ${whose} kept failing.`,
    );
  }

  // The session belongs to the agent, so a missing value is its fault even in a nested call.
  if (code === 'CONTEXT_MISSING')
    return blame('arguments', call, `${skill} needs a value that ${call.agent}'s session lacks.`);

  if (hasBadArguments(call)) {
    return parent
      ? blame('skill', parent, `${parent.skill} gave ${skill} bad input: ${badArguments(call)}.`)
      : blame('arguments', call, `${skill} refused its arguments: ${badArguments(call)}.`);
  }
  if (code === 'SKILL_NOT_FOUND') {
    if (parent)
      return blame('skill', parent, `${parent.skill} called ${skill}, which it cannot find.`);

    const why = call.decision_id ? 'was not offered' : 'matches no skill or version';
    return blame('choice', call, `${call.agent} called ${skill}, which ${why}.`);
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

  const doubt = isCatalogued(code)
    ? ''
    : ', a code of its own that may be the right answer to its input';
  return blame(call.endpoint ? 'upstream' : 'skill', call, `${skill} failed with ${code}${doubt}.`);
}

/** For a call that succeeded only because another skill stood in for it. */
function whyItFellBack(span: CallSpan): Finding | undefined {
  const { event: call } = span;
  const inner = callsIn(span).filter(({ event }) => !event.hook_of);
  const standIn = inner.find(({ event }) => event.fallback);
  if (!standIn || call.type === 'call.failed') return undefined;

  const cause = causeOf(span);
  const inside = cause && whyItFailed(cause, call);
  if (inside) return { ...inside, recovered: true };

  const waitedInVain = (call.usage?.upstream_ms ?? 0) > (standIn.start_ms - span.start_ms) / 2;
  const ofAttempt = serviceFailed(call) || waitedInVain ? 'upstream' : 'skill';
  const fault = call.breaker ?? (call.attempts > 0 || inner.length > 1 ? ofAttempt : 'mesh');

  const what = {
    upstream: `The service behind ${call.skill} was out of order`,
    skill: `${call.skill} was out of order`,
    mesh: `${call.skill} was disabled or had no runner`,
  }[fault];
  const reason = `${what}, and ${standIn.event.skill} answered for it.`;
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
