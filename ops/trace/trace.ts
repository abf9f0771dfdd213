import type { EventIds, EventOf, MeshEvent } from '../../contracts/events.js';
import { codeOf } from '../calls.js';
import type { Finding } from './finding.js';
import { type CallSpan, isCallSpan, judgeCall } from './judge-call.js';
import { judgeDecision } from './judge-decision.js';
import { type Span, treeOf } from './tree.js';

export interface Trace {
  trace_ids: string[];
  started_at: string;
  duration_ms: number;
  spans: Span[];
  /** Where the fault lies: the first of `findings`. Null if the record shows none. */
  verdict: Finding | null;
  findings: Finding[];
}

const everySpan = (spans: Span[]): Span[] => spans.flatMap((it) => [it, ...everySpan(it.children)]);

const isDecision = (span: Span): span is Span<EventOf<'route.decided'>> =>
  span.event.type === 'route.decided';

/** The findings on the agent's own calls. */
function judgeCalls(calls: CallSpan[]): Finding[] {
  const successes = calls.filter(({ event }) => !codeOf(event) && !event.queued && !event.dry_run);
  const lastSuccess = new Map(successes.map((it) => [it.event.skill, it.start_ms]));
  const lastCall = new Map(calls.map((it) => [it.event.skill, it]));

  return calls.flatMap((span) => {
    const { skill } = span.event;
    const code = codeOf(span.event);

    // Asking for an approval is no fault, once the call has been made again.
    if (code === 'CONFIRMATION_REQUIRED' && lastCall.get(skill) !== span) return [];

    const finding = judgeCall(span);
    const wasMadeGood = code && (lastSuccess.get(skill) ?? -1) > span.start_ms;
    return finding && wasMadeGood ? { ...finding, recovered: true as const } : (finding ?? []);
  });
}

/**
 * One request as a tree, with what went wrong in it. `expected` is the skill that should have been
 * called, for when no feedback says so. Undefined without events.
 */
export function traceOf(events: readonly MeshEvent[], expected?: string): Trace | undefined {
  if (events.length === 0) return undefined;

  const { startedAt, spans, endMs } = treeOf(events);
  const all = everySpan(spans);
  const calls = all.filter(isCallSpan).filter(({ event }) => !event.parent_call_id);

  // Of several decisions, an operator means the last that could have led to the skill.
  const decisions = all.filter(isDecision);
  const offers = decisions.filter(({ event }) =>
    event.candidates.some((it) => it.name === expected),
  );
  const meant = offers.at(-1) ?? decisions.at(-1);

  // A wrong skill explains whatever happened in it, so decisions come first.
  const findings = [
    ...decisions.flatMap((it) => judgeDecision(it, it === meant ? expected : undefined) ?? []),
    ...judgeCalls(calls.sort((a, b) => a.start_ms - b.start_ms)),
  ].sort((a, b) => Number(a.recovered ?? 0) - Number(b.recovered ?? 0));

  return {
    trace_ids: [...new Set(events.flatMap((event) => (event as EventIds).trace_id ?? []))],
    started_at: new Date(startedAt).toISOString(),
    duration_ms: endMs,
    spans,
    verdict: findings[0] ?? null,
    findings,
  };
}
