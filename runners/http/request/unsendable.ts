import type { Problem } from '../../../contracts/schema/problems.js';

/** A value of the input that has no safe form at its place in the request. It never quotes the value. */
export class Unsendable extends Error {
  /** The field of the input, once it is known. */
  field?: string;

  constructor(
    readonly expected: string,
    readonly kind: Problem['kind'] = 'invalid',
  ) {
    super(`expected ${expected}`);
  }
}

/** Names the field in a refusal that the work throws, unless it names one already. */
export function forField<Result>(field: string, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    if (error instanceof Unsendable) error.field ??= field;
    throw error;
  }
}

/** Half of a surrogate pair has no bytes in UTF-8, and would become another character. */
export function wellFormed(text: string): string {
  if (/\p{Surrogate}/u.test(text)) throw new Unsendable('text without half of a surrogate pair');
  return text;
}

export const percentEncoded = (text: string): string => encodeURIComponent(wellFormed(text));

export const HEADER_VALUE = /^[\t -~]*$/;

export function headerValue(text: string): string {
  if (!HEADER_VALUE.test(text))
    throw new Unsendable('one line of ASCII, since it goes in a header');
  return text;
}
