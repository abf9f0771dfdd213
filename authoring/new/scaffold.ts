import { mkdir, readdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf, SetupError } from '../../contracts/errors.js';
import { CODE, type Language, manifestOf } from './templates.js';

/** Writes a new skill's folder and lists its files. It overwrites nothing. */
export async function scaffold(
  name: string,
  parent: string,
  language: Language,
): Promise<string[]> {
  const dir = join(parent, name);
  const files = { 'skill.yaml': manifestOf(name), ...CODE[language] };

  try {
    await mkdir(dir, { recursive: true });
    if ((await readdir(dir)).length > 0) throw new Error('it already holds files');

    for (const [file, text] of Object.entries(files)) {
      await writeFile(join(dir, file), text, { flag: 'wx' });
    }
  } catch (error) {
    throw new SetupError(`Cannot make ${dir}: ${messageOf(error)}.`);
  }

  return Object.keys(files).map((file) => join(dir, file));
}
