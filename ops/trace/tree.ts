import { type EventIds, isCallEvent, type MeshEvent } from '../../contracts/events.js';
import { startOf } from '../calls.js';

/** An event in its place. What takes no time, such as a retry, has a duration of 0. */
export interface Span<Event extends MeshEvent = MeshEvent> {
  event: Event;
  /** From the start of the trace. */
  start_ms: number;
  duration_ms: number;
  children: Span[];
}

/** The id under which other events find this one. */
function nameOf(event: MeshEvent): string | undefined {
  if (isCallEvent(event)) return event.call_id;
  if (event.type === 'route.decided') return event.decision_id;
  if (event.type === 'approval.requested') return event.approval_id;
  return undefined;
}

/** The names of what it may belong under, best first. */
function parentsOf(event: MeshEvent): (string | undefined)[] {
  const { call_id, job_id, approval_id, decision_id } = event as EventIds;

  if (event.type === 'route.decided') return [];
  if (event.type === 'approval.requested') return [call_id];
  if (!isCallEvent(event)) return [call_id, job_id, approval_id, decision_id];
  return [event.parent_call_id, event.queued ? undefined : job_id, decision_id];
}

/** Events may come in any order. One whose parent has not ended yet stands at the top. */
export function treeOf(events: readonly MeshEvent[]): {
  startedAt: number;
  spans: Span[];
  endMs: number;
} {
  const timed = events.map((event) => ({ event, at: startOf(event) })).sort((a, b) => a.at - b.at);
  const startedAt = timed[0]?.at ?? 0;

  const all = timed.map(({ event, at }): Span => {
    const duration_ms = 'duration_ms' in event ? event.duration_ms : 0;
    return { event, start_ms: at - startedAt, duration_ms, children: [] };
  });

  const named = new Map<string, Span>();
  for (const span of all) {
    const { event } = span;
    const job = isCallEvent(event) && event.queued ? event.job_id : undefined;
    for (const name of [nameOf(event), job]) if (name && !named.has(name)) named.set(name, span);
  }

  const spans: Span[] = [];
  for (const span of all) {
    const parent = parentsOf(span.event)
      .map((name) => named.get(name ?? ''))
      .find(Boolean);
    (parent?.children ?? spans).push(span);
  }

  const endMs = all.reduce((end, it) => Math.max(end, it.start_ms + it.duration_ms), 0);
  return { startedAt, spans, endMs };
}
