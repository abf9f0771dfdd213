import type { MeshError, Outcome } from '../../contracts/answer.js';
import { HIDDEN, Masking, type Search, TooSlowToMask } from '../../contracts/policies/mask.js';
import { omit, pick } from '../context/reads.js';
import { type Call, primaryOf } from '../pipeline/call.js';
import { MATCHES, matchesOf } from './matches.js';

/** The details that a caller or a job needs in order to go on, by error code. A pattern for ids must not hide them. */
const HANDLES: Record<string, string[]> = {
  CONFIRMATION_REQUIRED: ['approval_id', 'expires_at'],
  AUTHORIZATION_REQUIRED: ['url'],
  OUTCOME_UNKNOWN: ['key_id', 'job_id'],
  POLICY_DENIED: ['policy'],
};

/** A fallback answers for another call, so its records take that call's masks too. */
function searchesOf(call: Call): Search[] {
  const own = matchesOf(call).flatMap((it) => it.searches);
  const primary = primaryOf(call);
  return primary ? [...own, ...searchesOf(primary)] : own;
}

/** Undefined if no mask applies to the call. */
export function maskingOf(call: Call): Masking | undefined {
  if (!call.isFallback && !MATCHES.of(call)) return undefined;

  const searches = searchesOf(call);
  return searches.length > 0 ? new Masking(searches) : undefined;
}

function maskError(error: MeshError, masking: Masking): MeshError {
  const { code, message, suggestion, details } = error;
  const handles = HANDLES[code] ?? [];
  // The link is in the message too, which is all that some clients show.
  const url = handles.includes('url') && typeof details?.url === 'string' && details.url;

  return {
    ...error,
    message: url
      ? message
          .split(url)
          .map((part) => masking.text(part))
          .join(url)
      : masking.text(message),
    suggestion: masking.text(suggestion),
    ...(details && {
      details: { ...masking.fields(omit(details, handles)), ...pick(details, handles) },
    }),
  };
}

export const maskOutcome = (outcome: Outcome, masking: Masking): Outcome =>
  outcome.ok
    ? { ok: true, data: masking.value(outcome.data) }
    : { ok: false, error: maskError(outcome.error, masking) };

/** Runs `mask` if a mask applies to the call, and `otherwise` if that takes too long. */
export function tryMasking<Value>(
  call: Call,
  mask: (masking: Masking) => Value,
  otherwise: (error: TooSlowToMask) => Value,
): Value | undefined {
  const masking = maskingOf(call);

  try {
    return masking && mask(masking);
  } catch (error) {
    if (error instanceof TooSlowToMask) return otherwise(error);
    throw error;
  }
}

/** A value of a call, as it may be stored or shown. One that takes too long to mask is hidden whole. */
export const masked = (call: Call, value: unknown): unknown =>
  tryMasking(
    call,
    (masking) => masking.value(value),
    () => HIDDEN,
  ) ?? value;
