import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import { SKILL_MD } from '../../contracts/manifest/agent-skill.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import type { Bundle } from '../agent-skills/bundle.js';
import { CODE, isBundle, MANIFESTS } from './kinds.js';
import { readManifest } from './read-manifest.js';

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
