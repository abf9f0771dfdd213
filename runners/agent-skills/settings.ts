import { valid } from 'semver';
import type { ManifestSource } from '../../contracts/manifest/manifest.js';
import { didYouMean } from '../../contracts/names.js';
import { isObject, type JsonObject } from '../../util/json.js';
import { toJson } from '../../util/json-text.js';

const KEYS = ['skillmesh-owner', 'skillmesh-allow', 'skillmesh-tags', 'skillmesh-rate-limit'];

/** Calls a second for each team, if a skill is open to other teams and names no limit. */
const DEFAULT_RATE = 50;

type Settings = Pick<ManifestSource, 'owner' | 'allow' | 'tags' | 'rate_limit'>;

export const metadataOf = ({ metadata }: JsonObject): JsonObject =>
  isObject(metadata) ? metadata : {};

const listOf = (value: unknown): string[] =>
  [value ?? []].flat().flatMap((it) => `${it}`.match(/[^\s,]+/g) ?? []);

/** A setting that went unnoticed would leave the skill with the wrong team. */
function refuseStrayKeys(fields: JsonObject): void {
  // Wrong indentation, or a missing space, puts a setting at the top or inside another value.
  const { metadata, ...others } = fields;
  const elsewhere = toJson([others, isObject(metadata) ? Object.values(metadata) : metadata]);
  const misplaced = KEYS.find((key) => new RegExp(`${key}"?:`).test(elsewhere));
  if (misplaced) {
    throw new Error(
      `${misplaced}: it belongs under metadata, as a "key: value" indented like the others`,
    );
  }

  const unknown = Object.keys(metadataOf(fields)).find(
    (key) => /^skill.?mesh/i.test(key) && !KEYS.includes(key),
  );
  if (unknown) {
    const hint = didYouMean(unknown, KEYS) || `; there are ${KEYS.join(', ')}`;
    throw new Error(`metadata.${unknown}: no such setting${hint}`);
  }
}

/**
 * What a skill's `metadata` tells the mesh. The keys have a prefix, since a stranger's `owner` or
 * `tags` mean something else, and must not decide who may use the skill.
 */
export function settingsIn(typed: JsonObject): Settings {
  refuseStrayKeys(typed);

  const [owner, teams, tags, rate] = KEYS.map((key) => metadataOf(typed)[key]);
  const allow = listOf(teams);
  const perSecond = rate ?? (allow.length > 0 ? DEFAULT_RATE : undefined);
  if (perSecond !== undefined && !(Number(perSecond) > 0)) {
    throw new Error('metadata.skillmesh-rate-limit: expected calls a second, such as "50"');
  }

  return {
    tags: listOf(tags),
    ...(owner !== undefined && { owner: `${owner}` }),
    ...(allow.length > 0 && { allow }),
    ...(perSecond !== undefined && {
      rate_limit: { per_second: Number(perSecond), per_team: true },
    }),
  };
}

export const writtenVersion = (typed: JsonObject): unknown =>
  metadataOf(typed).version ?? typed.version;

export interface Versioning {
  version: string;
  /** Whether the last number is the mesh's to choose. */
  isOpen: boolean;
}

/** Undefined for text that is no version. One with fewer than three numbers leaves the last open. */
export function versioningOf(written: unknown): Versioning | undefined {
  const version = `${written}`.trim().replace(/^v/i, '');
  if (valid(version)) return { version, isOpen: false };

  const [, major, minor = '0'] = /^(\d{1,9})(?:\.(\d{1,9}))?$/.exec(version) ?? [];
  return major ? { version: `${Number(major)}.${Number(minor)}.0`, isOpen: true } : undefined;
}
