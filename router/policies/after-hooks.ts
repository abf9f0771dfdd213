import type { Outcome } from '../../contracts/answer.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { outputCheck } from '../../contracts/output.js';
import type { HookVerdict } from '../../contracts/policies/hook.js';
import type { Policy } from '../../contracts/policies/policy.js';
import { isUnfinished } from '../keys/durable-run.js';
import { type Result, withOutcome } from '../pipeline/result.js';
import { asMasked } from './as-masked.js';
import { hookedBy } from './hook-call.js';
import { type HookNeeds, hooks } from './hooks.js';
import { maskResult, withheld } from './mask-result.js';
import type { PolicyLookup } from './policies.js';
import { refuse, wasRefused } from './refusal.js';

/** Whether a skill gave the result. The mesh's own refusals, and its word that a call is not over, go to no hook. */
function isSkillsAnswer(result: Result): boolean {
  const { call, outcome, started, attempt, isPaused } = result;
  if (outcome.ok) return true;
  if (attempt?.silence || isUnfinished(result)) return false;

  const fellBack = call.history.warnings.some(({ code }) => code === 'FALLBACK_USED');
  return started || attempt?.started || isPaused !== undefined || fellBack;
}

/** Lets each policy's `after` skill allow, change or refuse a result that has been masked. */
export function afterHooks(manifest: Manifest, needs: HookNeeds & { policies: PolicyLookup }) {
  const { ask } = hooks(manifest, needs);
  // As for a skill that only reads, since `withheld` says what has become of the effect.
  const check = outputCheck({ ...asMasked(manifest, needs.policies), read_only: true });

  function changed(result: Result, { name }: Policy, verdict: HookVerdict): Result {
    const { call, outcome } = result;
    if (!outcome.ok)
      return withOutcome(result, { ok: false, error: { ...outcome.error, ...verdict.error } });

    const given: Outcome = { ok: true, data: verdict.output };
    const checked = check(given, call.history.warnings, call.op === 'dry_run');
    return checked.ok
      ? withOutcome(result, checked)
      : withheld(result, refuse(call, name, `The policy ${name} has made the output invalid.`));
  }

  return async (given: Result): Promise<Result> => {
    if (!isSkillsAnswer(given)) return given;
    let result = given;

    for (const policy of hookedBy(given.call, 'after')) {
      if (wasRefused(result.call)) break;

      const verdict = await ask(result.call, policy, 'after', result.outcome);
      if ('ok' in verdict) return maskResult(withheld(result, verdict));
      if (verdict.verdict === 'change') result = maskResult(changed(result, policy, verdict));
    }
    return result;
  };
}
