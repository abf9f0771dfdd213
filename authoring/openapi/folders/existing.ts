import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { MANIFESTS } from '../../../runners/folders/kinds.js';
import { findSkillPaths } from '../../../runners/folders/scan.js';
import { readTextFile } from '../../../runners/folders/text-file.js';
import { MARK } from '../mark.js';

const MOST_BYTES = 2 ** 22;

/** A skill that is in the folder already. */
export interface Existing {
  dir: string;
  file: string;
  /** With Unix line ends. */
  text: string;
  name: string | undefined;
  /** The name that it was imported under, if it was. */
  mark: string | undefined;
}

/** Finds a field by its line, so that a manifest with a mistake in it is still recognised. */
function fieldIn(text: string, field: string): string | undefined {
  const after = (key: string) => new RegExp(`^${key} *: *["']?([\\w.-]+)`, 'm').exec(text)?.[1];

  // JSON's form comes last, since a line of a description can look like it.
  return after(field) ?? after(`[ \\t]*"${field}"`);
}

export async function existingSkills(out: string): Promise<Existing[]> {
  const found: Existing[] = [];

  for (const dir of await findSkillPaths([out], { mayBeMissing: true })) {
    const file = MANIFESTS.map((it) => join(dir, it)).find(existsSync);
    if (!file) continue;

    // One that cannot be read counts as somebody else's, and is left alone.
    const text = (await readTextFile(file, MOST_BYTES).catch(() => '')).replaceAll('\r\n', '\n');
    found.push({ dir, file, text, name: fieldIn(text, 'name'), mark: fieldIn(text, MARK) });
  }
  return found;
}
