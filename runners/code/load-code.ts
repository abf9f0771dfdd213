import { SetupError } from '../../contracts/errors.js';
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

/** Imports a skill's `execute` file. */
export async function loadCode(file: string): Promise<SkillCode> {
  const exported = await importFile<Partial<SkillCode> & { default?: unknown }>(file);

  const execute = [exported.default, exported.execute, exported].find(
    (it) => typeof it === 'function',
  );
  if (!execute) throw new SetupError(`${file} must export its execute function as the default`);

  const { setup, teardown, check, dryRun, compensate } = exported;
  return { setup, teardown, check, dryRun, compensate, execute: execute as SkillCode['execute'] };
}
