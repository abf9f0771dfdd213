import { type Stats, statSync } from 'node:fs';

/** Follows links. Gives `undefined` for a path that is missing or cannot be read. */
export function statOf(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}
