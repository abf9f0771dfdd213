// Tells from a folder's files what kind of skill it holds.
import { extname, join } from 'node:path';
import { SKILL_MD } from '../../contracts/manifest/agent-skill.js';
import { readManifestText } from './read-manifest.js';

export const MANIFESTS = ['skill.yaml', 'skill.yml', 'skill.json', 'meta.json'];
/** In order of preference, since a compiled `.js` may lie beside its source. */
export const CODE = ['execute.ts', 'execute.js', 'execute.mjs', 'execute.py'];

export const SKILL_FILES = [...MANIFESTS, ...CODE];

/** These are looked for in the text, so that a manifest with a mistake in it is still recognised. */
const OWN_FIELDS = /\b(endpoint|workflow|input_schema|output_schema)["']?\s*:/;

/**
 * Other tools put a `meta.json` or `skill.json` into an Agent Skill. Any that may be a manifest counts
 * as one, even if it is not valid: its folder's code and settings must not be served as files.
 */
export async function hasManifest(dir: string, names: string[]): Promise<boolean> {
  const hasCode = names.some((name) => CODE.includes(name));

  for (const name of MANIFESTS.filter((it) => names.includes(it))) {
    if (hasCode || extname(name) !== '.json') return true;

    const text = await readManifestText(join(dir, name)).catch(() => undefined);
    if (text === undefined || OWN_FIELDS.test(text)) return true;
  }
  return false;
}

/** Beside a manifest, a `SKILL.md` is only a document. */
export const isBundle = async (dir: string, names: string[]) =>
  names.includes(SKILL_MD) && !(await hasManifest(dir, names));
