import type { Failure } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import { schemaCheck } from '../../contracts/input/check.js';
import { inputFailure } from '../../contracts/input/failure.js';
import { withServiceDefaults } from '../../contracts/input/guard-view.js';
import { brokenRules, truncated } from '../../contracts/input/rules.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { isSameValue, type JsonObject } from '../../util/json.js';
import { needsApproval } from '../approvals/need.js';
import type { Call } from '../pipeline/call.js';
import type { Sending } from '../pipeline/feature.js';
import { askingPolicies } from '../policies/matches.js';

/**
 * A fallback starts from the input as it was sent, and has defaults of its own. Neither may take it
 * past the rules or the approval of the skill that was called.
 */
export function fallbackInput(manifest: Manifest) {
  const rules = manifest.input_rules ?? {};
  // A list that came as JSON text must be cut as a list.
  const mend = Object.values(rules).some((it) => it.truncate) && schemaCheck(manifest).mend;

  /** What was approved must not change. What was not must still need no approval. */
  function escapesApproval(primary: Call, given: JsonObject): boolean {
    const checked = primary.input as JsonObject;
    const both = { ...checked, ...given };

    return askingPolicies(primary).length > 0 || needsApproval(manifest, checked, primary)
      ? Object.keys(checked).some((key) => !isSameValue(checked[key], both[key]))
      : needsApproval(manifest, both, primary);
  }

  return {
    inputFor: ({ sent }: Call) =>
      mend ? truncated(mend(sent.value).value, rules).value : sent.value,

    /** Why the fallback's request must not leave, now that it has the fallback's own defaults. */
    refusalOf(primary: Call, { request: { input, op }, skill }: Sending): Failure | undefined {
      const broken = brokenRules(skill.manifest, input, rules);
      if (broken.length > 0) return inputFailure(broken);

      const filled = withServiceDefaults(skill.manifest, input);
      return !op && escapesApproval(primary, filled as JsonObject)
        ? failure(
            'FORBIDDEN',
            "With the fallback's defaults, this is not the call that was approved.",
          )
        : undefined;
    },
  };
}
