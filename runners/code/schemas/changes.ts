import { valueAt } from '../../../contracts/schema/walk.js';
import { isObject, isSameValue, type JsonObject, jsonFlaw } from '../../../util/json.js';
import { isLong } from '../../../util/numbers.js';

/** JSON has no infinity, and the largest number is past any limit too. */
const finite = (value: number) => Math.min(Math.max(value, -Number.MAX_VALUE), Number.MAX_VALUE);

/** Guards compare dates as text, so `2020-01-01` must not gain a time just by being parsed. */
const isShortFormOf = (date: Date, sent: unknown) =>
  typeof sent === 'string' &&
  /^\d{4}-\d\d-\d\d/.test(sent) &&
  Date.parse(sent) === date.getTime() &&
  date.toJSON().startsWith(sent.replace(/Z$/, ''));

function scalarForm(value: unknown, sent: unknown): unknown {
  if (typeof value === 'number') return Number.isNaN(value) ? null : finite(value);
  if (value instanceof Date) return isShortFormOf(value, sent) ? sent : value.toJSON();
  return isLong(value) || typeof value === 'string' || typeof value === 'boolean' ? value : null;
}

/**
 * Null stands for what a router would not judge anyway: a value that JSON has no form for, or a
 * structure in place of a text, such as the record that a transform has looked up for an id.
 */
function jsonForm(value: unknown, sent: unknown): unknown {
  if (Array.isArray(value) && Array.isArray(sent))
    return Array.from(value, (item, at) => jsonForm(item, sent[at]));

  if (isObject(value) && isObject(sent)) {
    const fields = Object.entries(value).filter(([, field]) => field !== undefined);
    return Object.fromEntries(fields.map(([key, it]) => [key, jsonForm(it, valueAt(sent, [key]))]));
  }

  const isAdded = sent === undefined || sent === null;
  return isAdded && !jsonFlaw(value) ? (value ?? null) : scalarForm(value, sent);
}

/** The JSON form of the fields that parsing has changed or added. Undefined if there are none. */
export function changedFields(sent: unknown, parsed: unknown): JsonObject | undefined {
  const form = jsonForm(parsed, sent);
  if (!isObject(form)) return undefined;

  const changed = Object.entries(form).filter(
    ([key, value]) => value !== null && !isSameValue(valueAt(sent, [key]), value),
  );
  return changed.length > 0 ? Object.fromEntries(changed) : undefined;
}
