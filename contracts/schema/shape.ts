import { isObject } from '../json.js';
import { regExp } from './keywords.js';
import { listIn, propertiesOf, referenced, type Schema, schemasIn } from './walk.js';

/** Which fields a schema declares at one place in a value, through references and unions. */
export interface Shape {
  /** Every schema that may apply here. */
  readonly parts: readonly Schema[];
  readonly fields: ReadonlySet<string>;
  /** It declares no fields, or says that more are welcome. */
  readonly open: boolean;
  allows(key: string): boolean;
  field(key: string): Shape;
  item(index: number): Shape;
}

const IN_PLACE = ['allOf', 'anyOf', 'oneOf', 'then', 'else'];

const tupleOf = (schema: Schema) => listIn(schema.prefixItems ?? schema.items);
const entriesOf = (value: unknown) => (isObject(value) ? Object.entries(value) : []);
const namesIn = (schema: Schema) => [
  ...Object.keys(propertiesOf(schema)),
  ...listIn(schema.required).map(String),
];

const welcomesMore = (schema: Schema) =>
  Boolean(schema.additionalProperties || schema.unevaluatedProperties);

/** A union with a branch for any object at all. */
const offersAnyObject = (schema: Schema) =>
  schemasIn(schema.anyOf ?? schema.oneOf).some(
    (branch) =>
      branch.type === 'object' &&
      namesIn(branch).length === 0 &&
      !['$ref', 'additionalProperties', ...IN_PLACE].some((keyword) => keyword in branch),
  );

export function shapeOf(root: Schema): Shape {
  const ids = new Map<Schema, number>();
  const shapes = new Map<string, Shape>();

  /** The same parts give the same shape, so a recursive schema makes finitely many. */
  function shapeFor(schemas: Schema[]): Shape {
    const parts = new Set(schemas);
    for (const part of parts) {
      if (!ids.has(part)) ids.set(part, ids.size);

      const dependent = entriesOf(part.dependentSchemas).map(([, schema]) => schema);
      const inner = [referenced(part, root), ...dependent, ...IN_PLACE.map((key) => part[key])];
      for (const schema of inner.flatMap(schemasIn)) parts.add(schema);
    }

    const key = [...parts].map((part) => ids.get(part)).join();
    const shape = shapes.get(key) ?? build([...parts]);
    shapes.set(key, shape);
    return shape;
  }

  function build(parts: Schema[]): Shape {
    const fields = new Set(parts.flatMap(namesIn));
    const patterns = parts
      .flatMap((part) => entriesOf(part.patternProperties))
      .map(([pattern, schema]) => ({ pattern: regExp(pattern), schema }));
    const matching = (key: string) => patterns.filter(({ pattern }) => pattern.test(key));
    const byPattern = (key: string) => matching(key).flatMap(({ schema }) => schemasIn(schema));

    const closed = parts.some((part) => part.additionalProperties === false);
    const open =
      (fields.size + patterns.length === 0 && !closed) ||
      parts.some((it) => welcomesMore(it) || offersAnyObject(it));
    const tupleLength = Math.max(0, ...parts.map((part) => tupleOf(part).length));

    const children = new Map<string | number | undefined, Shape>();
    const child = (key: string | number | undefined, pick: (part: Schema) => unknown) => {
      let shape = children.get(key);
      if (!shape) {
        shape = shapeFor(parts.map(pick).flatMap(schemasIn));
        children.set(key, shape);
      }
      return shape;
    };

    return {
      parts,
      fields,
      open,
      allows: (key) => open || fields.has(key) || matching(key).length > 0,

      field(key) {
        if (fields.has(key)) {
          return child(key, (part) => [propertiesOf(part)[key], ...byPattern(key)]);
        }

        const schemas = byPattern(key);
        if (schemas.length > 0) return shapeFor(schemas);
        return child(undefined, (part) => part.additionalProperties);
      },

      item(index) {
        const at = Math.min(index, tupleLength);
        const rest = (part: Schema) => (isObject(part.items) ? part.items : part.additionalItems);
        return child(at, (part) => tupleOf(part)[at] ?? rest(part));
      },
    };
  }

  return shapeFor([root]);
}
