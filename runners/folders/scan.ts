import { lstat, readdir, realpath, stat } from 'node:fs/promises';
import { extname, join } from 'node:path';
import type { Outcome } from '../../contracts/answer.js';
import { failure, SetupError } from '../../contracts/errors.js';
import { SKILL_MD } from '../../contracts/manifest/agent-skill.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import type { Bundle } from '../agent-skills/bundle.js';
import { isSkillFile, skillFilesAmong } from '../skill-files/names.js';
import { readManifest, readManifestText } from './read-manifest.js';

export const MANIFESTS = ['skill.yaml', 'skill.yml', 'skill.json', 'meta.json'];
/** In order of preference, since a compiled `.js` may lie beside its source. */
const CODE = ['execute.ts', 'execute.js', 'execute.mjs', 'execute.py'];

export const SKILL_FILES = [...MANIFESTS, ...CODE];

const MOST_LEVELS = 6;

/** What these folders of an Agent Skill hold is only served, even if it looks like a skill. */
const BUNDLE_FOLDERS = ['scripts', 'references', 'assets', 'examples', 'templates'];

export const NO_TOKEN_FOR_CODE =
  "credential: code never gets a user's token; give it to an HTTP skill, and call that";

export interface SkillFolder {
  dir: string;
  manifestFile: string;
  manifest: Manifest;
  /** A skill with an `endpoint` or a `workflow` has none. */
  codeFile: string | undefined;
  /** Set for an Agent Skill, whose manifest is made from its `SKILL.md`. */
  bundle?: Bundle;
}

/** These are looked for in the text, so that a manifest with a mistake in it is still recognised. */
const OWN_FIELDS = /\b(endpoint|workflow|input_schema|output_schema)["']?\s*:/;

/**
 * Other tools put a `meta.json` or `skill.json` into an Agent Skill. Any that may be a manifest counts
 * as one, even if it is not valid: its folder's code and settings must not be served as files.
 */
async function hasManifest(dir: string, names: string[]): Promise<boolean> {
  const hasCode = names.some((name) => CODE.includes(name));

  for (const name of MANIFESTS.filter((it) => names.includes(it))) {
    if (hasCode || extname(name) !== '.json') return true;

    const text = await readManifestText(join(dir, name)).catch(() => undefined);
    if (text === undefined || OWN_FIELDS.test(text)) return true;
  }
  return false;
}

/** Beside a manifest, a `SKILL.md` is only a document. */
const isBundle = async (dir: string, names: string[]) =>
  names.includes(SKILL_MD) && !(await hasManifest(dir, names));

const isSkipped = (name: string) => /^[._]/.test(name) || ['node_modules', 'venv'].includes(name);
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
    else await searchBelow(dir, level, names, isInBundle);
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
        `${root} is not a folder${extname(root) && ', or a TypeScript or JavaScript file'}.`,
      );
    }
  }
  return found;
}

async function readBundleFolder(dir: string): Promise<Outcome<SkillFolder>> {
  const read = await (await import('../agent-skills/bundle.js')).readBundle(dir);
  if (!read.ok) return read;

  const bundle = read.data;
  const manifestFile = join(dir, SKILL_MD);
  return {
    ok: true,
    data: { dir, manifestFile, manifest: bundle.manifest, codeFile: undefined, bundle },
  };
}

export async function readSkillFolder(dir: string): Promise<Outcome<SkillFolder>> {
  const refuse = (cause: string) => failure('MANIFEST_INVALID', `${dir}: ${cause}`);
  const names = await readdir(dir).catch((): string[] => []);
  if (await isBundle(dir, names)) return readBundleFolder(dir);

  const [manifestName, rival] = MANIFESTS.filter((name) => names.includes(name));
  if (!manifestName) return refuse('it has no manifest; add a skill.yaml');
  if (rival) return refuse(`it has both ${manifestName} and ${rival}; keep one`);

  const manifestFile = join(dir, manifestName);
  const manifest = await readManifest(manifestFile);
  const orBundle = names.includes(SKILL_MD)
    ? `, or remove ${manifestName} to serve ${SKILL_MD}`
    : '';
  if (!manifest.ok) {
    const remedy = orBundle && `; correct it${orBundle}`;
    return failure('MANIFEST_INVALID', manifest.error.message + remedy);
  }

  const codeName = CODE.find((name) => names.includes(name));
  const { endpoint, workflow, credential } = manifest.data;
  const instead = (endpoint && 'an endpoint') ?? (workflow && 'a workflow');
  if (codeName !== 'execute.py' && names.includes('execute.py')) {
    return refuse(`it has both ${codeName} and execute.py; keep one`);
  }
  if (codeName && instead) return refuse(`it has both ${codeName} and ${instead}; keep one`);
  if (codeName && credential) return refuse(NO_TOKEN_FOR_CODE);
  if (!codeName && !instead) {
    return refuse(`it has no code; add one of ${CODE.join(', ')}${orBundle}`);
  }

  return {
    ok: true,
    data: { dir, manifestFile, manifest: manifest.data, codeFile: codeName && join(dir, codeName) },
  };
}
