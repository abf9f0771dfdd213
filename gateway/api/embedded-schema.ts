import { NAMING, respellTuple } from '../../contracts/schema/external.js';
import {
  eachSchema,
  pointersIn,
  referenced,
  type Schema,
  valueAt,
} from '../../contracts/schema/walk.js';
import { isObject } from '../../util/json.js';
import { jsonCopy } from '../../util/json-text.js';

/** Within one document, a dynamic reference leads where a plain one would. */
function targetOf(part: Schema, root: Schema, parts: Schema[]): Schema | undefined {
  const $ref = part.$ref ?? part.$dynamicRef ?? part.$recursiveRef;
  if (typeof $ref !== 'string') return undefined;

  return referenced({ $ref }, root) ?? parts.find((it) => `#${it.$dynamicAnchor}` === $ref);
}

/** Writes the keywords of older drafts and of OpenAPI 3.0 as 2020-12 does. */
function respell(part: Schema): void {
  respellTuple(part);

  if (part.nullable === true && part.type) part.type = [...new Set([part.type, 'null'].flat())];
  delete part.nullable;

  for (const [field, rule] of Object.entries(
    isObject(part.dependencies) ? part.dependencies : {},
  )) {
    const keyword = Array.isArray(rule) ? 'dependentRequired' : 'dependentSchemas';
    part[keyword] = { ...(part[keyword] as Schema | undefined), [field]: rule };
  }
  delete part.dependencies;
}

/**
 * A skill's schema as it must be written at `base` in an OpenAPI 3.1 document. There `#` is the whole
 * document, and two skills may use the same id or anchor, so each reference becomes a full pointer.
 */
export function embeddedSchema(written: Schema, base: string): Schema {
  const root = jsonCopy(written);
  const parts: Schema[] = [];
  eachSchema(root, (part) => void parts.push(part));

  const targets = parts.map((part) => targetOf(part, root, parts));
  for (const part of parts) respell(part);
  const pointers = pointersIn(root);

  parts.forEach((part, at) => {
    const pointer = pointers.get(targets[at] ?? {});
    const refusesAll = valueAt(root, `${part.$ref}`.split('/').slice(1)) === false;
    for (const keyword of ['$schema', '$ref', ...NAMING]) delete part[keyword];

    if (pointer !== undefined) {
      part.$ref = base + pointer.split('/').map(encodeURIComponent).join('/');
    } else if (refusesAll) {
      part.not = {};
    }
  });
  return root;
}
