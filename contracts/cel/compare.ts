import { type AnyNumber, compareNumbers, QuotedNumber } from '../../util/numbers.js';
import { noOverload } from './overloads.js';
import { type CelMap, Duration, entriesOf, isMap, numberIn, Timestamp } from './values.js';

const isNotFinite = (it: AnyNumber) => typeof it === 'number' && !Number.isFinite(it);

/** NaN if either is NaN, which makes every comparison false. */
function orderOfNumbers(a: AnyNumber, b: AnyNumber): number {
  if (a === b) return 0;
  if (!isNotFinite(a) && !isNotFinite(b)) return compareNumbers(a, b);
  return (isNotFinite(a) ? Number(a) : 0) - (isNotFinite(b) ? Number(b) : 0);
}

/** Undefined if the two cannot be ordered. Numbers of any type can be compared with each other. */
function orderOf(a: unknown, b: unknown): number | undefined {
  const [x, y] = [numberIn(a), numberIn(b)];
  if (x !== undefined && y !== undefined) return orderOfNumbers(x, y);

  if (a instanceof Timestamp && b instanceof Timestamp) return Number(a.nanos - b.nanos);
  if (a instanceof Duration && b instanceof Duration) return Number(a.nanos - b.nanos);
  if (a instanceof Uint8Array && b instanceof Uint8Array) return Buffer.compare(a, b);
  if (typeof a === 'boolean' && typeof b === 'boolean') return Number(a) - Number(b);

  // CEL orders text by code points, as UTF-8 does and JavaScript's `<` does not.
  const areTexts = typeof a === 'string' && typeof b === 'string';
  return areTexts ? Buffer.compare(Buffer.from(a), Buffer.from(b)) : undefined;
}

/** Negative if `a` is less. Throws if the two have no order. */
export function compare(sign: string, a: unknown, b: unknown): number {
  const order = orderOf(a, b);
  if (order === undefined) throw noOverload(sign, [a, b]);
  return order;
}

/** Values of different types are unequal, except for numbers. */
export function areEqual(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (typeof a === 'string') return b instanceof QuotedNumber && b.quoted === a;
  if (typeof b === 'string') return areEqual(b, a);

  if (Array.isArray(a) && Array.isArray(b)) {
    return a.length === b.length && a.every((item, at) => areEqual(item, b[at]));
  }
  if (isMap(a) && isMap(b)) {
    const entries = entriesOf(a);
    const isAlsoInB = ([key, value]: [unknown, unknown]) => areEqual(value, lookUp(b, key));
    return entries.length === entriesOf(b).length && entries.every(isAlsoInB);
  }
  return orderOf(a, b) === 0;
}

/**
 * Undefined if the map has no such key. A JSON object's keys are strings, so a number is looked up
 * by its digits.
 */
export function lookUp(map: CelMap, key: unknown): unknown {
  if (map instanceof Map) {
    return typeof key === 'string' ? map.get(key) : [...map].find(([it]) => areEqual(it, key))?.[1];
  }

  const name = typeof key === 'string' || typeof key === 'boolean' ? key : numberIn(key);
  return name !== undefined && Object.hasOwn(map, `${name}`) ? map[`${name}`] : undefined;
}
