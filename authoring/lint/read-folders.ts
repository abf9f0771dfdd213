import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { SKILL_MD } from '../../contracts/manifest/agent-skill.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { versionKey } from '../../contracts/names.js';
import type { Bundle } from '../../runners/agent-skills/bundle.js';
import { readManifest } from '../../runners/folders/read-manifest.js';
import { MANIFESTS, readSkillFolder } from '../../runners/folders/scan.js';
import { foldersToCheck } from '../folders.js';
import { error, type Finding } from './rule.js';

export interface Reading {
  skills: number;
  /** Every manifest that can be read, even one whose code is not written yet. */
  files: { file: string; manifest: Manifest; bundle?: Bundle }[];
  /** Why a runner would refuse a folder. */
  refusals: Finding[];
}

/** Reads manifests, and runs none of the skills' code. */
export async function readFolders(roots: readonly string[]): Promise<Reading> {
  const dirs = await foldersToCheck(roots);
  const reading: Reading = { skills: dirs.length, files: [], refusals: [] };
  const homes = new Map<string, string>();

  function refuse(file: string, cause: string) {
    const remedy = 'Correct this. Until then, no runner loads the skill.';
    reading.refusals.push({ file, rule: 'manifest', ...error(cause, remedy) });
  }

  for (const dir of dirs) {
    const file = [...MANIFESTS, SKILL_MD]
      .map((name) => join(dir, name))
      .find((it) => existsSync(it));
    const folder = await readSkillFolder(dir);

    if (!folder.ok) {
      // The loader's message begins with the file or the folder that is at fault.
      const { message } = folder.error;
      const place = file && message.startsWith(`${file}: `) ? file : dir;
      refuse(place, message.slice(`${place}: `.length));
    }

    const bundle = folder.ok ? folder.data.bundle : undefined;
    const read = file && !file.endsWith(SKILL_MD) ? await readManifest(file) : undefined;
    const manifest = read?.ok ? read.data : bundle?.manifest;
    if (!file || !manifest) continue;

    const key = versionKey(manifest);
    if (homes.has(key))
      refuse(file, `${key} is also in ${homes.get(key)}; change one's name or version`);

    homes.set(key, dir);
    reading.files.push({ file, manifest, bundle });
  }
  return reading;
}
