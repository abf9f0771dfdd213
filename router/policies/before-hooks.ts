import type { Failure } from '../../contracts/answer.js';
import type { Policy } from '../../contracts/policies/policy.js';
import type { JsonObject } from '../../util/json.js';
import { JsonValue } from '../../util/json-value.js';
import { checkedInput } from '../checks/validate-input.js';
import { pick } from '../context/reads.js';
import { isResumed } from '../keys/durable-run.js';
import { type Call, callWith } from '../pipeline/call.js';
import type { Feature, Phases } from '../pipeline/feature.js';
import { denial } from './deny.js';
import { hookedBy, REPLACED_INPUT } from './hook-call.js';
import { type HookNeeds, hooks } from './hooks.js';
import { MATCHES, match, matchesOf, withMatches } from './matches.js';
import type { PolicyLookup } from './policies.js';
import { refuse } from './refusal.js';

/** Lets each policy's `before` skill allow, change or refuse a call's input. */
export const beforeHooks = {
  name: 'beforeHooks',
  inShadows: true,
  inTests: false,

  phasesFor({ manifest }, needs: HookNeeds & { policies: PolicyLookup }): Phases | undefined {
    const covering = needs.policies.covering(manifest.name);
    if (!covering.some((it) => it.before || it.after)) return undefined;

    const { ask, absence } = hooks(manifest, needs);
    const check = checkedInput(manifest);
    const bound = Object.keys(manifest.bind ?? {});

    /** A changed input meets every check again, and a policy that applied before still does. */
    function withInput(call: Call, { name }: Policy, changed: JsonObject): Call | Failure {
      const field = bound.find((it) => Object.hasOwn(changed, it));
      if (field)
        return refuse(call, name, `The policy ${name} may not set ${field}, which is bound.`);

      const sent = new JsonValue({ ...changed, ...pick(call.sent.value as JsonObject, bound) });
      const checked = check(sent.value);
      if (!checked.ok)
        return refuse(
          call,
          name,
          `The policy ${name} has made the input invalid: ${checked.error.code}.`,
        );
      call.history.warnings.push(...(checked.warnings ?? []));

      const found = [...match(covering, manifest, checked.data, call), ...matchesOf(call)];
      const matches = covering.flatMap((it) => found.find(({ policy }) => policy === it) ?? []);
      const next = callWith(REPLACED_INPUT.attach(call, call.input), { sent, input: checked.data });
      return denial(call, matches) ?? withMatches(next, matches);
    }

    /** A change may bring in further policies, so the next one is looked up after each verdict. */
    async function askInTurn(call: Call, asked: Policy[]): Promise<Call | Failure> {
      const policy = hookedBy(call, 'before').find((it) => !asked.includes(it));
      if (!policy) return unlessAfterHookIsAway(call);

      const verdict = await ask(call, policy, 'before');
      if ('ok' in verdict) return verdict;

      const next = verdict.input ? withInput(call, policy, verdict.input) : call;
      return 'ok' in next ? next : askInTurn(next, [...asked, policy]);
    }

    /** Otherwise the skill would have its effect, only for its result to be refused. */
    function unlessAfterHookIsAway(call: Call): Call | Failure {
      for (const policy of hookedBy(call, 'after')) {
        const refusal = absence(call, policy, 'after');
        if (refusal) return refusal;
      }
      return call;
    }

    return {
      // A workflow that is resumed goes on with the input that it began with.
      appliesTo: (call) => MATCHES.of(call) && !isResumed(call),
      admit: (call) => askInTurn(call, []),
    };
  },
} satisfies Feature;
