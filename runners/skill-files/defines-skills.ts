import { readFile } from 'node:fs/promises';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { isUsersFile } from '../processes/loaded-files.js';

/** What follows `from`, `import` or `require`. */
const SPECIFIER = /(?<=\b(?:from|import|require)\s*\(?\s*['"])[^'"\n]+/g;

/**
 * Whether a file may export skills, judged without running it: it exports something, and it or a
 * file of the project that it imports mentions `defineSkill`. `onFile` is given each that is read.
 */
export async function mayDefineSkills(
  file: string,
  onFile?: (file: string) => void,
): Promise<boolean> {
  const jiti = (await import('jiti')).createJiti(file);
  const files = new Set([file]);

  for (const next of files) {
    onFile?.(next);
    const text = await readFile(next, 'utf8');

    // A program that hands its skills to a runner of its own has no need to export them.
    if (next === file && !/\bexports?\b/.test(text))
      return text.includes('defineSkill') && !text.includes('startRunner');
    if (text.includes('defineSkill')) return true;

    for (const id of text.match(SPECIFIER) ?? []) {
      const url = jiti.esmResolve(id, { parentURL: pathToFileURL(next), try: true });

      // A missing file may be the one with the skills, and loading will name it.
      if (!url && /^\.\.?\//.test(id)) return true;
      if (url?.startsWith('file:') && isUsersFile(fileURLToPath(url)))
        files.add(fileURLToPath(url));
    }
  }
  return false;
}
