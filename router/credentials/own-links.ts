import { namesOf } from '../../contracts/messages/user.js';
import { omit } from '../context/reads.js';
import type { Feature, Phases } from '../pipeline/feature.js';
import { type Result, withOutcome } from '../pipeline/result.js';
import type { CredentialNeeds } from './credential.js';

/**
 * Clients offer the `url` of `AUTHORIZATION_REQUIRED` to their user as the place to sign in. So a
 * skill may pass on the link that its nested call got, but any other is taken out.
 */
export const ownLinks = {
  name: 'ownLinks',
  inShadows: false,
  inTests: false,

  phasesFor(_skill, { credentials: { flows } }: CredentialNeeds): Phases {
    function withoutOtherLink(result: Result): Result | undefined {
      const { call, outcome } = result;
      if (outcome.ok || outcome.error.code !== 'AUTHORIZATION_REQUIRED') return undefined;

      const { details } = outcome.error;
      if (details?.url === undefined || flows.isLinkFor(namesOf(call), details)) return undefined;

      const error = { ...outcome.error, details: omit(details, ['url']) };
      return withOutcome(result, { ok: false, error });
    }

    // First before masks, which spare a link, and again for a recovered result or a hook's change.
    return { afterAttempt: withoutOtherLink, settle: withoutOtherLink };
  },
} satisfies Feature;
