import type { Schema } from '../../../contracts/schema/walk.js';
import { canonicalJson, isObject } from '../../../util/json.js';
import type { SchemaNode, SchemaReader } from './schema-reader.js';
import { sentences } from './text.js';

/** Takes `null` out of a union, and turns one whose branches are single values into an `enum`. */
export function unionOf(reader: SchemaReader, { branches: written, keywords }: SchemaNode) {
  const all = written.filter(isObject).map((it) => reader.read(it));
  const branches = all.filter((it) => it.keywords.type !== 'null');
  const isNullable = branches.length < all.length;
  if (written.includes(true)) return { branches: [], isNullable };

  const values = branches.flatMap((it) => it.keywords.enum ?? []);
  const isEnum =
    branches.length > 1 &&
    branches.every((it) => it.keywords.enum) &&
    values.length === branches.length;
  if (!isEnum || branches.some((it) => it.isNullable)) return { branches, isNullable };

  const choices = (keywords.enum as unknown[] | undefined) ?? [...new Set(values)];
  const meanings = branches.flatMap(({ keywords: { title } }, at) =>
    title && typeof values[at] === 'number' && choices.includes(values[at])
      ? `${values[at]}: ${title}`
      : [],
  );
  const description = sentences(keywords.description, meanings.join(', '));
  return { branches: [], isNullable, keywords: { description, enum: choices } };
}

/** Writes a union, and `null` as one of its values, in the shortest way. */
export function withBranches(schema: Schema, written: Schema[], isNullable: boolean): Schema {
  const branches = [...new Map(written.map((it) => [canonicalJson(it), it])).values()];
  const [only, other] = branches;

  const overlaps = (it: Schema) =>
    Object.keys(it).some((key) => key in schema && key !== 'description');
  if (only && !other && !only.$ref && !overlaps(only)) {
    const { anyOf = [], ...rest } = only;
    return withBranches({ ...rest, ...schema }, anyOf as Schema[], isNullable);
  }

  const all = { ...schema, ...(only && { anyOf: branches }) };
  if (!isNullable) return all;

  const add = (values: unknown, value: unknown) => [...new Set([...[values].flat(), value])];
  return {
    ...all,
    ...('type' in schema && { type: add(schema.type, 'null') }),
    ...('enum' in schema && { enum: add(schema.enum, null) }),
    ...(only && { anyOf: [...branches.filter((it) => it.type !== 'null'), { type: 'null' }] }),
  };
}
