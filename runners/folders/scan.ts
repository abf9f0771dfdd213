import { readdir, realpath, stat } from 'node:fs/promises';
import { join } from 'node:path';
import type { Outcome } from '../../contracts/answer.js';
import { failure, SetupError } from '../../contracts/errors.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { readManifest } from './read-manifest.js';

export const MANIFESTS = ['skill.yaml', 'skill.yml', 'skill.json', 'meta.json'];
/** In order of preference, since a compiled `.js` may lie beside its source. */
const CODE = ['execute.ts', 'execute.js', 'execute.mjs', 'execute.py'];

export const SKILL_FILES = [...MANIFESTS, ...CODE];

const MOST_LEVELS = 6;

export const NO_TOKEN_FOR_CODE =
  "credential: code never gets a user's token; give it to an HTTP skill, and call that";

export interface SkillFolder {
  dir: string;
  manifestFile: string;
  manifest: Manifest;
  /** A skill with an `endpoint` or a `workflow` has none. */
  codeFile: string | undefined;
}

const isSkipped = (name: string) => /^[._]/.test(name) || ['node_modules', 'venv'].includes(name);
const isFolder = (path: string) =>
  stat(path).then(
    (it) => it.isDirectory(),
    () => false,
  );

interface SearchOptions {
  /** Skip a root that is not a folder, rather than throw. */
  mayBeMissing?: boolean;
  /** Is given each path that the search looks at, whether or not it is a folder. */
  onPath?(path: string): void;
}

/** Every folder with a manifest or an `execute` file: the given ones, or those below them. */
export async function findSkillFolders(
  roots: readonly string[],
  { mayBeMissing = false, onPath }: SearchOptions = {},
): Promise<string[]> {
  const found: string[] = [];
  const visited = new Set<string>();

  async function search(dir: string, level: number) {
    const real = await realpath(dir);
    if (visited.has(real)) return;
    visited.add(real);

    const names = (await readdir(dir)).sort();
    if (names.some((name) => SKILL_FILES.includes(name))) {
      found.push(dir);
      return;
    }

    if (level === MOST_LEVELS) return;

    for (const name of names.filter((it) => !isSkipped(it))) {
      const path = join(dir, name);
      onPath?.(path);
      // A folder that cannot be read, or is being removed, holds no skill.
      if (await isFolder(path)) await search(path, level + 1).catch(() => {});
    }
  }

  for (const root of roots) {
    onPath?.(root);
    if (await isFolder(root)) await search(root, 0);
    else if (!mayBeMissing) throw new SetupError(`${root} is not a folder.`);
  }
  return found;
}

export async function readSkillFolder(dir: string): Promise<Outcome<SkillFolder>> {
  const refuse = (cause: string) => failure('MANIFEST_INVALID', `${dir}: ${cause}`);
  const names = await readdir(dir).catch((): string[] => []);

  const [manifestName, rival] = MANIFESTS.filter((name) => names.includes(name));
  if (!manifestName) return refuse('it has no manifest; add a skill.yaml');
  if (rival) return refuse(`it has both ${manifestName} and ${rival}; keep one`);

  const manifestFile = join(dir, manifestName);
  const manifest = await readManifest(manifestFile);
  if (!manifest.ok) return manifest;

  const codeName = CODE.find((name) => names.includes(name));
  const { endpoint, workflow, credential } = manifest.data;
  const instead = (endpoint && 'an endpoint') ?? (workflow && 'a workflow');
  if (codeName !== 'execute.py' && names.includes('execute.py')) {
    return refuse(`it has both ${codeName} and execute.py; keep one`);
  }
  if (codeName && instead) return refuse(`it has both ${codeName} and ${instead}; keep one`);
  if (codeName && credential) return refuse(NO_TOKEN_FOR_CODE);
  if (!codeName && !instead) return refuse(`it has no code; add one of ${CODE.join(', ')}`);

  return {
    ok: true,
    data: { dir, manifestFile, manifest: manifest.data, codeFile: codeName && join(dir, codeName) },
  };
}
