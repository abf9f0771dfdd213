import type { Logger } from '../../bus/logger.js';
import type { Registry } from '../../bus/metrics.js';
import type { MeshError } from '../../contracts/answer.js';
import type { Emit } from '../../contracts/events.js';
import { isObject, sha256 } from '../../contracts/json.js';
import { listIn } from '../../contracts/schema/walk.js';
import { clip } from '../../contracts/text.js';
import { type EndedCall, traceparentOf } from '../pipeline/call.js';
import { callMetrics } from './call-metrics.js';

const GATHER_MS = 10;

function badFields({ code, details }: MeshError): string[] | undefined {
  if (!code.startsWith('INPUT_')) return undefined;

  const problems = listIn(details?.fields).slice(0, 10).filter(isObject);
  return problems.map(({ field }) => (typeof field === 'string' ? clip(field, 64) : ''));
}

/**
 * Gives each ended call one event, one count and one log line. That happens a moment later and for
 * many calls at once, so no answer waits for it.
 */
export function recorder(emit: Emit, log: Logger, metrics: Registry) {
  const count = callMetrics(metrics);
  const gathered: EndedCall[] = [];

  function write({ call, answer, outputSize }: EndedCall) {
    const input = call.sentInput;
    const { skill, version, runner_id, duration_ms = 0 } = answer;
    const error = answer.ok ? undefined : answer.error;
    const input_hash = sha256(input).slice(0, 16);

    emit({
      type: error ? 'call.failed' : 'call.completed',
      trace_id: call.traceId,
      traceparent: traceparentOf(call),
      call_id: call.callId,
      parent_call_id: call.parent?.callId,
      step: call.step,
      agent: call.agent,
      skill,
      version,
      runner_id,
      attempts: call.runners.length,
      duration_ms,
      input_hash,
      input_size: Buffer.byteLength(input),
      output_size: outputSize,
      dry_run: call.request.dry_run,
      decision_id: call.request.decision_id,
      warnings: call.warnings.length > 0 ? call.warnings.map(({ code }) => code) : undefined,
      error_code: error?.code as string,
      key_id: error && call.keyId,
      bad_fields: error && badFields(error),
    });

    count(call, error?.code, duration_ms);

    log.info(
      {
        trace_id: call.traceId,
        call_id: call.callId,
        skill_name: skill ?? null,
        version: version ?? null,
        input_hash,
        output_size: outputSize,
        success: answer.ok,
        error_code: error?.code ?? null,
        execution_time_ms: duration_ms,
      },
      'skill_executed',
    );
  }

  function flush() {
    for (const ended of gathered.splice(0)) {
      try {
        write(ended);
      } catch {
        // A logger that throws must not end the router.
      }
    }
  }

  function record(ended: EndedCall) {
    if (gathered.push(ended) === 1) setTimeout(flush, GATHER_MS);
  }

  return { record, flush };
}
