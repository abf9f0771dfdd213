import { isDeepStrictEqual } from 'node:util';
import type { Failure } from '../../contracts/answer.js';
import { expression } from '../../contracts/cel/expression.js';
import { callCondition, inputPathsOf } from '../../contracts/input/condition.js';
import type { InputDescription } from '../../contracts/input/contract.js';
import { withDecimals } from '../../contracts/input/decimals.js';
import { inputFailure } from '../../contracts/input/failure.js';
import { asJudged } from '../../contracts/input/parsed.js';
import { brokenRules, type InputRules } from '../../contracts/input/rules.js';
import type { Caller } from '../../contracts/messages/user.js';
import type { Problem } from '../../contracts/schema/problems.js';
import { valueAt } from '../../contracts/schema/walk.js';
import { pathText } from '../../util/json.js';
import { type AnyNumber, QuotedNumber } from '../../util/numbers.js';

/** What an input has passed on its way to a runner: conditions that it did not meet, and rules that it kept. */
export interface Guards {
  /** The skill that parses it. */
  skill: InputDescription;
  conditions: string[];
  caller: Caller;
  rules: InputRules[];
}

const SKILL = { input_schema: {} };

/** A text that was read as a number, in that number's plain spelling: `007` is `7`. */
const respelt = (text: string, number: AnyNumber) =>
  Number(text) === Number(number) ? String(number) : text;

const quoted = (text: string, number: AnyNumber) => new QuotedNumber(number, text);

/** Refuses an input that has passed a guard as it was sent, and would not have as the skill is to get it. */
export function evadedGuard(guards: Guards, input: unknown, parsed: unknown): Failure | undefined {
  const { skill, conditions, caller, rules } = guards;
  const sent = withDecimals(skill, input);

  // A condition may name the one spelling that it forbids, or the number. A rule names all that it allows.
  const [asTexts, asNumbers] = [respelt, quoted].map((it) => asJudged(sent, parsed, it));

  /** The input in the form that the condition would have stopped, if there is one. */
  function stoppedBy(text: string): unknown {
    const holds = callCondition(text);
    const after = holds(SKILL, asTexts, caller);

    // A fallback's input lacks its primary skill's defaults, so it may be undecided even as sent.
    if (after === true || (after !== false && holds(SKILL, sent, caller) === false)) return asTexts;

    // A condition that is written for a text may be undecided for a number.
    return holds(SKILL, asNumbers, caller) === true ? asNumbers : undefined;
  }

  const changed = conditions.flatMap((text) => {
    const judged = stoppedBy(text);
    if (judged === undefined) return [];

    return inputPathsOf(expression(text))
      .map((path) => path.slice(1))
      .filter((path) => !isDeepStrictEqual(valueAt(sent, path), valueAt(judged, path)));
  });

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
