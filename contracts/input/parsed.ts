import { isObject } from '../../util/json.js';
import { tryParseJson } from '../../util/json-text.js';
import { isNumber } from '../../util/numbers.js';
import { valueAt } from '../schema/walk.js';

function kindOf(value: unknown): string {
  if (isNumber(value)) return 'number';
  if (Array.isArray(value)) return 'array';
  return value === null ? 'null' : typeof value;
}

/**
 * An input that a runner has parsed, in the terms that guards are written in. Where a transform has
 * removed a value or made another kind of thing of it, such as a list of a text, the sent value
 * stands for it. With `respell`, a text such as `007` that was read as a number becomes `7`.
 */
export function asJudged(sent: unknown, parsed: unknown, respell = false): unknown {
  if (sent === undefined || sent === null) return parsed ?? sent;

  // Decimal types write themselves as text.
  if (isNumber(sent) && typeof parsed === 'string') {
    const number = tryParseJson(parsed);
    return isNumber(number) ? number : sent;
  }
  if (respell && typeof sent === 'string' && isNumber(parsed) && Number(sent) === Number(parsed))
    return String(parsed);
  if (kindOf(sent) !== kindOf(parsed)) return sent;

  if (Array.isArray(sent) && Array.isArray(parsed))
    return parsed.map((item, at) => asJudged(sent[at], item, respell));
  if (!isObject(sent) || !isObject(parsed)) return parsed;

  const fields = Object.keys({ ...sent, ...parsed }).map((key) => [
    key,
    asJudged(valueAt(sent, [key]), valueAt(parsed, [key]), respell),
  ]);
  return Object.fromEntries(fields.filter(([, value]) => value !== undefined));
}
