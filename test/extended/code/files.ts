import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { tempFolder } from '../../support/folders.js';
import { inRepository } from '../../support/repository.js';

/** One export of a file of skills. `fields` is source text. */
export const exporting = (name: string, result: string, fields = '') =>
  `export const ${name} = defineSkill({ name: '${name}', description: 'The ${name} skill.', ${fields} execute: (input, ctx) => (${result}) });`;

export const fileOf = (...lines: string[]) =>
  [`import { defineSkill } from 'skillmesh';`, ...lines].join('\n');

/** A folder in which zod is installed. */
export function project(files: Record<string, string> = {}): string {
  const dir = tempFolder({ ...files, 'node_modules/.keep': '' });
  symlinkSync(inRepository('node_modules/zod'), join(dir, 'node_modules/zod'));
  return dir;
}
