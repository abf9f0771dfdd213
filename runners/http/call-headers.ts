import { randomHex } from '../../contracts/ids.js';
import { sha256 } from '../../contracts/json.js';
import type { RunRequest } from '../../contracts/runner-messages.js';

const W3C_TRACE_ID = /^(?!0{32})[\da-f]{32}$/;

/** Percent-encodes all but visible ASCII, and `%` itself, so that two texts never become one. */
const headerText = (text: string) =>
  text.replace(/[^!-$&-~]+/g, (run) =>
    Buffer.from(run).toString('hex').toUpperCase().replace(/../g, '%$&'),
  );

export const CALL_HEADERS = [
  'traceparent',
  'x-trace-id',
  'x-timeout-ms',
  'idempotency-key',
] as const;

/** What the service learns of a call besides its input. */
export function callHeaders(request: RunRequest): Record<(typeof CALL_HEADERS)[number], string> {
  const { trace_id, call_id, timeout_ms, idempotency_key } = request;
  const w3cId = W3C_TRACE_ID.test(trace_id) ? trace_id : sha256(trace_id).slice(0, 32);

  return {
    traceparent: `00-${w3cId}-${randomHex().slice(0, 16)}-01`,
    'x-trace-id': headerText(trace_id),
    'x-timeout-ms': `${timeout_ms}`,
    // All attempts at a call share its id, so the service can tell a repeat from a new call.
    'idempotency-key': headerText(idempotency_key ?? call_id),
  };
}
