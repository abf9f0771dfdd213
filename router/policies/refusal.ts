import type { Failure } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import type { Call } from '../pipeline/call.js';

const TRY_LATER = 'A check that this call needs is not available. Try again in a few seconds.';

/** Puts a policy among those that the call's event names as having acted. */
export function noteActed({ history }: Call, policy: string): void {
  const { policies = [] } = history.eventFields ?? {};
  if (!policies.includes(policy)) history.addToEvent({ policies: [...policies, policy] });
}

/** Gives the error with which a policy refuses a call, and names the policy in the call's event. */
export function refuse(call: Call, policy: string, message: string, retryable = false): Failure {
  noteActed(call, policy);
  call.history.addToEvent({ refused_by: policy });

  const suggestion = retryable ? TRY_LATER : undefined;
  return failure('POLICY_DENIED', message, { retryable, suggestion, details: { policy } });
}

export const wasRefused = ({ history }: Call): boolean =>
  history.eventFields?.refused_by !== undefined;
