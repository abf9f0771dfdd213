// What an event says as a span. Only the fields named here leave the mesh, and no input or output.
import { type Attributes, SpanKind } from '@opentelemetry/api';
import type { CallEvent, EventOf, MeshEvent } from '../../contracts/messages/events.js';
import {
  isSampled,
  readTraceparent,
  spanIdOf,
  w3cTraceId,
} from '../../contracts/messages/trace.js';
import { codeOf } from '../calls.js';

export interface SpanOutline {
  name: string;
  kind: SpanKind;
  traceId: string;
  spanId: string;
  parentId?: string;
  /** False where the caller has chosen not to record its trace. */
  sampled: boolean;
  errorCode?: string;
  attributes: Attributes;
}

type Retry = EventOf<'call.retried'>;

function placeOf(event: CallEvent | Retry, parentCallId: string | undefined) {
  const caller = readTraceparent(event.traceparent);

  return {
    traceId: caller?.traceId ?? w3cTraceId(event.trace_id),
    parentId: parentCallId ? spanIdOf(parentCallId) : caller?.spanId,
    sampled: isSampled(event.traceparent),
  };
}

const OWN_FIELDS = [
  ...['trace_id', 'call_id', 'decision_id', 'job_id', 'version', 'runner_id', 'step', 'mode'],
  ...['attempt', 'attempts', 'waited_ms', 'dry_run', 'cached', 'queued', 'fallback', 'warnings'],
];

const ownFieldsOf = (event: MeshEvent) =>
  Object.fromEntries(
    Object.entries(event)
      .filter(([name]) => OWN_FIELDS.includes(name))
      .map(([name, value]) => [`skillmesh.${name}`, value]),
  ) as Attributes;

/** Named as OpenTelemetry's conventions for generative AI name a tool's span. */
const ofCall = (call: CallEvent): SpanOutline => ({
  ...placeOf(call, call.parent_call_id),
  // A name that matched no skill stays out of the span's name, since callers could make any number
  // of them.
  name: call.version ? `execute_tool ${call.skill}` : 'execute_tool',
  kind: call.parent_call_id ? SpanKind.INTERNAL : SpanKind.SERVER,
  spanId: spanIdOf(call.call_id),
  errorCode: codeOf(call),
  attributes: {
    'gen_ai.operation.name': 'execute_tool',
    'gen_ai.tool.name': call.skill,
    'gen_ai.agent.name': call.agent,
    'enduser.id': call.user,
    'gen_ai.usage.input_tokens': call.usage?.input_tokens,
    'gen_ai.usage.output_tokens': call.usage?.output_tokens,
    ...ownFieldsOf(call),
  },
});

const ofRetry = (retry: Retry): SpanOutline => ({
  ...placeOf(retry, retry.call_id),
  name: `retry ${retry.skill}`,
  kind: SpanKind.INTERNAL,
  spanId: spanIdOf(retry.id),
  errorCode: retry.error_code,
  attributes: ownFieldsOf(retry),
});

const ofDecision = (decision: EventOf<'route.decided'>, traceId: string): SpanOutline => ({
  name: 'find_skills',
  kind: SpanKind.SERVER,
  traceId: w3cTraceId(traceId),
  spanId: spanIdOf(decision.decision_id),
  sampled: true,
  attributes: {
    'gen_ai.agent.name': decision.agent,
    'enduser.id': decision.user,
    'skillmesh.candidates': decision.candidates.map(({ name }) => name),
    'skillmesh.scores': decision.candidates.map(({ score }) => score),
    ...ownFieldsOf(decision),
  },
});

/** Ids come from the event alone, so events need no order, and a replay gives the same spans. */
export function outlineOf(event: MeshEvent): SpanOutline | undefined {
  switch (event.type) {
    case 'call.completed':
    case 'call.failed':
      return ofCall(event);
    case 'call.retried':
      return ofRetry(event);
    case 'route.decided':
      return event.trace_id ? ofDecision(event, event.trace_id) : undefined;
    default:
      return undefined;
  }
}
