import { resolve } from 'node:path';
import type { Outcome } from '../contracts/answer.js';
import { checkManifest } from '../contracts/check-manifest.js';
import { failure } from '../contracts/errors.js';
import type { Manifest } from '../contracts/manifest.js';
import { codeHost } from './code/code-host.js';
import { loadCode } from './code/load-code.js';
import type { SkillDefinition } from './code/skill-code.js';
import { readSkillFolder } from './folders/scan.js';
import type { Host, HostServices } from './host.js';
import { httpHost } from './http/http-host.js';

/** A skill that has been read, and can be hosted. */
export interface SkillSource {
  /** Where it comes from, for messages. */
  origin: string;
  manifest: Manifest;
  host(services: HostServices): Host;
}

export async function fromFolder(dir: string): Promise<Outcome<SkillSource>> {
  const folder = await readSkillFolder(dir);
  if (!folder.ok) return folder;

  const { manifest, codeFile } = folder.data;
  const file = codeFile && resolve(codeFile);
  const host = (services: HostServices) =>
    file ? codeHost(manifest, () => loadCode(file), services) : httpHost(manifest, services);
  return { ok: true, data: { origin: dir, manifest, host } };
}

export function fromDefinition(definition: SkillDefinition): Outcome<SkillSource> {
  const origin = `defineSkill(${JSON.stringify(definition.manifest.name)})`;

  const checked = checkManifest(definition.manifest);
  if (!checked.ok) return failure('MANIFEST_INVALID', `${origin}: ${checked.error.message}`);
  if (checked.data.endpoint) {
    return failure('MANIFEST_INVALID', `${origin}: endpoint: only a skill folder can have one`);
  }
  if (typeof definition.code.execute !== 'function') {
    return failure('MANIFEST_INVALID', `${origin}: execute: missing, expected a function`);
  }

  const manifest = checked.data;
  const host = (services: HostServices) =>
    codeHost(manifest, async () => definition.code, services);
  return { ok: true, data: { origin, manifest, host } };
}
