import { SetupError } from '../contracts/errors.js';
import { findSkillFolders } from '../runners/folders/scan.js';

/** A check that found nothing to look at must not pass. */
export async function foldersToCheck(roots: readonly string[]): Promise<string[]> {
  const dirs = await findSkillFolders(roots);
  if (dirs.length > 0) return dirs;

  throw new SetupError(`No skills were found in ${roots.join(', ')}.`);
}
