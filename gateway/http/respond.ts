import type { Outcome } from '../../contracts/answer.js';
import { toJson } from '../../util/json-text.js';
import { statusOf } from './statuses.js';

interface Init {
  status?: number;
  headers?: Record<string, string>;
}

/** Keeps long numbers. What it holds is one user's, so no cache may store it. */
export const jsonResponse = (value: unknown, { status = 200, headers }: Init = {}): Response =>
  new Response(`${toJson(value)}\n`, {
    status,
    headers: { 'content-type': 'application/json', 'cache-control': 'no-store', ...headers },
  });

/** An outcome as it is, under the status that its code calls for. */
export function respond(outcome: Outcome, init: Init = {}): Response {
  if (outcome.ok) return jsonResponse(outcome, init);

  const { status = statusOf(outcome) } = init;
  const headers = { ...init.headers };
  const { retryable, retry_after_ms } = outcome.error;

  if (retryable && (retry_after_ms !== undefined || status === 429 || status === 503)) {
    headers['retry-after'] = `${Math.max(Math.ceil((retry_after_ms ?? 0) / 1000), 1)}`;
  }
  return jsonResponse(outcome, { status, headers });
}
