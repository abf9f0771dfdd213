import type { Finding } from '../../ops/trace/finding.js';
import { PLACES } from '../../ops/trace/places.js';
import type { Trace } from '../../ops/trace/trace.js';
import { everySpan, type Span } from '../../ops/trace/tree.js';
import { oneLine } from '../output/output.js';
import { callerText, clockTime } from '../output/record-text.js';
import { many, time } from './figures.js';
import { spanLines } from './span-text.js';

const BAR_WIDTH = 12;
const MOST_FINDINGS = 10;

/** Callers write some of this text, and must not be able to add a line to the tree. */
const unbroken = (text: string) => text.replace(/[\n\t]/g, ' ');

const margin = (at = '', took = '', bar = '') =>
  `${at.padStart(7)}  ${took.padStart(7)}  ${bar.padEnd(BAR_WIDTH)}  `;

function barOf({ start_ms, duration_ms }: Span, wholeMs: number): string {
  const cells = (ms: number) => (ms && (BAR_WIDTH * ms) / wholeMs) || 0;
  const from = Math.min(Math.floor(cells(start_ms)), BAR_WIDTH - 1);
  const length = Math.min(Math.max(Math.round(cells(duration_ms)), 1), BAR_WIDTH - from);

  return ' '.repeat(from) + (duration_ms > 0 ? '━'.repeat(length) : '·');
}

/** `branch` leads to this span's headline, and `trunk` stands before all that comes under it. */
function treeLines(span: Span, trace: Trace, branch = '', trunk = ''): string[] {
  const { event, start_ms, duration_ms, children } = span;
  const [headline, ...details] = spanLines(span).map(unbroken);

  const took = duration_ms > 0 ? time(duration_ms) : '';
  const mark = event.id === trace.verdict?.event_id ? '  ◀ here' : '';
  const beside = trunk + (children.length > 0 ? '│ ' : '  ');

  return [
    margin(time(start_ms), took, barOf(span, trace.duration_ms)) + branch + headline + mark,
    ...details.map((line) => `${margin()}${beside}  ${line}`),
    ...children.flatMap((child, at) =>
      at < children.length - 1
        ? treeLines(child, trace, `${trunk}├─ `, `${trunk}│  `)
        : treeLines(child, trace, `${trunk}└─ `, `${trunk}   `),
    ),
  ];
}

function findingText({ fault, reason, recovered }: Finding, place: number): string {
  const opening = recovered ? 'It got past a fault' : place > 0 ? 'Another lies' : 'The fault lies';
  return `${opening} in ${PLACES[fault]}.\n  ${oneLine(reason)}`;
}

/** Says where to find the details of a failure whose event has only its code. */
function whereToLook({ spans, verdict }: Trace): string[] {
  const call = everySpan(spans).find(({ event }) => event.id === verdict?.event_id)?.event;
  if (verdict?.fault !== 'skill' || call?.type !== 'call.failed' || 'input' in call) return [];

  const stack = "If it crashed, its runner's log has the stack under this trace.";
  const capture = 'With "capture: true" in its manifest, its input and message would show here.';
  return [call.error_code === 'EXECUTION_ERROR' ? `${stack}\n${capture}` : capture];
}

export function traceText(trace: Trace): string {
  const { trace_ids, started_at, duration_ms, spans, findings } = trace;
  const callers = everySpan(spans).flatMap(({ event }) =>
    'agent' in event ? callerText(event) : [],
  );

  const heading = [
    trace_ids.length > 3 ? many(trace_ids.length, 'trace') : trace_ids.map((id) => `trace ${id}`),
    [...new Set(callers)].map((caller) => `agent ${caller}`),
    clockTime(new Date(started_at)),
    time(duration_ms),
  ];
  const tree = [margin('AT', 'TOOK').trimEnd(), ...spans.flatMap((it) => treeLines(it, trace))];

  const verdicts = findings.slice(0, MOST_FINDINGS).map(findingText);
  if (findings.length > MOST_FINDINGS) verdicts.push(`--json has all ${findings.length} faults.`);

  return [
    unbroken(heading.flat().join('  ')),
    tree.join('\n'),
    verdicts.join('\n') ||
      'The record shows no fault. If another skill should have been called, name it with --expected.',
    ...whereToLook(trace),
  ].join('\n\n');
}
