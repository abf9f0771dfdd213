import type { Call } from '../pipeline/call.js';
import { REPLACED_INPUT } from './hook-call.js';
import { matchesOf, sureMatch, withMatches } from './matches.js';
import type { PolicyLookup } from './policies.js';

/**
 * The policies that judge the result of a call whose input a hook has changed. Its key must keep
 * them, since a repeat has only the input as it was sent, which may not meet their conditions.
 */
export function policiesToKeep(call: Call): string[] | undefined {
  const changed = call.history.latest ?? call;
  if (!REPLACED_INPUT.of(changed)) return undefined;

  return matchesOf(changed).flatMap(({ policy }) =>
    policy.mask || policy.after ? policy.name : [],
  );
}

/** A repeat, with the policies that its key has kept, as far as they still cover the skill. */
export function withKeptPolicies(
  call: Call,
  names: string[] | undefined,
  policies: PolicyLookup,
): Call {
  if (!names) return call;

  const matches = policies.covering(call.request.skill).flatMap((policy) => {
    const known = matchesOf(call).find((it) => it.policy.name === policy.name);
    if (known || !names.includes(policy.name)) return known ?? [];

    return sureMatch(policy);
  });
  return withMatches(call, matches);
}
