import { compareBuild, prerelease } from 'semver';
import { clip } from '../../contracts/text.js';
import type { Catalogue } from './catalogue.js';
import { breaks, isReleased, type Skill, type SkillRecord, type Staging } from './skill.js';

const MOST_CHANGES_TOLD = 5;

/** The record with this version staged for a reason, or with none, not staged. */
export function restaged(record: SkillRecord, version: string, why?: Staging): SkillRecord {
  const { [version]: _old, ...others } = record.staged ?? {};
  return { ...record, staged: why ? { ...others, [version]: why } : others };
}

/** The release whose callers would get this version next. */
function predecessor(catalogue: Catalogue, record: SkillRecord, { manifest }: Skill) {
  return catalogue.versions(record.name).find(({ manifest: { version } }) => {
    return compareBuild(version, manifest.version) < 0 && isReleased(record, version);
  });
}

function reasonToStage(
  catalogue: Catalogue,
  record: SkillRecord,
  skill: Skill,
): Staging | undefined {
  const before = predecessor(catalogue, record, skill);
  if (!before) return undefined;

  if (breaks(before, skill).length > 0) return 'breaking';
  if (prerelease(skill.manifest.version) && !prerelease(before.manifest.version))
    return 'prerelease';
  return undefined;
}

/**
 * Decides whether an announced version is released, and serves if it is the newest. What is
 * released stays so, and what the mesh or an operator held back stays staged until it is promoted.
 */
export function placed(
  catalogue: Catalogue,
  record: SkillRecord,
  skill: Skill,
  { isNew, staged }: { isNew: boolean; staged?: boolean },
): SkillRecord | undefined {
  const { version } = skill.manifest;
  const current = record.staged?.[version];

  if ((current && current !== 'requested') || version === record.serving) return undefined;
  if (!isNew && isReleased(record, version)) return undefined;

  const why = reasonToStage(catalogue, record, skill) ?? (staged ? 'requested' : undefined);
  if (why) return why === current ? undefined : restaged(record, version, why);

  const isNewest = !record.serving || compareBuild(version, record.serving) > 0;
  return { ...restaged(record, version), serving: isNewest ? version : record.serving };
}

/** Why a version gets no traffic, for people; undefined if it is released. */
export function whyStaged(
  catalogue: Catalogue,
  record: SkillRecord,
  skill: Skill,
): string | undefined {
  const { version } = skill.manifest;
  if (isReleased(record, version)) return undefined;
  if (record.staged?.[version] === 'rolled_back') return 'an older version was promoted over it';

  const before = predecessor(catalogue, record, skill);
  const changes = before ? breaks(before, skill) : [];
  if (changes.length === 0) {
    return record.staged?.[version] === 'prerelease'
      ? 'it is a prerelease'
      : 'it waits to be promoted';
  }

  const told = changes.slice(0, MOST_CHANGES_TOLD).join('; ');
  const rest = changes.length > MOST_CHANGES_TOLD ? '; and more' : '';
  return clip(`it would break callers of ${before?.manifest.version}: ${told}${rest}`, 1000);
}
