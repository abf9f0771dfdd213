import { fileURLToPath } from 'node:url';
import { SetupError } from '../../contracts/errors.js';
import type { SkillCode } from './skill-code.js';

/** A skill can import 'skillmesh' even from a folder where it is not installed. */
const alias = { skillmesh: fileURLToPath(new URL('../../index.js', import.meta.url)) };

/** Imports a skill's `execute` file: TypeScript or JavaScript, ES module or CommonJS. */
export async function loadCode(file: string): Promise<SkillCode> {
  const { createJiti } = await import('jiti');
  const exported = await createJiti(file, { alias }).import<
    Partial<SkillCode> & { default?: unknown }
  >(file);

  const execute = [exported.default, exported.execute, exported].find(
    (it) => typeof it === 'function',
  );
  if (!execute) throw new SetupError(`${file} must export its execute function as the default`);

  const { setup, teardown, check, dryRun } = exported;
  return { setup, teardown, check, dryRun, execute: execute as SkillCode['execute'] };
}
