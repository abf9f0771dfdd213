// JSON numbers have any number of digits, and a JavaScript number keeps about 16. Those that it
// cannot keep are called long here: an integer becomes a bigint, and any other a LongDecimal.

/** Python refuses to read an integer that is a little longer. */
export const MAX_DIGITS = 4000;

/** It computes as the nearest number does, and keeps all its digits in `toString` and on the wire. */
export class LongDecimal extends Number {
  readonly #text: string;

  constructor(text: string) {
    super(text);
    this.#text = text;
  }

  override toString(): string {
    return this.#text;
  }
}

/** A number that is also known by a text, such as "19.90". Guards find it equal to both. */
export class QuotedNumber extends LongDecimal {
  constructor(
    number: AnyNumber,
    readonly quoted: string,
  ) {
    super(`${number}`);
  }
}

export type LongNumber = bigint | LongDecimal;
export type AnyNumber = number | LongNumber;

/** A skill with its own node_modules has another copy of the class, so any Number object counts. */
export const isLongDecimal = (value: unknown): value is LongDecimal => value instanceof Number;

export const isLong = (value: unknown): value is LongNumber =>
  typeof value === 'bigint' || isLongDecimal(value);

export const isNumber = (value: unknown): value is AnyNumber =>
  typeof value === 'number' || isLong(value);

/** Past 2^53, a JavaScript number stands for many integers at once, so it only approximates. */
export const isApproximate = (value: unknown): value is number =>
  typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER;

/** A number with this many digits, at the size of a 64-bit id, is most likely an id that was rounded. */
export function looksRounded(number: number): boolean {
  const size = Math.abs(number);
  return size > Number.MAX_SAFE_INTEGER && size < 1e21 && Number(size.toPrecision(12)) !== size;
}

/** The size of a number as 0.digits × 10^exponent, with no zero at either end of the digits. */
function digitsOf(text: string): { digits: string; exponent: number } {
  const [, whole = '', fraction = '', power = 0] = /(\d+)\.?(\d*)(?:e(.+))?/i.exec(text) ?? [];
  const all = whole + fraction;
  const start = all.search(/[1-9]/);
  if (start < 0) return { digits: '', exponent: -Infinity };

  let end = all.length;
  while (all[end - 1] === '0') end--;
  return { digits: all.slice(start, end), exponent: whole.length - start + Number(power) };
}

const order = <Value>(a: Value, b: Value) => (a === b ? 0 : a < b ? -1 : 1);

/** Negative if `a` is less, and 0 if they are equal, by all their digits. */
export function compareNumbers(a: AnyNumber, b: AnyNumber): number {
  const roughly = order(Number(a), Number(b));
  if (roughly !== 0 || !(isLong(a) || isLong(b))) return roughly;

  const [one, other] = [digitsOf(`${a}`), digitsOf(`${b}`)];
  const bySize = order(one.exponent, other.exponent) || order(one.digits, other.digits);
  return `${a}`.startsWith('-') ? -bySize : bySize;
}

/** Whether it is exactly an integer. */
export function isWhole(number: AnyNumber): boolean {
  if (typeof number === 'number') return Number.isSafeInteger(number);

  const { digits, exponent } = digitsOf(`${number}`);
  return digits.length <= exponent;
}

/** Whether a number is a whole multiple of a positive step, by all its digits. */
export function isExactMultiple(number: AnyNumber, step: AnyNumber): boolean {
  const [whole, part] = [digitsOf(`${number}`), digitsOf(`${step}`)];
  if (!whole.digits) return true;

  // By how many places the number's last digit stands left of the step's.
  const shift = whole.exponent - whole.digits.length - (part.exponent - part.digits.length);
  if (shift < 0 || shift > 2 * MAX_DIGITS) return false;
  return (BigInt(whole.digits) * 10n ** BigInt(shift)) % BigInt(part.digits) === 0n;
}

/** The value of a JSON number. One that is too long or too large gives Infinity, which is refused. */
export function readNumber(text: string): AnyNumber {
  if (text.length > MAX_DIGITS && text.replace(/\D/g, '').length > MAX_DIGITS) return Infinity;

  const number = Number(text);
  if (!/[.e]/i.test(text)) return Number.isSafeInteger(number) ? number : BigInt(text);
  if (!Number.isFinite(number)) return number;
  if (looksRounded(number)) return new LongDecimal(text);
  if (`${number}` === text) return number;

  const long = new LongDecimal(text);
  return compareNumbers(long, number) === 0 ? number : long;
}

/**
 * The search stops at this depth, which no valid message reaches, so that it also ends on a cycle.
 */
const DEEPEST_SEARCH = 100;

/**
 * Whether a value holds a long or approximate number. Only such a value takes the slower ways.
 * One with a `toJSON` method may turn into anything, and so counts too.
 */
export function holdsBigNumber(value: unknown, depth = 0): boolean {
  if (typeof value !== 'object') return typeof value === 'bigint' || isApproximate(value);
  if (value === null) return false;
  if (depth > DEEPEST_SEARCH) return true;

  if (Array.isArray(value)) {
    for (const item of value) {
      if (typeof item !== 'string' && holdsBigNumber(item, depth + 1)) return true;
    }
    return false;
  }

  for (const key in value) {
    const field = (value as Record<string, unknown>)[key];
    if (
      typeof field === 'function' ||
      (typeof field !== 'string' && holdsBigNumber(field, depth + 1))
    )
      return true;
  }

  return (
    value.constructor !== Object &&
    (isLongDecimal(value) || ('toJSON' in value && !(value instanceof Date)))
  );
}
