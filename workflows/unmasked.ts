import { isObject, type JsonObject } from '../util/json.js';

/**
 * A step's error has `***` for the values that its skill has bound, since the run may pass it on to
 * the agent. This member of its details has them as they were, and is dropped before an agent sees it.
 */
export const UNMASKED = '(unmasked)';

/** A workflow may read the user zone, and its `on_error` must not act on `***`. */
export function detailsForOnError(details: JsonObject | undefined): JsonObject | undefined {
  if (!details) return undefined;

  const { [UNMASKED]: unmasked, ...masked } = details;
  return isObject(unmasked) ? { ...masked, ...unmasked } : masked;
}
