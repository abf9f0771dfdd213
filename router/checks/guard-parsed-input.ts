import type { Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import type { RunRequest } from '../../contracts/messages/runner.js';
import { callerOf } from '../../contracts/messages/user.js';
import { actionsOf, type Policy } from '../../contracts/policies/policy.js';
import { jsonFlaw } from '../../util/json.js';
import { needsApproval } from '../approvals/need.js';
import type { Call } from '../pipeline/call.js';
import type { Feature, Phases } from '../pipeline/feature.js';
import { MATCHES, match, readsInput } from '../policies/matches.js';
import type { PolicyLookup } from '../policies/policies.js';
import type { Catalogue } from '../registry/catalogue.js';
import { evadedGuard, type Guards } from './evaded-guards.js';

export interface GuardNeeds {
  policies: PolicyLookup;
  /** `testSkill` has none. */
  catalogue?: Pick<Catalogue, 'current'>;
}

const guardsOf = new WeakMap<RunRequest, Guards>();

/** Answers a runner that asks whether a request may start with its input as it has parsed it. */
export function judgeParsedInput(request: RunRequest, parsed: unknown): Outcome<null> {
  const guards = guardsOf.get(request);
  if (!guards) return { ok: true, data: null };

  // A number that parsing has rounded is judged as the skill gets it.
  const flaw = jsonFlaw(parsed, { exact: false });
  if (flaw)
    return failure(
      'INPUT_INVALID_FORMAT',
      "The skill's schema makes a value of the input that its guards cannot judge.",
    );

  return evadedGuard(guards, request.input, parsed) ?? { ok: true, data: null };
}

/** Nothing is gained by getting past a policy that only takes a call off the record. */
const isGuard = (policy: Policy) => policy.audit !== 'none' || actionsOf(policy).length > 1;

/**
 * A schema of zod or pydantic may trim a text or fill in a value after the router has judged the
 * input. So a request that has passed a guard is marked, and its runner shows what it has changed.
 */
export const guardParsedInput = {
  name: 'guardParsedInput',
  inShadows: true,
  inTests: true,

  phasesFor({ manifest }, { policies, catalogue }: GuardNeeds): Phases | undefined {
    if (!manifest.parses_input && !manifest.fallback) return undefined;

    const ofPolicies = policies.covering(manifest.name).filter(readsInput).filter(isGuard);

    const hasOwnGuards =
      ofPolicies.length > 0 || manifest.input_rules || typeof manifest.confirm === 'string';
    const serving = () => catalogue?.current(manifest.name)?.manifest ?? manifest;

    /** A condition that holds, or cannot be decided, has had its effect in the router. */
    function unmetConditions(call: Call): string[] {
      const judging = MATCHES.of(call) ? ofPolicies : [];
      const met = match(judging, manifest, call.input, call).map((it) => it.policy);
      const versions = [manifest, serving()];

      return [
        ...versions.filter((it) => !needsApproval(it, call.input, call)).map((it) => it.confirm),
        ...judging.filter((it) => !met.includes(it)).map((it) => it.when),
      ].filter((it) => typeof it === 'string');
    }

    return {
      appliesTo: () => hasOwnGuards || typeof serving().confirm === 'string',

      beforeSend(call, { skill, request }) {
        // Undoing an attempt must not be refused, since the attempt itself was let through.
        if (!skill.manifest.parses_input || request.op === 'compensate') return undefined;

        // A fallback has added its own guards, and is held to those of its primary skill as well.
        const { conditions: conditionsSoFar = [], rules: rulesSoFar = [] } =
          guardsOf.get(request) ?? {};

        const conditions = [...new Set([...unmetConditions(call), ...conditionsSoFar])];
        const rules = rulesSoFar.concat(manifest.input_rules ?? []);

        if (conditions.length === 0 && rules.length === 0) return undefined;

        guardsOf.set(request, { skill: skill.manifest, conditions, caller: callerOf(call), rules });
        request.guarded = true;
        return undefined;
      },
    };
  },
} satisfies Feature;
