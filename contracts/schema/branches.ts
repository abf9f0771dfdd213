import { listIn, propertiesOf, referenced, type Schema, schemasIn } from './walk.js';

const MOST_LEVELS = 4;

/** The alternatives that a schema stands for, with references followed and siblings merged in. */
export function branchesOf(schema: Schema, root: Schema, depth = 0): Schema[] {
  const { $ref: _ref, anyOf, oneOf, ...own } = schema;
  const target = referenced(schema, root);
  let inner = schemasIn(target ?? anyOf ?? oneOf);

  if (inner.length === 0 && listIn(own.allOf).length === 1) {
    inner = schemasIn(own.allOf);
    delete own.allOf;
  }
  if (inner.length === 0 || depth >= MOST_LEVELS) {
    return Array.isArray(own.type) ? own.type.map((type) => ({ ...schema, type })) : [schema];
  }

  return inner
    .flatMap((it) => branchesOf(it, root, depth + 1))
    .map((it) => ({
      ...own,
      ...it,
      properties: { ...propertiesOf(own), ...propertiesOf(it) },
      required: [...listIn(own.required), ...listIn(it.required)],
    }));
}
