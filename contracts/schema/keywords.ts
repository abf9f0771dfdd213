import type { Ajv } from 'ajv';
import { canonicalJson } from '../json.js';

/** Real patterns such as `[\w\-\_]` are errors under the Unicode flag, and fine without it. */
export function regExp(pattern: string, flags = 'u'): RegExp {
  try {
    return new RegExp(pattern, flags);
  } catch {
    return new RegExp(pattern);
  }
}
regExp.code = 'regExp';

/** Within the rounding of one division, so 1234567.89 is a multiple of 0.01. */
function isMultiple(step: number, value: number): boolean {
  const times = value / step;
  return Math.abs(times - Math.round(times)) <= 2 * Number.EPSILON * Math.abs(times);
}

const isUnique = (wanted: boolean, items: unknown[]) =>
  !wanted || new Set(items.map(canonicalJson)).size === items.length;

/** ajv's own `multipleOf` refuses sums of money, and its `uniqueItems` takes quadratic time. */
export function replaceKeywords(ajv: Ajv): void {
  ajv.removeKeyword('multipleOf').removeKeyword('uniqueItems');
  ajv.addKeyword({ keyword: 'multipleOf', type: 'number', validate: isMultiple, errors: false });
  ajv.addKeyword({ keyword: 'uniqueItems', type: 'array', validate: isUnique, errors: false });
}
