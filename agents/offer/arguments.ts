import type { Failure, Warning } from '../../contracts/answer.js';
import { failure, messageOf } from '../../contracts/errors.js';
import { isObject, type JsonObject, jsonFlaw, pathText } from '../../util/json.js';
import { parseJson, tryParseJson } from '../../util/json-text.js';
import { isApproximate } from '../../util/numbers.js';

const ENCODED_TWICE: Warning = {
  code: 'INPUT_COERCED',
  message: 'The arguments were a string that holds JSON, and were read as that object.',
};

const refuse = (cause: string) =>
  failure('INPUT_INVALID_FORMAT', `The arguments are not ${cause}.`, {
    suggestion: 'Call again, with the arguments as one JSON object.',
  });

/** A number keeps 15 digits, but many longer ones round to one that short. Almost none rounds to 12. */
const hasManyDigits = (value: number) => Number(value.toPrecision(12)) !== value;

/**
 * Whether `JSON.parse` may have lost digits of this integer. Past 2^53 that is assumed, except for a
 * short quantity such as 6.02e23 that is too large to be a 64-bit id.
 */
export const mayBeRounded = (value: unknown): boolean =>
  isApproximate(value) && (Math.abs(value) < 1e21 || hasManyDigits(value));

/** The same, for a decimal too. */
export const mayHaveLostDigits = (value: unknown): boolean =>
  typeof value === 'number' && !Number.isInteger(value)
    ? hasManyDigits(value)
    : mayBeRounded(value);

/** The path of the first number that may have lost digits. */
function roundedIn(value: unknown, isSuspect: typeof mayBeRounded): string[] | undefined {
  if (isSuspect(value)) return [];
  if (typeof value !== 'object' || value === null) return undefined;

  for (const [key, inner] of Object.entries(value)) {
    const path = roundedIn(inner, isSuspect);
    if (path) return [key, ...path];
  }
  return undefined;
}

/** Whether a value could be refused for its digits if it were given as an object. */
export const holdsSuspectNumber = (value: unknown): boolean =>
  roundedIn(value, mayHaveLostDigits) !== undefined;

const lostDigits = (path: string[]) =>
  failure(
    'INPUT_INVALID_FORMAT',
    `The number at ${pathText(path)} is too long to pass as a number, and may have lost digits.`,
    { suggestion: 'Call again, with all the digits of that number in quotes, as a string.' },
  );

/**
 * Reads a model's arguments, given as JSON text or as an object that an SDK has parsed. In an
 * object, `isSuspect` tells which numbers the SDK may have rounded. Numbers in a text are exact.
 */
export function readArguments(
  args: unknown,
  isSuspect = mayBeRounded,
): { ok: true; data: JsonObject; warnings: Warning[] } | Failure {
  const isText = typeof args === 'string';
  let written: unknown;

  try {
    written = (isText ? parseJson(args.trim() || '{}') : args) ?? {};
  } catch (error) {
    return refuse(`valid JSON: ${messageOf(error)}`);
  }

  const data = typeof written === 'string' ? tryParseJson(written) : written;
  if (!isObject(data)) return refuse('an object');

  const flaw = jsonFlaw(data, { exact: false });
  if (flaw) return refuse(`safe to send: they hold ${flaw}`);

  const rounded = isText ? undefined : roundedIn(data, isSuspect);
  if (rounded) return lostDigits(rounded);

  return { ok: true, data, warnings: data === written ? [] : [ENCODED_TWICE] };
}
