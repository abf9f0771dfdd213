import type { MeshError, Outcome } from '../../contracts/answer.js';
import { Masking, type Search, TooSlowToMask } from '../../contracts/policies/mask.js';
import { MASK, maskAround } from '../../util/mask.js';
import { omit, pick } from '../context/reads.js';
import { linkIn } from '../credentials/link-in.js';
import { ancestryOf, type Call, primaryOf } from '../pipeline/call.js';
import { MATCHES, matchesOf } from './matches.js';

const NONE: readonly Search[] = [];

/** The details that a caller or a job needs in order to go on, by error code. A pattern for ids must not hide them. */
const HANDLES: Record<string, string[]> = {
  CONFIRMATION_REQUIRED: ['approval_id', 'expires_at'],
  AUTHORIZATION_REQUIRED: ['url', 'credential'],
  OUTCOME_UNKNOWN: ['key_id', 'job_id'],
  POLICY_DENIED: ['policy'],
};

const ownSearches = (call: Call) => matchesOf(call).flatMap((it) => it.searches);

/** A call may be handed what the masks of the calls above it hide, so its records take those too. */
export const searchesForRecords = (call: Call): readonly Search[] =>
  call.parent || MATCHES.of(call) ? [...new Set(ancestryOf(call).flatMap(ownSearches))] : NONE;

/** The policies whose masks hold for a call's records. */
export const maskingPolicies = (call: Call): string[] => [
  ...new Set(searchesForRecords(call).map((it) => it.policy)),
];

/**
 * A skill or workflow gets the real output of its nested calls from each policy that will mask its own
 * answer. A fallback's answer is that of the call that it stands in for.
 */
export function searchesForAnswer(call: Call, outcome: Outcome): readonly Search[] {
  const primary = primaryOf(call);
  const above = outcome.ok && (primary ?? call).parent;
  const maskedLater = above ? maskingPolicies(above) : [];
  const own = ownSearches(call).filter(({ policy }) => !maskedLater.includes(policy));

  return primary ? [...own, ...searchesForAnswer(primary, outcome)] : own;
}

function maskError(error: MeshError, masking: Masking): MeshError {
  const { code, message, suggestion, details } = error;
  // A workflow's error may hold the same link under another code.
  const handles = HANDLES[linkIn(error) ? 'AUTHORIZATION_REQUIRED' : code] ?? [];

  return {
    ...error,
    message: maskAround(linkIn(error), message, (it) => masking.text(it)),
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

/** Runs `mask` if there is anything to search for, and `otherwise` if that takes too long. */
export function tryMasking<Value>(
  searches: readonly Search[],
  mask: (masking: Masking) => Value,
  otherwise: (error: TooSlowToMask) => Value,
): Value | undefined {
  try {
    return searches.length > 0 ? mask(new Masking(searches)) : undefined;
  } catch (error) {
    if (error instanceof TooSlowToMask) return otherwise(error);
    throw error;
  }
}

/** A value that takes too long to mask is hidden whole. */
export const maskedBy = (searches: readonly Search[], value: unknown): unknown =>
  tryMasking(
    searches,
    (masking) => masking.value(value),
    () => MASK,
  ) ?? value;

/** A value of a call, as it may be stored or shown. */
export const masked = (call: Call, value: unknown): unknown =>
  maskedBy(searchesForRecords(call), value);
