import {
  type CallEvent,
  type EventOf,
  isCallEvent,
  type MeshEvent,
} from '../../contracts/messages/events.js';
import { codeOf } from '../../ops/calls.js';
import type { Span } from '../../ops/trace/tree.js';
import type { JsonObject } from '../../util/json.js';
import { toJson } from '../../util/json-text.js';
import { clip } from '../../util/text.js';
import { pairs } from '../output/record-text.js';
import { billText, time } from './figures.js';

const LONGEST_VALUE = 200;

/** A headline, and what goes under it. */
type Lines = [string, ...string[]];

const joined = (...parts: unknown[]) => parts.filter(Boolean).join('  ');

/** A generated id is random at its end, which is enough to tell runners apart and to search a log. */
const runnerText = (id?: string) => id && `runner ${id.length > 16 ? `…${id.slice(-6)}` : id}`;

export const valueText = (value: unknown): string => clip(toJson(value), LONGEST_VALUE);

function callLines(call: CallEvent): Lines {
  const { skill = 'an unreadable request', version, step, attempts, usage = {}, waited_ms } = call;
  const code = codeOf(call);

  const facts = [
    call.dry_run && 'dry run',
    call.queued && `queued as job ${call.job_id}`,
    ...(call.policies ?? []).map((it) => `policy ${it}`),
    call.cached && 'from the cache',
    call.breaker && !code && 'breaker open',
    attempts > 1 && `${attempts} attempts`,
    waited_ms && `waited ${time(waited_ms)}`,
    usage.upstream_ms && `upstream ${time(usage.upstream_ms)}`,
    billText(usage),
    ...(call.warnings ?? []),
    runnerText(call.runner_id),
  ];

  const label = call.fallback ? 'fallback' : call.hook_of ? `hook of ${call.hook_of}` : step;
  const role = label ? `${label}: ` : '';
  const name = `${code ? '✗' : '✓'} ${role}${skill}${version ? `@${version}` : ''}`;
  const known = facts.filter(Boolean).join(', ');

  const values = [
    call.input !== undefined && `input   ${valueText(call.input)}`,
    call.output !== undefined && `output  ${valueText(call.output)}`,
    call.type === 'call.failed' && call.message && `error   ${clip(call.message, LONGEST_VALUE)}`,
  ];
  return [
    joined(name, code, known && `(${known})`),
    ...values.filter((it) => typeof it === 'string'),
  ];
}

function decisionLines({ query, mode, candidates }: EventOf<'route.decided'>, led: Span[]): Lines {
  const called = led.map(({ event }) => isCallEvent(event) && event.skill);
  const offers = candidates.map(({ name, score }) =>
    joined(score.toFixed(2), name, called.includes(name) && '← called'),
  );

  return [joined(query ? `find ${valueText(query)}` : 'find', `(${mode})`), ...offers];
}

function markText(event: MeshEvent): string {
  switch (event.type) {
    case 'call.retried':
      return `attempt ${event.attempt} failed with ${event.error_code}  (${runnerText(event.runner_id) ?? 'no runner'})`;
    case 'skill.crashed':
      return event.isolated
        ? `${event.skill} brought down the process that it was isolated in`
        : `${event.skill} has cost two runners with this input, and gets no other`;
    case 'route.feedback':
      return `feedback: ${event.skill ?? 'the shortlist'} was ${event.helpful ? 'right' : 'wrong'}`;
    case 'approval.requested':
      return `approval ${event.approval_id} requested`;
    case 'approval.approved':
      return `approved by ${event.approver}`;
    case 'approval.denied':
      return `denied by ${event.approver}`;
    case 'approval.withdrawn':
      return `approval ${event.approval_id} withdrawn`;
    case 'job.queued':
      return 'job queued';
    case 'job.done':
      return event.error_code ? `job ended with ${event.error_code}` : 'job done';
    case 'context.changed':
      return `${event.zone} ${event.zone_id}: ${event.writer} ${event.ended ? 'ended it' : `set ${event.keys.join(', ')}`}  (revision ${event.revision})`;
    default: {
      const { id, type, time, trace_id, ...rest } = event as JsonObject;
      return joined(type, pairs(rest));
    }
  }
}

export function spanLines({ event, children }: Span): Lines {
  if (isCallEvent(event)) return callLines(event);
  return event.type === 'route.decided' ? decisionLines(event, children) : [markText(event)];
}
