import type { Logger } from '../../bus/logger.js';
import type { Registry } from '../../bus/metrics.js';
import type { Emit } from '../../contracts/events.js';
import type { EndedCall } from '../pipeline/call.js';
import { callEvent } from './call-event.js';
import { callMetrics } from './call-metrics.js';

const GATHER_MS = 10;
/** Recording more at once would hold up the calls that arrive meanwhile. */
const MOST_GATHERED = 32;

/**
 * Gives each ended call one event, one count and one log line. That happens a moment later and for
 * many calls at once, so no answer waits for it.
 */
export function recorder(emit: Emit, log: Logger, metrics: Registry) {
  const count = callMetrics(metrics);
  const gathered: EndedCall[] = [];
  let timer: NodeJS.Timeout | undefined;

  function write(ended: EndedCall) {
    const event = callEvent(ended);

    emit(event);
    count(ended.call, event.error_code, event.duration_ms);

    log.info(
      {
        trace_id: event.trace_id,
        call_id: event.call_id,
        skill_name: event.skill ?? null,
        version: event.version ?? null,
        input_hash: event.input_hash,
        output_size: event.output_size,
        success: ended.answer.ok,
        error_code: event.error_code ?? null,
        execution_time_ms: event.duration_ms,
      },
      'skill_executed',
    );
  }

  function flush() {
    clearTimeout(timer);

    for (const ended of gathered.splice(0)) {
      try {
        write(ended);
      } catch {
        // A logger that throws must not end the router.
      }
    }
  }

  function record(ended: EndedCall) {
    gathered.push(ended);

    if (gathered.length === 1) timer = setTimeout(flush, GATHER_MS);
    if (gathered.length === MOST_GATHERED) setImmediate(flush);
  }

  return { record, flush };
}
