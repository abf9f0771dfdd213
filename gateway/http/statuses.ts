import type { CallFacts, Failure } from '../../contracts/answer.js';
import { type ErrorCode, isCatalogued } from '../../contracts/errors.js';

const STATUSES: Record<ErrorCode, number> = {
  REQUEST_INVALID: 400,
  UNAUTHENTICATED: 401,

  FORBIDDEN: 403,
  POLICY_DENIED: 403,
  SKILL_DISABLED: 403,
  CONFIRMATION_REQUIRED: 403,
  APPROVAL_DENIED: 403,
  // A 401 would make a client sign in to the gateway again, which is not what is missing.
  AUTHORIZATION_REQUIRED: 403,

  SKILL_NOT_FOUND: 404,
  JOB_NOT_FOUND: 404,

  CANCELLED: 409,
  CONTEXT_MISSING: 409,
  CONTEXT_CONFLICT: 409,
  VERSION_CONFLICT: 409,
  APPROVAL_EXPIRED: 410,
  PAYLOAD_TOO_LARGE: 413,

  INPUT_MISSING_FIELD: 422,
  INPUT_INVALID_FORMAT: 422,
  INPUT_OUT_OF_RANGE: 422,
  IDEMPOTENCY_CONFLICT: 422,
  MANIFEST_INVALID: 422,

  RATE_LIMITED: 429,
  QUOTA_EXCEEDED: 429,

  OUTCOME_UNKNOWN: 500,
  OUTPUT_INVALID: 500,
  SKILL_CRASHED: 500,
  WORKFLOW_FAILED: 500,
  MODEL_FAILED: 500,
  MODEL_NOT_CONFIGURED: 501,
  EXECUTION_ERROR: 502,

  SKILL_UNAVAILABLE: 503,
  CIRCUIT_OPEN: 503,
  OVERLOADED: 503,
  MODEL_UNAVAILABLE: 503,
  CANNOT_ISOLATE: 503,
  RUNNER_UNKNOWN: 503,
  EXECUTION_TIMEOUT: 504,
  STORE_FULL: 507,
};

/** Proxies and HTTP libraries repeat a request that gets one of these. */
const REPEATED = [429, 502, 503, 504];

export function statusOf({ error, call_id, attempts = 0 }: Failure & Partial<CallFacts>): number {
  const { code, retryable } = error;
  if (!isCatalogued(code)) return retryable ? 503 : 422;

  const status = STATUSES[code];
  if (!retryable && REPEATED.includes(status)) return 500;
  // Such as a policy whose hook is away. Clients take most 4xx to mean that no repeat can succeed.
  if (retryable && status < 500 && status !== 429) return 503;

  // These are about the skill's upstream and its output, and not about the request.
  const isSkillsFault = (status === 401 && call_id) || (status === 413 && attempts > 0);
  return isSkillsFault ? 500 : status;
}
