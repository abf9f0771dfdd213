import { mayBeRounded, readArguments } from '../../agents/offer/arguments.js';
import type { Warning } from '../../contracts/answer.js';
import { isObject, type JsonObject } from '../../util/json.js';
import { compareNumbers, isLongDecimal } from '../../util/numbers.js';

const AS_SENT = 'skillmesh/arguments_as_sent';

const NOT_AN_OBJECT: Warning = {
  code: 'INPUT_COERCED',
  message: 'The arguments were null or JSON text, and were read as an object.',
};

/**
 * The SDK refuses a call whose arguments are no object, in words that a model cannot act on.
 * So the transports put such arguments inside an object, where `readCallArguments` finds them.
 */
export const withArgumentsWrapped = (body: unknown): unknown =>
  Array.isArray(body) ? body.map(wrapArguments) : wrapArguments(body);

function wrapArguments(message: unknown): unknown {
  if (!isObject(message) || message.method !== 'tools/call') return message;

  const { params } = message;
  if (!isObject(params) || params.arguments === undefined || isObject(params.arguments))
    return message;
  return { ...message, params: { ...params, arguments: { [AS_SENT]: params.arguments } } };
}

/**
 * Whether a JavaScript client may have rounded this number before sending it. Digits that no double
 * would print as cannot have been rounded, so they are the model's own.
 */
function mayBeRoundedByClient(value: unknown): boolean {
  if (typeof value === 'bigint') return `${Number(value)}` === `${value}`;
  if (!isLongDecimal(value)) return mayBeRounded(value);

  return compareNumbers(value, Number(value)) === 0 && mayBeRounded(Number(value));
}

/** The arguments of a `tools/call`, with a warning for what was mended. */
export function readCallArguments(args: JsonObject): ReturnType<typeof readArguments> {
  if (!(AS_SENT in args)) return readArguments(args, mayBeRoundedByClient);

  const read = readArguments(args[AS_SENT]);
  return read.ok ? { ...read, warnings: [NOT_AN_OBJECT] } : read;
}
