import type { Outcome } from '../../contracts/answer.js';
import { namesOf } from '../../contracts/messages/user.js';
import { omit } from '../context/reads.js';
import type { Call } from '../pipeline/call.js';
import type { Feature, Phases } from '../pipeline/feature.js';
import { type Result, withOutcome } from '../pipeline/result.js';
import type { CredentialNeeds } from './credential.js';
import { asksToConnect } from './link-in.js';

/** Masks spare a link, so a skill's outcome must pass here before it is masked. */
export function withoutOtherLink(outcome: Outcome, call: Call, needs: CredentialNeeds): Outcome {
  if (outcome.ok || !asksToConnect(outcome.error)) return outcome;

  const { details } = outcome.error;
  if (details?.url === undefined || needs.credentials.flows.isLinkFor(namesOf(call), details))
    return outcome;

  return { ok: false, error: { ...outcome.error, details: omit(details, ['url']) } };
}

/**
 * Clients offer the `url` of `AUTHORIZATION_REQUIRED` to their user as the place to sign in. So a
 * skill may pass on the link that its nested call got, but any other is taken out.
 */
export const ownLinks = {
  name: 'ownLinks',
  inShadows: false,
  inTests: false,

  phasesFor(_skill, needs: CredentialNeeds): Phases {
    function check(result: Result): Result | undefined {
      const outcome = withoutOtherLink(result.outcome, result.call, needs);
      return outcome === result.outcome ? undefined : withOutcome(result, outcome);
    }

    // Once before the masks, and again for a replayed result or a hook's change.
    return { afterAttempt: check, settle: check };
  },
} satisfies Feature;
