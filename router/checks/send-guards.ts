import { callerOf } from '../../contracts/messages/user.js';
import type { Feature, Phases } from '../pipeline/feature.js';
import { MATCHES, readsInput } from '../policies/matches.js';
import type { PolicyLookup } from '../policies/policies.js';
import type { Catalogue } from '../registry/catalogue.js';

export interface GuardNeeds {
  policies: PolicyLookup;
  /** `testSkill` has none. */
  catalogue?: Pick<Catalogue, 'current'>;
}

/**
 * A zod schema may trim a text or fill in a value after the router has judged the input. So the
 * runner of such a skill gets the call's guards, and holds the parsed input to them too.
 */
export const sendGuards = {
  name: 'sendGuards',
  inShadows: true,
  inTests: true,

  phasesFor({ manifest }, { policies, catalogue }: GuardNeeds): Phases | undefined {
    if (!manifest.parses_input && !manifest.fallback) return undefined;

    const ofPolicies = policies.covering(manifest.name).filter(readsInput);

    return {
      beforeSend(call, { skill, request }) {
        if (!skill.manifest.parses_input) return undefined;

        // A fallback has added its own guards, and is held to those of its primary skill as well.
        const { conditions: conditionsSoFar = [], rules: rulesSoFar = [] } = request.guards ?? {};

        const conditions = [
          manifest.confirm,
          catalogue?.current(manifest.name)?.manifest.confirm,
          ...(MATCHES.of(call) ? ofPolicies.map((it) => it.when) : []),
          ...conditionsSoFar,
        ].filter((it) => typeof it === 'string');
        const rules = rulesSoFar.concat(manifest.input_rules ?? []);

        if (conditions.length > 0 || rules.length > 0) {
          const caller = callerOf(call);
          request.guards = { conditions: [...new Set(conditions)], caller, rules };
        }
        return undefined;
      },
    };
  },
} satisfies Feature;
