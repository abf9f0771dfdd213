import { mkdir, readdir, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { basename, join, resolve } from 'node:path';
import { messageOf, SetupError } from '../../contracts/errors.js';
import { EXTENSIONS } from '../../runners/skill-files/names.js';
import {
  CODE,
  type Language,
  manifestOf,
  pythonSkillFileOf,
  type SchemaStyle,
  skillFileOf,
} from './templates.js';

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

function fileNameOf(name: string, language: Language): string {
  if (language !== 'python') return `${name}.skills.${language === 'javascript' ? 'mjs' : 'ts'}`;

  // It must be a module's name, and not one that a search leaves to pytest.
  return `${name}_skills.py`.replace(/[.-](?!py$)/g, '_').replace(/^test_/, 'my_test_');
}

/** Writes a new file of skills, with one in it, and lists it. It overwrites nothing. */
export async function scaffoldFile(
  name: string,
  parent: string,
  language: Language,
  style: SchemaStyle,
): Promise<string[]> {
  const file = join(parent, fileNameOf(name, language));
  const text = language === 'python' ? pythonSkillFileOf(name) : skillFileOf(name, style);

  try {
    await mkdir(parent, { recursive: true });

    // Of two files that differ only in their extension, one would hide the other.
    const rivals = [basename(file), ...EXTENSIONS.map((it) => `${name}.skills${it}`)];
    const rival = (await readdir(parent)).find((it) => rivals.includes(it));
    if (rival) throw new Error(`${rival} is already there`);

    await writeFile(file, text, { flag: 'wx' });
  } catch (error) {
    throw new SetupError(`Cannot make ${file}: ${messageOf(error)}.`);
  }
  return [file];
}

/** Whether code in this folder can import zod. */
export function hasZod(dir: string): boolean {
  try {
    return Boolean(createRequire(resolve(dir, 'skills.js')).resolve('zod'));
  } catch {
    return false;
  }
}
