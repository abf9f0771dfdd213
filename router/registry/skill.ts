import { compareBuild } from 'semver';
import { breakingChanges } from '../../contracts/manifest/compatibility.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import {
  changesToReview,
  unguardedInput,
  weakenedSafeguards,
} from '../../contracts/manifest/safeguards.js';
import type { SkillState } from '../../contracts/messages/admin.js';
import type { Rollback, Rollout } from '../../contracts/messages/rollout.js';
import { versionKey } from '../../contracts/names.js';

/** One version of a skill. An edited manifest makes a new one, so work can be cached by identity. */
export interface Skill {
  readonly manifest: Manifest;
  /** Its owner, name and version, by which the fleet finds its runners. */
  readonly key: string;
  /** The developer's workspace that may revise it. None once a deployed runner has announced it. */
  readonly workspace?: string;
}

export const hostingKey = (owner: string, nameAndVersion: string) => `${owner}/${nameAndVersion}`;

export const toSkill = (manifest: Manifest, workspace?: string): Skill => ({
  manifest,
  workspace,
  key: hostingKey(manifest.owner, versionKey(manifest)),
});

export type Staging =
  'requested' | 'held' | 'lost' | 'breaking' | 'prerelease' | 'on_trial' | 'rolled_back';

/** What holds for a name across its versions. */
export interface SkillRecord {
  name: string;
  owner: string;
  /** The version that a call gets unless it asks for another. None while all are staged. */
  serving?: string;
  /** Versions that are held back, and why. */
  staged?: Record<string, Staging>;
  /** The latest shadow or canary. It is kept here, so one write ends it and moves the traffic. */
  rollout?: Rollout;
  /**
   * The latest rollback. It is cleared when another version begins to serve or a rollout starts.
   */
  rollback?: Rollback;
  state?: SkillState;
  reason?: string;
  /** Its earlier record was lost, so no version serves until one is promoted. */
  lost?: true;
  /**
   * After a loss of data, `id` tells a recreated record from the original, and `edits` tells an
   * outdated copy from the latest.
   */
  id?: string;
  edits?: number;
}

export interface ManifestRecord {
  manifest: Manifest;
  registered_at: string;
  workspace?: string;
}

export const isReleased = ({ serving, staged }: SkillRecord, version: string): boolean =>
  serving !== undefined && !staged?.[version] && compareBuild(version, serving) <= 0;

export const runningRollout = (record: SkillRecord | undefined): Rollout | undefined =>
  record?.rollout?.state === 'running' ? record.rollout : undefined;

/** Caches a comparison of two versions, since it may be needed for every call. */
function memoised(compare: (before: Manifest, after: Manifest) => string[]) {
  const comparisons = new WeakMap<Skill, WeakMap<Skill, string[]>>();

  return (before: Skill, after: Skill): string[] => {
    const known = comparisons.get(before) ?? new WeakMap();
    const changes = known.get(after) ?? compare(before.manifest, after.manifest);

    comparisons.set(before, known.set(after, changes));
    return changes;
  };
}

/** What breaks for callers of one version under another. */
export const breaks = memoised(breakingChanges);

/** The safeguards of the first version that the second lacks or loosens. */
export const weakens = memoised(weakenedSafeguards);

/** What `weakens` gives, and the changes to text that a third party writes. */
export const needsReview = memoised(changesToReview);

/** The guards on the first version's input that the second, an earlier release, does not keep. */
export const leavesUnguarded = memoised(unguardedInput);
