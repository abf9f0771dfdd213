import { checkedInput } from '../checks/validate-input.js';
import type { Feature, Phases } from '../pipeline/feature.js';
import { isHookCall } from './hook-call.js';
import { INVALID_INPUT, match, readsInput, withMatches } from './matches.js';
import type { PolicyLookup } from './policies.js';

/**
 * Finds the policies that apply to a call, for the features after it to carry out. It comes before
 * `idempotency`, since a replayed result is masked too, and so it has to check the input itself.
 */
export const matchPolicies = {
  name: 'matchPolicies',
  inShadows: true,
  inTests: false,

  phasesFor({ manifest }, { policies }: { policies: PolicyLookup }): Phases | undefined {
    const covering = policies.covering(manifest.name);
    if (covering.length === 0) return undefined;

    const check = covering.some(readsInput) ? checkedInput(manifest) : undefined;
    // A shadow's masks decide what its nested calls give it, which must be what the real call is given.
    const forShadows = covering.filter((it) => it.deny || it.mask);

    return {
      appliesTo: (call) => !isHookCall(call),

      admit(call) {
        const checked = check?.(call.sent.value);
        const input = checked?.ok ? checked.data : INVALID_INPUT;
        return withMatches(
          call,
          match(call.isShadow ? forShadows : covering, manifest, input, call),
        );
      },
    };
  },
} satisfies Feature;
