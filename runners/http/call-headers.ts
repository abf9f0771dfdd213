import type { RunRequest } from '../../contracts/messages/runner.js';
import { isSampled, spanIdOf, traceIdIn, w3cTraceId } from '../../contracts/messages/trace.js';

/** Percent-encodes all but visible ASCII, and `%` itself, so that two texts never become one. */
const headerText = (text: string) =>
  text.replace(/[^!-$&-~]+/g, (run) =>
    Buffer.from(run).toString('hex').toUpperCase().replace(/../g, '%$&'),
  );

/** What the service learns of a call besides its input. All of these are `RESERVED_HEADERS`. */
export function callHeaders(request: RunRequest): Record<string, string> {
  const { trace_id, traceparent, call_id, timeout_ms, idempotency_key } = request;
  const trace = traceIdIn(traceparent) ?? w3cTraceId(trace_id);

  return {
    traceparent: `00-${trace}-${spanIdOf(call_id)}-${isSampled(traceparent) ? '01' : '00'}`,
    'x-trace-id': headerText(trace_id),
    'x-timeout-ms': `${timeout_ms}`,
    // All attempts at a call share its id, so the service can tell a repeat from a new call.
    'idempotency-key': headerText(idempotency_key ?? call_id),
  };
}
