import type { Ajv } from 'ajv';
import { jsonCopy } from '../json-text.js';
import { compile, load, type Validator, validatorAt } from './compile.js';
import { eachSchema, referenced, type Schema } from './walk.js';

/** Where a default breaks its own schema, such as the common `default: null` on a string. */
export function unusableDefaults(schema: Schema): string[] {
  const pointers: string[] = [];
  let parts: Ajv[] | undefined;

  eachSchema(schema, (part, pointer) => {
    if (!('default' in part)) return;

    // An object may become valid only with the defaults of its fields, or be spoilt by one of them.
    parts ??= [load(schema), load(schema, { useDefaults: true })];
    const fits = (ajv: Ajv) => validatorAt(ajv, pointer)(structuredClone(part.default));
    if (!parts.some(fits)) pointers.push(pointer);
  });
  return pointers;
}

/** A copy without the unusable ones, which would fail every call that omits their field. */
export function withUsableDefaults(schema: Schema): Schema {
  const usable = jsonCopy(schema);

  // ajv looks for a field's default in the field alone, and not behind its `$ref`.
  eachSchema(usable, (part) => {
    const inherited = referenced(part, usable)?.default;
    if (inherited !== undefined && !('default' in part)) part.default = inherited;
  });

  const unusable = new Set(unusableDefaults(usable));

  eachSchema(usable, (part, pointer) => {
    if (unusable.has(pointer)) delete part.default;
  });
  return usable;
}

/** Its validator also fills in defaults. */
export const compileWithDefaults = (schema: Schema): Validator =>
  compile(withUsableDefaults(schema), { useDefaults: true });
