import { isObject } from '../../util/json.js';
import { tryParseJson } from '../../util/json-text.js';
import { isNumber } from '../../util/numbers.js';
import { valueAt } from '../schema/walk.js';

const ISO_TIME = /^(\d{4}-\d\d-\d\d)(?:T(\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:\d\d)?)?$/;

function momentOf(text: string): number {
  const [, day, time = '00:00', zone = 'Z'] = ISO_TIME.exec(text) ?? [];
  return day ? Date.parse(`${day}T${time}${zone}`) : Number.NaN;
}

/** Guards compare dates as text, so `2020-01-01` must not gain a time just by being parsed. */
const isSameMoment = (sent: string, parsed: string) =>
  parsed.includes('T') && momentOf(sent) === momentOf(parsed);

function kindOf(value: unknown): string {
  if (isNumber(value)) return 'number';
  if (Array.isArray(value)) return 'array';
  return value === null ? 'null' : typeof value;
}

/**
 * An input that a runner has parsed, in the terms that guards are written in. Where a transform has
 * removed a value or made another kind of thing of it, such as a list of a text, the sent value
 * stands for it. Both are JSON.
 */
export function asJudged(sent: unknown, parsed: unknown): unknown {
  if (sent === undefined || sent === null) return parsed ?? sent;

  // Decimal types write themselves as text.
  if (isNumber(sent) && typeof parsed === 'string') {
    const number = tryParseJson(parsed);
    return isNumber(number) ? number : sent;
  }
  if (kindOf(sent) !== kindOf(parsed)) return sent;

  if (typeof sent === 'string' && typeof parsed === 'string')
    return isSameMoment(sent, parsed) ? sent : parsed;
  if (Array.isArray(sent) && Array.isArray(parsed))
    return parsed.map((item, at) => asJudged(sent[at], item));
  if (!isObject(sent) || !isObject(parsed)) return parsed;

  const fields = Object.keys({ ...sent, ...parsed }).map((key) => [
    key,
    asJudged(valueAt(sent, [key]), valueAt(parsed, [key])),
  ]);
  return Object.fromEntries(fields.filter(([, value]) => value !== undefined));
}
