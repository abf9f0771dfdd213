import { isObject } from '../../util/json.js';
import { type AnyNumber, compareNumbers, isNumber } from '../../util/numbers.js';
import { valueAt } from '../schema/walk.js';
import { quotedNumberIn } from './decimals.js';

function kindOf(value: unknown): string {
  if (isNumber(value)) return 'number';
  if (Array.isArray(value)) return 'array';
  return value === null ? 'null' : typeof value;
}

/** What stands for a text that parsing has made a number of. */
type Reading = (text: string, number: AnyNumber) => unknown;

/**
 * An input that a runner has parsed, in the terms that guards are written in. Where a transform has
 * removed a value or made another kind of thing of it, such as a list of a text, the sent value
 * stands for it.
 */
export function asJudged(sent: unknown, parsed: unknown, read: Reading = (text) => text): unknown {
  if (sent === undefined || sent === null) return parsed ?? sent;

  // Decimal types write themselves as text.
  if (isNumber(sent) && typeof parsed === 'string') return quotedNumberIn(parsed) ?? sent;
  if (typeof sent === 'string' && isNumber(parsed)) return read(sent, parsed);
  if (isNumber(sent) && isNumber(parsed) && compareNumbers(sent, parsed) === 0) return sent;
  if (kindOf(sent) !== kindOf(parsed)) return sent;

  if (Array.isArray(sent) && Array.isArray(parsed))
    return parsed.map((item, at) => asJudged(sent[at], item, read));
  if (!isObject(sent) || !isObject(parsed)) return parsed;

  const fields = Object.keys({ ...sent, ...parsed }).map((key) => [
    key,
    asJudged(valueAt(sent, [key]), valueAt(parsed, [key]), read),
  ]);
  return Object.fromEntries(fields.filter(([, value]) => value !== undefined));
}
