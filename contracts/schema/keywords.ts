import { _, type Ajv, type CodeKeywordDefinition } from 'ajv';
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

function charactersIn(text: string): number {
  let count = 0;
  for (const _character of text) count++;
  return count;
}

/** A character is one or two UTF-16 units, so only a text near a bound needs counting. */
const checkLength: CodeKeywordDefinition['code'] = (cxt) => {
  const { gen, data, schema: bound, keyword } = cxt;
  const count = gen.scopeValue('func', { ref: charactersIn });

  cxt.fail(
    keyword === 'maxLength'
      ? _`${data}.length > ${bound} && ${count}(${data}) > ${bound}`
      : _`${data}.length < ${2 * bound} && ${count}(${data}) < ${bound}`,
  );
};

/** ajv's own `multipleOf` refuses sums of money, and its `uniqueItems` takes quadratic time. */
export function replaceKeywords(ajv: Ajv): void {
  const lengths = ajv.getKeyword('maxLength') as CodeKeywordDefinition;

  for (const keyword of ['multipleOf', 'uniqueItems', 'maxLength', 'minLength'])
    ajv.removeKeyword(keyword);
  ajv.addKeyword({ ...lengths, code: checkLength, $data: false, before: 'pattern' });
  ajv.addKeyword({ keyword: 'multipleOf', type: 'number', validate: isMultiple, errors: false });
  ajv.addKeyword({ keyword: 'uniqueItems', type: 'array', validate: isUnique, errors: false });
}
