import type { Answer, MeshError } from '../../contracts/answer.js';
import type { EventOf } from '../../contracts/events.js';
import { isObject, sha256 } from '../../contracts/json.js';
import { listIn } from '../../contracts/schema/walk.js';
import { clip } from '../../contracts/text.js';
import { isJob } from '../jobs/enqueue.js';
import { type Call, type EndedCall, traceparentOf } from '../pipeline/call.js';
import { captured, hashable } from './capture.js';

/** A shorter wait explains nothing, and would only swell every event. */
const SHORTEST_WAIT_MS = 10;
const KINDS = ['missing', 'out_of_range', 'unknown'];
const ENDS_OF_A_WAIT = ['EXECUTION_TIMEOUT', 'OVERLOADED', 'SKILL_UNAVAILABLE'];

type Fields = Omit<EventOf<'call.failed'>, 'id' | 'time' | 'type'>;

function problemsIn({ code, details }: MeshError) {
  if (!code.startsWith('INPUT_')) return undefined;
  return listIn(details?.fields).slice(0, 10).filter(isObject);
}

/** One that gave up on a runner has waited all its time, unless it made calls of its own. */
function waitOf({ runners, skill, warnings, waitedMs }: Call, answer: Answer): number {
  const gaveUp = !answer.ok && ENDS_OF_A_WAIT.includes(answer.error.code);
  if (!gaveUp || runners.length > 0 || skill?.manifest.workflow) return waitedMs;

  const fellBack = warnings.some(({ code }) => code.startsWith('FALLBACK_'));
  return fellBack ? 0 : (answer.duration_ms ?? 0);
}

/** Spelt out, as the answer is: a field that does not apply is undefined, and is never written. */
export function callEvent({ call, answer, outputSize }: EndedCall) {
  const manifest = call.skill?.manifest;
  const error = answer.ok ? undefined : answer.error;
  const problems = error && problemsIn(error);
  const values = captured(call, answer);
  const waitedMs = waitOf(call, answer);

  const job = answer.ok && manifest && isJob(call, manifest) ? answer.data : undefined;
  const runsJob = call.job && !call.parent;

  return {
    type: error ? ('call.failed' as const) : ('call.completed' as const),
    trace_id: call.traceId,
    traceparent: traceparentOf(call),
    call_id: call.callId,
    parent_call_id: call.parent?.callId,
    step: call.step,
    agent: call.agent,
    skill: answer.skill,
    version: answer.version,
    runner_id: answer.runner_id,
    attempts: call.runners.length,
    duration_ms: answer.duration_ms ?? 0,
    input_hash: sha256(hashable(call)).slice(0, 16),
    input_size: Buffer.byteLength(call.sentInput),
    output_size: outputSize,
    dry_run: call.request.dry_run,
    decision_id: call.request.decision_id,
    warnings: call.warnings.length > 0 ? call.warnings.map(({ code }) => code) : undefined,
    job_id: isObject(job) ? `${job.job_id}` : runsJob ? call.keyId : undefined,
    queued: job ? true : undefined,
    cached: call.isCached || undefined,
    fallback: call.isStandIn || undefined,
    endpoint: manifest?.endpoint ? true : undefined,
    breaker: call.breaker,
    waited_ms: waitedMs >= SHORTEST_WAIT_MS ? Math.round(waitedMs) : undefined,
    usage: call.usage,
    slo: manifest?.slo,
    input: values?.input,
    output: values?.output,
    message: values?.message,
    error_code: error?.code as string,
    key_id: error && call.keyId,
    bad_fields: problems?.map(({ field }) => (typeof field === 'string' ? clip(field, 64) : '')),
    bad_kinds: problems?.map(({ kind }) => KINDS.find((it) => it === kind) ?? 'invalid'),
  } satisfies Fields & { type: string };
}
