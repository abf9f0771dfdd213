import { durationText } from '../calls.js';
import { blame, type CallSpan, callsIn, HELD_BACK, serviceFailed } from './call-span.js';
import type { Fault, Finding } from './finding.js';
import type { Span } from './tree.js';

/** Calls that ran side by side count once. */
function timeIn(spans: Span[]): number {
  let [total, reached] = [0, 0];

  for (const { start_ms, duration_ms } of spans) {
    total += Math.max(start_ms + duration_ms - Math.max(start_ms, reached), 0);
    reached = Math.max(reached, start_ms + duration_ms);
  }
  return total;
}

/** Its failed attempts, with the pauses after them. */
function retriesOf({ children, start_ms }: CallSpan) {
  const retries = children.flatMap(({ event, start_ms: at }) =>
    event.type === 'call.retried'
      ? { code: event.error_code, ms: at - start_ms + (event.pause_ms ?? 0) }
      : [],
  );
  return retries.at(-1);
}

/** Follows the time down to whatever took most of it. */
export function whereTimeWent(span: CallSpan, symptom: string): Finding {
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

  const retried = retriesOf(span);
  if (retried && isMost(retried.ms)) {
    const { code, ms } = retried;
    const fault = serviceFailed(call) ? 'upstream' : HELD_BACK.includes(code) ? 'mesh' : 'skill';
    return spent(fault, ms, `on retries after ${code}`);
  }

  const own = duration_ms - waited_ms - upstream_ms - timeIn(inner);
  return spent('skill', Math.max(own, 0), 'in its own code, or in waits that it does not report');
}
