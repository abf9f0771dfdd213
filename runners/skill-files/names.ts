import { extname } from 'node:path';
import { statOf } from '../folders/stat.js';
import { isPython } from '../processes/python.js';

/** In order of preference, since a compiled `.js` may lie beside its source. */
export const EXTENSIONS = ['.ts', '.mts', '.cts', '.js', '.mjs', '.cjs'];

export const withoutExtension = (file: string) => file.slice(0, file.length - extname(file).length);

/** `test_skills.py` is what pytest takes for tests. */
export const hasPythonSkillsName = (name: string) => /^(?!test_)([^._].*_)?skills\.py$/.test(name);

/** Of a folder's entries, those that a search takes for files of many skills. */
export const skillFilesAmong = (names: readonly string[]): string[] =>
  names.filter((name) => {
    if (isPython(name)) return hasPythonSkillsName(name);

    const stem = withoutExtension(name);
    if (!/^([^._].*\.)?skills$/.test(stem)) return false;

    return name === EXTENSIONS.map((it) => stem + it).find((it) => names.includes(it));
  });

/** A file that is named, rather than found by a search, may be called anything. */
export const isSkillFile = (path: string): boolean =>
  (EXTENSIONS.includes(extname(path)) || isPython(path)) && statOf(path)?.isFile() === true;

/** Names one skill of a file, in messages and wherever a folder could name it. */
export const originOf = (file: string, label: string) => `${file}#${label}`;

/** Undefined for a folder. `label` is undefined for a whole file. */
export function fileAndLabel(origin: string): { file: string; label?: string } | undefined {
  if (isSkillFile(origin)) return { file: origin };

  const [, file = '', label] = /^(.*)#([^#/]+)$/s.exec(origin) ?? [];
  return isSkillFile(file) ? { file, label } : undefined;
}
