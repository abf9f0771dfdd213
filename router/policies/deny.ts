import type { Failure } from '../../contracts/answer.js';
import { withServiceDefaults } from '../../contracts/input/guard-view.js';
import type { JsonObject } from '../../util/json.js';
import { isResumed } from '../keys/durable-run.js';
import type { Call } from '../pipeline/call.js';
import type { Feature, Phases, Sending } from '../pipeline/feature.js';
import { MATCHES, type Match, match, matchesOf } from './matches.js';
import type { PolicyLookup } from './policies.js';
import { refuse } from './refusal.js';

/** The refusal by the first policy that denies the call, or that cannot be decided and asks nobody. */
export function denial(call: Call, matches: readonly Match[]): Failure | undefined {
  for (const { policy, doubt } of matches) {
    const { name, deny, confirm } = policy;

    if (doubt && !confirm)
      return refuse(call, name, `The policy ${name} cannot judge this call: ${doubt}.`);
    if (deny)
      return refuse(call, name, deny === true ? `The policy ${name} forbids this call.` : deny);
  }
  return undefined;
}

/** Refuses a call that a policy forbids: when it is made and, for a job, again when it runs. */
export const deny = {
  name: 'deny',
  inShadows: true,
  inTests: false,

  phasesFor({ manifest }, { policies }: { policies: PolicyLookup }): Phases | undefined {
    const covering = policies.covering(manifest.name);
    if (covering.length === 0) return undefined;

    const guards = covering.filter((it) => it.deny || it.confirm || it.before);

    /** A fallback has defaults of its own, which must not make a call that a guard has not seen. */
    function checkFallback(call: Call, { call: sender, skill, request }: Sending) {
      if (sender === call) return undefined;

      const given = withServiceDefaults(skill.manifest, request.input) as JsonObject;
      const unmet = guards.filter((it) => !matchesOf(call).some(({ policy }) => policy === it));
      const [escaped] = match(unmet, manifest, { ...(call.input as JsonObject), ...given }, call);
      if (!escaped) return undefined;

      const { name } = escaped.policy;
      return refuse(sender, name, `With the fallback's defaults, the policy ${name} applies.`);
    }

    return {
      // A workflow that has begun must finish or undo its steps, each of which is judged by itself.
      appliesTo: (call) => MATCHES.of(call) && !isResumed(call),
      admit: (call) => denial(call, matchesOf(call)),
      beforeSend: manifest.fallback ? checkFallback : undefined,
    };
  },
} satisfies Feature;
