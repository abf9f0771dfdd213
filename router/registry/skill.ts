import type { Manifest } from '../../contracts/manifest.js';
import { versionKey } from '../../contracts/names.js';

/** One version of a skill. An edited manifest makes a new one, so work can be cached by identity. */
export interface Skill {
  readonly manifest: Manifest;
  /** Names it among all that runners host. */
  readonly key: string;
}

export const hostingKey = (owner: string, nameAndVersion: string) => `${owner}/${nameAndVersion}`;

export const toSkill = (manifest: Manifest): Skill => ({
  manifest,
  key: hostingKey(manifest.owner, versionKey(manifest)),
});

/** What holds for a name across its versions. */
export interface SkillRecord {
  name: string;
  owner: string;
  /** The version that a call gets unless it asks for another. */
  serving: string;
}

export interface ManifestRecord {
  manifest: Manifest;
  registered_at: string;
}
