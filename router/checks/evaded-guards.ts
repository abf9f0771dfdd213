import type { Failure } from '../../contracts/answer.js';
import { expression } from '../../contracts/cel/expression.js';
import { callCondition, inputPathsOf } from '../../contracts/input/condition.js';
import { inputFailure } from '../../contracts/input/failure.js';
import { asJudged } from '../../contracts/input/parsed.js';
import { brokenRules, type InputRules } from '../../contracts/input/rules.js';
import type { Caller } from '../../contracts/messages/user.js';
import type { Problem } from '../../contracts/schema/problems.js';
import { valueAt } from '../../contracts/schema/walk.js';
import { isSameValue, pathText } from '../../util/json.js';

/** What an input has passed on its way to a runner: conditions that it did not meet, and rules that it kept. */
export interface Guards {
  conditions: string[];
  caller: Caller;
  rules: InputRules[];
}

const SKILL = { input_schema: {} };

/** Refuses an input that has passed a guard as it was sent, and would not have as the skill is to get it. */
export function evadedGuard(guards: Guards, sent: unknown, parsed: unknown): Failure | undefined {
  const { conditions, caller, rules } = guards;
  // A condition may name the one spelling that it forbids. A rule names those that it allows.
  const judged = asJudged(sent, parsed, true);
  if (isSameValue(sent, judged)) return undefined;

  function isEvaded(text: string): boolean {
    const holds = callCondition(text);
    const after = holds(SKILL, judged, caller);

    // A fallback's input lacks its primary skill's defaults, so it may be undecided even as sent.
    return after === true || (after !== false && holds(SKILL, sent, caller) === false);
  }

  const changed = conditions
    .filter(isEvaded)
    .flatMap((text) => inputPathsOf(expression(text)).map((path) => path.slice(1)))
    .filter((path) => !isSameValue(valueAt(sent, path), valueAt(judged, path)));

  const expected =
    'the value as the skill reads it, since a guard applies to what its schema makes of this one';
  const problems = [...new Set(changed.map(pathText))]
    .map((field): Problem => ({ field, kind: 'invalid', expected }))
    .concat(
      rules
        .flatMap((it) => brokenRules(SKILL, asJudged(sent, parsed), it))
        .map((it) => ({
          ...it,
          expected: `${it.expected}, also after the skill's schema has changed it`,
        })),
    );
  return problems.length > 0 ? inputFailure(problems) : undefined;
}
