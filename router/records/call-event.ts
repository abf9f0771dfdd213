import type { EmitJson } from '../../bus/events/log.js';
import type { MeshError } from '../../contracts/answer.js';
import type { EventOf } from '../../contracts/messages/events.js';
import { listIn } from '../../contracts/schema/walk.js';
import { isObject } from '../../util/json.js';
import { members, quoted } from '../../util/json-members.js';
import { clip } from '../../util/text.js';
import { storedKeyId } from '../keys/call-key.js';
import { type EndedCall, factsJson, skillNameOf } from '../pipeline/answer.js';
import { type Call, traceparentOf } from '../pipeline/call.js';
import { captured } from './capture.js';

/** A shorter wait explains nothing, and would only swell every event. */
const SHORTEST_WAIT_MS = 10;
const KINDS = ['missing', 'out_of_range', 'unknown'];
const ENDS_OF_A_WAIT = ['EXECUTION_TIMEOUT', 'OVERLOADED', 'SKILL_UNAVAILABLE'];

type Particulars = Partial<Omit<EventOf<'call.failed'>, 'id' | 'time' | 'type'>>;

function aboutFailure(call: Call, { code, details }: MeshError) {
  const problems = code.startsWith('INPUT_')
    ? listIn(details?.fields).slice(0, 10).filter(isObject)
    : undefined;

  return {
    error_code: code,
    key_id: storedKeyId(call),
    bad_fields: problems?.map(({ field }) => (typeof field === 'string' ? clip(field, 64) : '')),
    bad_kinds: problems?.map(({ kind }) => KINDS.find((it) => it === kind) ?? 'invalid'),
  };
}

/** A call that gave up waiting for a runner has waited all its time, unless it made calls of its own. */
function waitOf({ result: { call, outcome }, durationMs }: EndedCall): number {
  const { runners, warnings, waitedMs } = call.history;
  const gaveUp = !outcome.ok && ENDS_OF_A_WAIT.includes(outcome.error.code);
  if (!gaveUp || runners.length > 0 || call.skill?.manifest.workflow) return waitedMs;

  const fellBack = warnings.some(({ code }) => code.startsWith('FALLBACK_'));
  return fellBack ? 0 : durationMs;
}

/** The fields that only some calls' events have. */
function particularsOf(ended: EndedCall): Particulars {
  const event: Particulars = {};
  const { call, outcome } = ended.result;
  const { request, parent, history } = call;
  const manifest = call.skill?.manifest;
  const traceparent = traceparentOf(call);
  const waitedMs = waitOf(ended);

  if (call.user) event.user = call.user.id;
  if (traceparent) event.traceparent = traceparent;
  if (parent) event.parent_call_id = parent.callId;
  if (call.step) event.step = call.step;
  if (call.isFallback) event.fallback = true;
  if (call.job && !parent) event.job_id = call.job.id;
  if (request.dry_run) event.dry_run = true;
  if (request.decision_id) event.decision_id = request.decision_id;

  if (history.warnings.length > 0) event.warnings = history.warnings.map(({ code }) => code);
  if (waitedMs >= SHORTEST_WAIT_MS) event.waited_ms = Math.round(waitedMs);
  if (history.usage) event.usage = history.usage;

  if (manifest?.endpoint) event.endpoint = true;
  if (manifest?.slo) event.slo = manifest.slo;

  const failed = outcome.ok ? undefined : aboutFailure(call, outcome.error);
  return Object.assign(event, history.eventFields, captured(call, outcome), failed);
}

export function emitCallEvent(ended: EndedCall, inputHash: string, emitJson: EmitJson): void {
  const { call, outcome } = ended.result;
  const { traceId: trace_id, callId: call_id, agent, sent } = call;
  const type = outcome.ok ? 'call.completed' : 'call.failed';
  const particulars = particularsOf(ended);

  const json =
    `"type":"${type}","trace_id":${quoted(trace_id)},"call_id":"${call_id}","agent":${quoted(agent)}` +
    `${factsJson(ended)},"input_hash":"${inputHash}","input_size":${Buffer.byteLength(sent.text)}` +
    `,"output_size":${ended.outputSize}${members(particulars)}}`;

  emitJson(Object.assign({ type, skill: skillNameOf(call), trace_id, call_id }, particulars), json);
}
