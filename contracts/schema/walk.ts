import traverse from 'json-schema-traverse';
import { isObject, type JsonObject } from '../json.js';

export type Schema = JsonObject;

export const pointerSteps = (pointer: string): string[] =>
  pointer
    .split('/')
    .slice(1)
    .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));

export function valueAt(root: unknown, steps: readonly string[]): unknown {
  let value = root;
  for (const step of steps) {
    if (typeof value !== 'object' || value === null || !Object.hasOwn(value, step))
      return undefined;
    value = (value as JsonObject)[step];
  }
  return value;
}

export const schemasIn = (value: unknown): Schema[] => [value].flat().filter(isObject);

export const listIn = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

export const propertiesOf = (schema: Schema): JsonObject =>
  isObject(schema.properties) ? schema.properties : {};

/** Visits the schema and every schema inside it, but not data such as defaults and examples. */
export function eachSchema(root: Schema, visit: (schema: Schema, pointer: string) => void): void {
  const enter = (start: Schema, base: string) =>
    traverse(start, (schema: Schema, pointer: string) => {
      visit(schema, base + pointer);

      // The library knows draft 7's keywords only.
      schemasIn(schema.prefixItems).forEach((item, index) => {
        enter(item, `${base}${pointer}/prefixItems/${index}`);
      });
    });

  enter(root, '');
}

/** What a `$ref` points at, by pointer, anchor or id, within the same document. */
export function referenced(schema: Schema, root: Schema): Schema | undefined {
  const { $ref } = schema;
  if (typeof $ref !== 'string') return undefined;

  const [, fragment = ''] = $ref.split('#');
  if ($ref === '#' || fragment.startsWith('/')) {
    return schemasIn(valueAt(root, pointerSteps(decodeURIComponent(fragment))))[0];
  }

  let named: Schema | undefined;
  eachSchema(root, (candidate) => {
    if (candidate.$id === $ref || candidate.$anchor === fragment) named = candidate;
  });
  return named;
}
