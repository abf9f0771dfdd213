import { SetupError } from '../../contracts/errors.js';
import { exportedSkills } from './exported-skills.js';
import { importFile } from './import-file.js';
import { isLibrarySchema, type LibrarySchema } from './schemas/library.js';
import type { SkillCode, SkillDefinition } from './skill-code.js';

/** A skill's functions, and the schemas that only their own library can check in full. */
export interface LoadedCode extends SkillCode {
  inputSchema?: LibrarySchema;
  outputSchema?: LibrarySchema;
}

export function codeOf({ code, manifest }: SkillDefinition): LoadedCode {
  const [inputSchema, outputSchema] = [manifest.input_schema, manifest.output_schema].map((it) =>
    isLibrarySchema(it) ? it : undefined,
  );
  return { ...code, inputSchema, outputSchema };
}

/** Where any process can load a skill's code from. */
export interface CodeFile {
  /** An absolute path. */
  file: string;
  /** Which skill, in a file of many. Without it, the file is a folder's `execute` file. */
  label?: string;
}

export async function loadCode({ file, label }: CodeFile): Promise<LoadedCode> {
  if (label === undefined) return loadExecuteFile(file);

  const definition = (await exportedSkills(file)).get(label);
  if (!definition) throw new SetupError(`${file} no longer exports the skill ${label}`);
  return codeOf(definition);
}

async function loadExecuteFile(file: string): Promise<SkillCode> {
  const exported = await importFile<Partial<SkillCode> & { default?: unknown }>(file);

  const execute = [exported.default, exported.execute, exported].find(
    (it) => typeof it === 'function',
  );
  if (!execute) throw new SetupError(`${file} must export its execute function as the default`);

  const { setup, teardown, check, dryRun, compensate } = exported;
  return { setup, teardown, check, dryRun, compensate, execute: execute as SkillCode['execute'] };
}
