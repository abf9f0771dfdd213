// Which Python runs a file.
import { existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { statOf } from '../folders/stat.js';

const ANYONE_MAY_WRITE = 0o002;

export const NO_PYTHON =
  'python3 is not on the PATH; install Python 3.9 or newer, or give the skill a .venv';

export const isPython = (file: string) => file.endsWith('.py');

const venvIn = (dir: string) =>
  ['.venv', 'venv'].map((it) => join(dir, it)).find((it) => existsSync(join(it, 'bin', 'python')));

/**
 * The venv in this folder or the nearest above. The project ends at the root of its repository, and
 * below a folder such as /tmp, where another user could have put one.
 */
function projectVenv(dir: string): string | undefined {
  const above = dirname(dir);
  const isShared = Boolean((statOf(above)?.mode ?? 0) & ANYONE_MAY_WRITE);
  const isTop = above === dir || isShared || existsSync(join(dir, '.git'));

  return venvIn(dir) ?? (isTop ? undefined : projectVenv(above));
}

/** A file of many skills belongs to a project. A skill folder stands alone, and has only its own venv. */
export function pythonFor(file: string, holdsMany: boolean): string {
  const venv = (holdsMany ? projectVenv : venvIn)(dirname(file));
  return venv ? join(venv, 'bin', 'python') : 'python3';
}

/** Where a package appears that is installed for this file of skills, if it has a venv. */
export function sitePackagesOf(file: string): string[] {
  const venv = projectVenv(dirname(file));
  const lib = venv && join(venv, 'lib');

  return lib && statOf(lib)?.isDirectory()
    ? readdirSync(lib).map((version) => join(lib, version, 'site-packages'))
    : [];
}
