import { readFile, realpath } from 'node:fs/promises';
import { basename, delimiter, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { SkillError } from 'skillmesh';
import { git } from './git.js';

export interface Repository {
  /** The folder that was asked for, which may lie below the top. */
  folder: string;
  top: string;
}

export interface Deps {
  roots: string[];
}

export async function readRoots(config: { roots: string }): Promise<Deps> {
  const roots = config.roots.split(delimiter).filter(Boolean);
  return { roots: await Promise.all(roots.map((root) => realpath(root))) };
}

/** Finds the repository at `path`, and refuses it unless it lies within `roots`, which are real paths. */
export async function locate(
  path: string,
  roots: string[],
  signal: AbortSignal,
): Promise<Repository> {
  const allowed = (real: string) => roots.some((root) => contains(root, real));
  const refusal = (problem: string) =>
    new SkillError('REPOSITORY_NOT_ALLOWED', `"${path}" ${problem} outside the allowed folders.`, {
      suggestion:
        'Use a repository within the roots, or ask the operator to add this one to SKILLMESH_GIT_ROOTS.',
      details: { roots },
    });

  const folder = await followLinks(resolve(roots[0] ?? '.', path));
  if (!allowed(folder)) throw refusal('is');

  const ask = async (...question: string[]) => {
    const answer = await git(folder, ['rev-parse', ...question], signal);
    return followLinks(resolve(folder, answer.replace(/\n$/, '')));
  };
  const [top, gitDir, objects] = await Promise.all([
    ask('--show-cdup'),
    ask('--git-dir'),
    ask('--git-path', 'objects'),
  ]);
  if (!allowed(top)) throw refusal('belongs to a repository');

  // ".git" can be a link to any repository. It may lead out of the roots only for a worktree that
  // the repository out there has itself registered.
  const reachable = allowed(gitDir) ? allowed(objects) : await hasWorktree(gitDir, top);
  if (!reachable) throw refusal('keeps its history');

  return { folder, top };
}

export function contains(folder: string, path: string): boolean {
  const route = relative(folder, path);
  return route.split(sep)[0] !== '..' && !isAbsolute(route);
}

/** Like realpath, but also for a missing path, so that a refusal does not tell what exists. */
async function followLinks(path: string): Promise<string> {
  try {
    return await realpath(path);
  } catch {
    const parent = dirname(path);
    return parent === path ? path : join(await followLinks(parent), basename(path));
  }
}

async function hasWorktree(gitDir: string, top: string): Promise<boolean> {
  const registered = await readFile(join(gitDir, 'gitdir'), 'utf8').catch(() => undefined);
  if (registered === undefined) return false;
  return (await followLinks(dirname(resolve(gitDir, registered.trimEnd())))) === top;
}
