import { resolve } from 'node:path';
import type { Outcome } from '../../contracts/answer.js';
import { readSkillFolder } from '../folders/read-folder.js';
import type { Host, HostServices } from '../host.js';
import { httpHost } from '../http/http-host.js';
import { isSkillFile } from '../skill-files/names.js';
import { fromSkillFile } from '../skill-files/source.js';
import { fileHost } from './file-host.js';
import type { FoundSkill, ReadOptions, SkillSource } from './sources.js';
import { workflowHost } from './workflow-host.js';

/** The skill of a folder, or those of a file. A failure means that it is not known which skills there are. */
export async function fromPath(
  path: string,
  options: ReadOptions = {},
): Promise<Outcome<FoundSkill[]>> {
  if (isSkillFile(path)) return fromSkillFile(path, options);

  const source = await fromFolder(path, options);
  return source.ok ? { ok: true, data: [{ origin: path, source }] } : source;
}

async function fromFolder(dir: string, { reloadable }: ReadOptions): Promise<Outcome<SkillSource>> {
  const folder = await readSkillFolder(dir);
  if (!folder.ok) return folder;

  const { manifest, codeFile, bundle } = folder.data;
  if (bundle) {
    const { bundleSource } = await import('../agent-skills/source.js');
    return { ok: true, data: bundleSource(bundle) };
  }

  const file = codeFile && resolve(codeFile);

  function host(services: HostServices): Host {
    if (manifest.workflow) return workflowHost(manifest);
    return file ? fileHost(manifest, { file }, services, reloadable) : httpHost(manifest, services);
  }

  return { ok: true, data: { origin: dir, manifest, host } };
}

/** What `fromPath` gave, as one outcome for each skill, or one for a path that could not be read. */
export const sourcesIn = (read: Outcome<FoundSkill[]>): Outcome<SkillSource>[] =>
  read.ok ? read.data.map(({ source }) => source) : [read];
