import { existsSync, readdirSync } from 'node:fs';
import type { Outcome } from '../contracts/answer.js';
import { failure, SetupError } from '../contracts/errors.js';
import { fromPath } from '../runners/hosting/read-path.js';
import type { ReadOptions, SkillSource } from '../runners/hosting/sources.js';
import { fileAndLabel, originOf, skillFilesAmong } from '../runners/skill-files/names.js';

export const USUAL_DIR = 'skills';

/** Where a command looks if it is given no path: in `skills/`, and in files such as `skills.ts` beside that. */
export function usualRoots(): string[] {
  const files = skillFilesAmong(readdirSync('.'));
  return files.length > 0 && !existsSync(USUAL_DIR) ? files : [USUAL_DIR, ...files];
}

/** For a check that has found no skill, so that a check of the wrong path does not pass. */
export const noSkillsIn = (roots: readonly string[]) =>
  new SetupError(`No skills were found in ${roots.join(', ')}.`);

/** Reads the one skill that a user names: a folder, `skills.ts#name`, or a file that has only one. */
export async function readOneSkill(
  named: string,
  options?: ReadOptions,
): Promise<Outcome<SkillSource>> {
  const { file = named, label } = fileAndLabel(named) ?? {};
  const read = await fromPath(file, options);
  if (!read.ok) return read;

  const [match, rival] = read.data.filter(
    ({ origin }) => !label || origin === originOf(file, label),
  );
  if (match && !rival) return match.source;

  const origins = read.data.map(({ origin }) => origin).join(', ');
  return failure(
    'MANIFEST_INVALID',
    origins ? `${named}: name one of ${origins}` : `${file}: it exports no skill`,
  );
}
