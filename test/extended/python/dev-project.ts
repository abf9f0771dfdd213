import { symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { tempFolder } from '../../support/folders.js';
import { pythonBin } from '../../support/python.js';

/** Gives a folder a `.venv` that has pydantic. */
export function withVenv(dir: string): string {
  symlinkSync(dirname(pythonBin()), join(dir, '.venv'));
  return dir;
}

export const project = (files: Record<string, string> = {}) => withVenv(tempFolder(files));

/** One skill of a Python file. `result` and `keywords` are source text. */
export const defining = (name: string, result: string, keywords = '') =>
  `@skill(${keywords})\ndef ${name}():\n    return ${result}\n`;

export const fileOf = (...parts: string[]) => ['from skillmesh import skill', ...parts].join('\n');
