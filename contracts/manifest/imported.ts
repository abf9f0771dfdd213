import { isObject, type JsonObject } from '../../util/json.js';
import type { Manifest } from './manifest.js';

/** The field of a manifest that `runner --mesh` has made from a skill of another mesh. */
export const IMPORTED = 'x-mesh';

export interface Origin {
  /** A digest of the gateway's URL, since every agent that may call the skill can read this. */
  gateway: string;
  /** The skill's name and version in its own mesh. */
  name: string;
  version: string;
  /** Whether its own mesh may ask a person to approve a call. */
  confirm?: boolean;
  /** Whether it has a fallback there, which may have effects even if the skill has none. */
  fallback?: boolean;
}

/** Fields that start with `x-` are free for any use, so the name alone does not mark an import. */
export function isImported(manifest: object): boolean {
  const origin = (manifest as JsonObject)[IMPORTED];
  return (
    isObject(origin) && ['gateway', 'name', 'version'].every((it) => typeof origin[it] === 'string')
  );
}

export const originOf = (manifest: Manifest): Origin | undefined =>
  isImported(manifest) ? (manifest[IMPORTED] as Origin) : undefined;
