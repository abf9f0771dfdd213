import { LRUCache } from 'lru-cache';
import { expression } from '../../contracts/cel/expression.js';
import { type Caller, callerOf } from '../../contracts/messages/user.js';
import { actionsOf, type Policy } from '../../contracts/policies/policy.js';
import { needsApproval } from '../approvals/need.js';
import type { Call } from '../pipeline/call.js';
import type { Feature, Phases } from '../pipeline/feature.js';
import { MATCHES, match, readsInput } from '../policies/matches.js';
import type { PolicyLookup } from '../policies/policies.js';
import type { Catalogue } from '../registry/catalogue.js';

export interface GuardNeeds {
  policies: PolicyLookup;
  /** `testSkill` has none. */
  catalogue?: Pick<Catalogue, 'current'>;
}

const callerPaths = new LRUCache({
  max: 1000,
  memoMethod: (text: string) => expression(text).reads.filter(([name]) => name === 'caller'),
});

/** A runner is told no more of the caller than the conditions read. */
function callerFor(conditions: string[], call: Call): Partial<Caller> {
  const paths = conditions.flatMap((text) => callerPaths.memo(text));
  const isRead = (field: string) => paths.some(([, read = field]) => read === field);

  return Object.fromEntries(Object.entries(callerOf(call)).filter(([field]) => isRead(field)));
}

/** Nothing is gained by getting past a policy that only takes a call off the record. */
const isGuard = (policy: Policy) => policy.audit !== 'none' || actionsOf(policy).length > 1;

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

    const ofPolicies = policies.covering(manifest.name).filter(readsInput).filter(isGuard);

    /** A condition that holds, or cannot be decided, has had its effect in the router. */
    function unmetConditions(call: Call): string[] {
      const judging = MATCHES.of(call) ? ofPolicies : [];
      const met = match(judging, manifest, call.input, call).map((it) => it.policy);
      const versions = [manifest, catalogue?.current(manifest.name)?.manifest ?? manifest];

      return [
        ...versions.filter((it) => !needsApproval(it, call.input, call)).map((it) => it.confirm),
        ...judging.filter((it) => !met.includes(it)).map((it) => it.when),
      ].filter((it) => typeof it === 'string');
    }

    return {
      beforeSend(call, { skill, request }) {
        if (!skill.manifest.parses_input) return undefined;

        // A fallback has added its own guards, and is held to those of its primary skill as well.
        const { conditions: conditionsSoFar = [], rules: rulesSoFar = [] } = request.guards ?? {};

        const conditions = [...new Set([...unmetConditions(call), ...conditionsSoFar])];
        const rules = rulesSoFar.concat(manifest.input_rules ?? []);

        if (conditions.length > 0 || rules.length > 0)
          request.guards = { conditions, caller: callerFor(conditions, call), rules };
        return undefined;
      },
    };
  },
} satisfies Feature;
