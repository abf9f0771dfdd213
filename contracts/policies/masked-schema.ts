import { jsonCopy } from '../../util/json-text.js';
import { eachSchema, listIn, type Schema } from '../schema/walk.js';
import { finderOf } from './finders.js';
import { Masking } from './mask.js';
import type { MaskRule } from './policy.js';

/** A value that met these may miss them once a part of it is masked. */
const FRAGILE = [
  ...['format', 'pattern', 'minLength', 'maxLength', 'uniqueItems', 'contains', 'propertyNames'],
  ...['not', 'if', 'then', 'else', 'discriminator'],
];

/** The schema that an output fits after these rules have masked it. */
export function maskedSchema(original: Schema, rules: MaskRule[]): Schema {
  const masking = new Masking(rules.map((rule) => ({ policy: '', find: finderOf(rule) })));
  const hidesNumbers = rules.some((it) => it !== 'email' && it !== 'key');

  const schema = jsonCopy(original);
  const parts: Schema[] = [];
  eachSchema(schema, (part) => parts.push(part));

  for (const part of parts) {
    for (const keyword of FRAGILE) delete part[keyword];

    const types = listIn([part.type].flat());
    const isNumeric = types.includes('number') || types.includes('integer');
    if (hidesNumbers && isNumeric && !types.includes('string')) part.type = [...types, 'string'];

    if (part.enum) part.enum = [...new Set(listIn(masking.value(part.enum)))];
    if ('const' in part) part.const = masking.value(part.const);
    if (part.required)
      part.required = listIn(part.required).filter((it) => masking.value(it) === it);

    // Without the keywords above, a value may fit more than one of the branches.
    if (part.oneOf && !part.anyOf) part.anyOf = part.oneOf;
    delete part.oneOf;
  }
  return schema;
}
