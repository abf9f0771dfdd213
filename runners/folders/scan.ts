import { lstat, readdir, realpath, stat } from 'node:fs/promises';
import { extname, join } from 'node:path';
import { SetupError } from '../../contracts/errors.js';
import { isSkillFile, skillFilesAmong } from '../skill-files/names.js';
import { hasManifest, isBundle, SKILL_FILES } from './kinds.js';

const MOST_LEVELS = 6;

/** What these folders of an Agent Skill hold is only served, even if it looks like a skill. */
const BUNDLE_FOLDERS = ['scripts', 'references', 'assets', 'examples', 'templates'];

const INSTALLED = ['node_modules', 'venv', 'site-packages', 'dist-packages'];
/** A Python environment may be called anything, and is known by one of these. */
const ENVIRONMENT_MARKS = ['pyvenv.cfg', 'conda-meta'];

const isSkipped = (name: string) => /^[._]/.test(name) || INSTALLED.includes(name);
const isFolder = (path: string) =>
  stat(path).then(
    (it) => it.isDirectory(),
    () => false,
  );
const isLink = (path: string) =>
  lstat(path).then(
    (it) => it.isSymbolicLink(),
    () => false,
  );

interface SearchOptions {
  /** Skip a root that is not there, rather than throw. */
  mayBeMissing?: boolean;
  /** Is given each path that the search looks at, whether or not it is a folder. */
  onPath?(path: string): void;
}

/**
 * Every folder with a manifest, an `execute` file or a `SKILL.md`, and every file of many skills:
 * the given ones, or those below them.
 */
export async function findSkillPaths(
  roots: readonly string[],
  { mayBeMissing = false, onPath }: SearchOptions = {},
): Promise<string[]> {
  const found: string[] = [];
  const visited = new Set<string>();
  const bundles = new Set<string>();

  async function isFirstVisit(path: string): Promise<boolean> {
    const real = await realpath(path).catch(() => path);
    return !visited.has(real) && Boolean(visited.add(real));
  }

  async function search(dir: string, level: number, isInBundle = false) {
    if (!(await isFirstVisit(dir))) return;

    const names = (await readdir(dir)).sort();
    if (await isBundle(dir, names)) return searchBundle(dir, level, names);

    // Within an Agent Skill, an `execute.py` without a manifest is just one of its files.
    const isSkill = isInBundle
      ? await hasManifest(dir, names)
      : names.some((name) => SKILL_FILES.includes(name));
    if (isSkill) found.push(dir);
    else if (level === 0 || !names.some((name) => ENVIRONMENT_MARKS.includes(name)))
      await searchBelow(dir, level, names, isInBundle);
  }

  async function searchBelow(dir: string, level: number, names: string[], isInBundle: boolean) {
    // The scripts of an Agent Skill are never run, whatever their names.
    for (const name of isInBundle ? [] : skillFilesAmong(names)) {
      const file = join(dir, name);
      if (isSkillFile(file) && (await isFirstVisit(file))) found.push(file);
    }
    if (level === MOST_LEVELS) return;

    for (const name of names.filter((it) => !isSkipped(it))) {
      const path = join(dir, name);
      if (isInBundle && (BUNDLE_FOLDERS.includes(name) || (await isLink(path)))) continue;

      onPath?.(path);
      // A folder that cannot be read, or is being removed, holds no skill.
      if (await isFolder(path)) await search(path, level + 1, isInBundle).catch(() => {});
    }
  }

  /** A `SKILL.md` above skills with manifests only describes them, and their code is not served. */
  async function searchBundle(dir: string, level: number, names: string[]) {
    const start = found.length;
    await searchBelow(dir, level, names, true);
    if (!found.slice(start).every((it) => bundles.has(it))) return;

    bundles.add(dir);
    found.splice(start, 0, dir);
  }

  for (const root of roots) {
    onPath?.(root);
    if (await isFolder(root)) await search(root, 0);
    else if (isSkillFile(root)) {
      if (await isFirstVisit(root)) found.push(root);
    } else if (!mayBeMissing) {
      throw new SetupError(
        `${root} is not a folder${extname(root) && ', or a TypeScript, JavaScript or Python file'}.`,
      );
    }
  }
  return found;
}
