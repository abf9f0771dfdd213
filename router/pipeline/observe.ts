import { tooLarge } from '../../bus/messages.js';
import type { Answer, MeshError, Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import { canonicalJson, isObject, jsonSize, sha256 } from '../../contracts/json.js';
import { listIn } from '../../contracts/schema/walk.js';
import { clip } from '../../contracts/text.js';
import { aboutCall, type Call, type Handler, type Services } from './call.js';
import { callMetrics } from './call-metrics.js';

function toAnswer(call: Call, outcome: Outcome, duration_ms: number): Answer {
  return {
    id: call.request.id,
    ...outcome,
    call_id: call.callId,
    trace_id: call.traceId,
    skill: call.skill?.manifest.name ?? (call.request.skill || undefined),
    version: call.skill?.manifest.version,
    runner_id: call.runners.at(-1)?.record.runner_id,
    attempts: call.runners.length,
    duration_ms,
    warnings: call.warnings,
  };
}

function badFields({ code, details }: MeshError): string[] | undefined {
  if (!code.startsWith('INPUT_')) return undefined;

  const problems = listIn(details?.fields).slice(0, 10).filter(isObject);
  return problems.map(({ field }) => (typeof field === 'string' ? clip(field, 64) : ''));
}

/** Gives every call its answer, and exactly one event, one log line and one count. */
export function observe(next: Handler, services: Services): (call: Call) => Promise<Answer> {
  const { emit, log, limits } = services;
  const count = callMetrics(services.metrics);

  function record(
    call: Call,
    outcome: Outcome,
    input: string,
    output_size: number,
    duration_ms: number,
  ) {
    const error = outcome.ok ? undefined : outcome.error;
    const about = aboutCall(call);
    const skill = about.skill ?? (call.request.skill || undefined);
    const input_hash = sha256(input).slice(0, 16);

    const facts = {
      attempts: call.runners.length,
      duration_ms,
      input_hash,
      input_size: Buffer.byteLength(input),
      output_size,
      dry_run: call.request.dry_run,
      warnings: call.warnings.length > 0 ? call.warnings.map(({ code }) => code) : undefined,
    };

    if (error) {
      const why = { error_code: error.code, bad_fields: badFields(error) };
      emit({ type: 'call.failed', ...about, skill, ...facts, ...why });
    } else {
      emit({ type: 'call.completed', ...about, ...facts });
    }

    count(call, error?.code, duration_ms);

    log.info(
      {
        trace_id: call.traceId,
        call_id: call.callId,
        skill_name: skill ?? null,
        version: about.version ?? null,
        input_hash,
        output_size,
        success: outcome.ok,
        error_code: error?.code ?? null,
        execution_time_ms: duration_ms,
      },
      'skill_executed',
    );
  }

  return async (call) => {
    // Taken first, since validation changes the input in place.
    const input = canonicalJson(call.input);
    let outcome: Outcome;

    try {
      outcome = await next(call);
    } catch (error) {
      log.error({ err: error, call_id: call.callId }, 'pipeline_crashed');
      outcome = failure('EXECUTION_ERROR', 'The router failed on this call.', { retryable: false });
    }

    const duration = Math.round((performance.now() - call.startedAt) * 1000) / 1000;
    const outputSize = outcome.ok ? jsonSize(outcome.data) : 0;

    // The record must tell what the caller gets, so an answer that cannot be sent fails here.
    if (outputSize > limits.maxPayload / 2) {
      const bytes = jsonSize([toAnswer(call, outcome, duration)]);
      if (bytes > limits.maxPayload) outcome = tooLarge('The answer', bytes, limits.maxPayload);
    }

    try {
      record(call, outcome, input, outputSize, duration);
    } catch {
      // A logger that throws must not cost the caller an answer.
    }
    return toAnswer(call, outcome, duration);
  };
}
