/** Undefined for a text that is not JSON. */
export function parsedOrNot(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** What the other end of a wire would get. Unlike in a clone, no two of its parts are one object. */
export const jsonCopy = <Value extends object>(value: Value): Value =>
  JSON.parse(JSON.stringify(value));
