import { isObject } from '../../util/json.js';
import { toJson, tryParseJson } from '../../util/json-text.js';
import { isNumber, QuotedNumber } from '../../util/numbers.js';
import { type Shape, shapeOf } from '../schema/shape.js';
import type { Schema } from '../schema/walk.js';
import type { InputDescription } from './contract.js';

/** Marks a field whose text the skill reads as a number, as it does for Python's `Decimal`. */
const DECIMAL = 'x-decimal';

/** Undefined unless the text holds a JSON number. */
export function quotedNumberIn(text: string): QuotedNumber | undefined {
  const number = tryParseJson(text);
  return isNumber(number) && Number.isFinite(Number(number))
    ? new QuotedNumber(number, text)
    : undefined;
}

function read(value: unknown, shape: Shape): unknown {
  if (shape.parts.length === 0) return value;
  if (typeof value === 'string')
    return (shape.parts.some((it) => it[DECIMAL]) && quotedNumberIn(value)) || value;

  if (Array.isArray(value)) return value.map((item, at) => read(item, shape.item(at)));
  if (!isObject(value)) return value;

  const fields = Object.entries(value).map(([key, it]) => [key, read(it, shape.field(key))]);
  return Object.fromEntries(fields);
}

/** Null for a schema without a mark. */
const shapes = new WeakMap<Schema, Shape | null>();

/** An input as guards read it: with a number for each text that the schema marks as a decimal. */
export function withDecimals({ input_schema: schema }: InputDescription, input: unknown): unknown {
  if (!shapes.has(schema))
    shapes.set(schema, toJson(schema)?.includes(`"${DECIMAL}"`) ? shapeOf(schema) : null);

  const shape = shapes.get(schema);
  return shape ? read(input, shape) : input;
}
