import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { SKILL_MD } from '../../contracts/manifest/agent-skill.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { versionKey } from '../../contracts/names.js';
import type { Bundle } from '../../runners/agent-skills/bundle.js';
import { MANIFESTS } from '../../runners/folders/kinds.js';
import { readSkillFolder } from '../../runners/folders/read-folder.js';
import { readManifest } from '../../runners/folders/read-manifest.js';
import { findSkillPaths } from '../../runners/folders/scan.js';
import { fromPath } from '../../runners/hosting/read-path.js';
import { isSkillFile } from '../../runners/skill-files/names.js';
import { noSkillsIn } from '../find-skills.js';
import { error, type Finding } from './rule.js';

export interface Reading {
  skills: number;
  /** Every manifest that can be read, even one whose code is not written yet. */
  files: { file: string; manifest: Manifest; bundle?: Bundle }[];
  /** Why a runner would refuse a skill. */
  refusals: Finding[];
}

/** Reads manifests. It runs no code of a folder, and loads a file of many skills in a child process. */
export async function readFolders(roots: readonly string[]): Promise<Reading> {
  const reading: Reading = { skills: 0, files: [], refusals: [] };
  const homes = new Map<string, string>();

  function refuse(file: string, cause: string) {
    const remedy = 'Correct this. Until then, no runner loads the skill.';
    reading.refusals.push({ file, rule: 'manifest', ...error(cause, remedy) });
  }

  function accept(home: string, skill: Reading['files'][number]) {
    const key = versionKey(skill.manifest);
    if (homes.has(key))
      refuse(skill.file, `${key} is also in ${homes.get(key)}; change one's name or version`);

    homes.set(key, home);
    reading.files.push(skill);
  }

  async function readFile(path: string) {
    const read = await fromPath(path, { reloadable: true });

    for (const { origin, source } of read.ok ? read.data : [{ origin: path, source: read }]) {
      reading.skills++;
      if (source.ok) accept(origin, { file: origin, manifest: source.data.manifest });
      else refuse(origin, source.error.message.slice(`${origin}: `.length));
    }
  }

  async function readFolder(dir: string) {
    reading.skills++;
    const folder = await readSkillFolder(dir);
    if (folder.ok) {
      const { manifestFile: file, manifest, bundle } = folder.data;
      return accept(dir, { file, manifest, bundle });
    }

    // The loader's message begins with the file or the folder that is at fault.
    const { message } = folder.error;
    const files = [...MANIFESTS, SKILL_MD].map((name) => join(dir, name));
    const place = files.find((it) => message.startsWith(`${it}: `)) ?? dir;
    refuse(place, message.slice(`${place}: `.length));

    const file = MANIFESTS.map((name) => join(dir, name)).find((it) => existsSync(it));
    const read = file && place === dir ? await readManifest(file) : undefined;
    if (file && read?.ok) accept(dir, { file, manifest: read.data });
  }

  for (const path of await findSkillPaths(roots))
    await (isSkillFile(path) ? readFile(path) : readFolder(path));

  if (reading.skills === 0) throw noSkillsIn(roots);
  return reading;
}
