import type { Failure } from '../../../contracts/answer.js';
import { expression } from '../../../contracts/cel/expression.js';
import { callCondition, inputPathsOf } from '../../../contracts/input/condition.js';
import { inputFailure } from '../../../contracts/input/failure.js';
import { brokenRules } from '../../../contracts/input/rules.js';
import type { Guards } from '../../../contracts/messages/runner.js';
import type { Problem } from '../../../contracts/schema/problems.js';
import { valueAt } from '../../../contracts/schema/walk.js';
import { isObject, isSameValue, jsonFlaw, pathText } from '../../../util/json.js';
import { jsonCopy } from '../../../util/json-text.js';
import { isNumber } from '../../../util/numbers.js';

const SKILL = { input_schema: {} };

function kindOf(value: unknown): string {
  if (isNumber(value)) return 'number';
  if (value instanceof Date) return 'string';
  return Object.prototype.toString.call(value).slice('[object '.length, -1).toLowerCase();
}

/** Guards compare dates as text, so `2020-01-01` must not gain a time just by being parsed. */
const isSpellingOf = (sent: unknown, date: Date) =>
  typeof sent === 'string' && /^\d{4}-\d\d-\d\d/.test(sent) && Date.parse(sent) === date.getTime();

/**
 * The parsed input in the terms that guards are written in. Where a transform has removed a value
 * or made another kind of thing of it, such as a list of a text, the sent value stands for it.
 */
function asJudged(sent: unknown, parsed: unknown): unknown {
  if (sent === undefined || sent === null)
    return jsonFlaw(parsed) ? sent : jsonCopy(parsed ?? sent);
  if (kindOf(sent) !== kindOf(parsed)) return sent;
  if (parsed instanceof Date) return isSpellingOf(sent, parsed) ? sent : parsed.toJSON();

  if (Array.isArray(sent) && Array.isArray(parsed))
    return parsed.map((item, at) => asJudged(sent[at], item));
  if (isNumber(parsed) || !isObject(sent) || !isObject(parsed)) return parsed;

  const fields = Object.keys({ ...sent, ...parsed }).map((key) => [
    key,
    asJudged(valueAt(sent, [key]), valueAt(parsed, [key])),
  ]);
  return Object.fromEntries(fields.filter(([, value]) => value !== undefined));
}

/** Refuses an input that has passed a guard as it was sent, and would not have as the skill is to get it. */
export function evadedGuard(guards: Guards, sent: unknown, parsed: unknown): Failure | undefined {
  const { conditions, caller, rules } = guards;
  const judged = asJudged(sent, parsed);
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
        .flatMap((it) => brokenRules(SKILL, judged, it))
        .map((it) => ({
          ...it,
          expected: `${it.expected}, also after the skill's schema has changed it`,
        })),
    );
  return problems.length > 0 ? inputFailure(problems) : undefined;
}
