// Which Python runs a file.
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { statOf } from '../folders/stat.js';

const ANYONE_MAY_WRITE = 0o002;

const PRINT_SITES = 'import site; print(*site.getsitepackages(), site.USER_SITE or "", sep="\\n")';
const PRINT_MS = 10_000;

export const NO_PYTHON =
  'python3 is not on the PATH; install Python 3.9 or newer, or give the skill a .venv';

export const isPython = (file: string) => file.endsWith('.py');

const venvPythonsIn = (dir: string) =>
  ['.venv', 'venv'].map((it) => join(dir, it, 'bin', 'python'));

/**
 * This folder and those above it. The project ends at the root of its repository, and below a folder
 * such as /tmp, where another user could have put a venv.
 */
function projectFolders(dir: string): string[] {
  const above = dirname(dir);
  const isShared = Boolean((statOf(above)?.mode ?? 0) & ANYONE_MAY_WRITE);
  const isTop = above === dir || isShared || existsSync(join(dir, '.git'));

  return isTop ? [dir] : [dir, ...projectFolders(above)];
}

/** Where a venv for this file of skills may have its interpreter, the nearest first. */
export const venvPythonsFor = (file: string) =>
  projectFolders(dirname(file)).flatMap(venvPythonsIn);

/** A file of many skills belongs to a project. A skill folder stands alone, and has only its own venv. */
export function pythonFor(file: string, holdsMany: boolean): string {
  const candidates = holdsMany ? venvPythonsFor(file) : venvPythonsIn(dirname(file));
  return candidates.find((it) => existsSync(it)) ?? 'python3';
}

/** Where a package appears that is installed for this file of skills. */
export async function sitePackagesOf(file: string): Promise<string[]> {
  const asking = promisify(execFile)(pythonFor(file, true), ['-c', PRINT_SITES], {
    timeout: PRINT_MS,
  });
  const { stdout } = await asking.catch(() => ({ stdout: '' }));
  return stdout.split('\n').filter(Boolean);
}
