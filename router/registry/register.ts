import type { Failure, Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import { checkManifest } from '../../contracts/manifest/check.js';
import { contractChanges } from '../../contracts/manifest/contract.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { changesToReview } from '../../contracts/manifest/safeguards.js';
import { withoutLostHints } from '../../contracts/manifest/tool-text.js';
import type { SkillRef } from '../../contracts/messages/runner.js';
import { versionKey } from '../../contracts/names.js';
import { canonicalJson, isObject, jsonFlaw } from '../../util/json.js';
import { toJson } from '../../util/json-text.js';
import type { Catalogue } from './catalogue.js';
import { summarise } from './holds.js';
import { firstStateOf } from './relays.js';
import { withAnnounced, withHoldIfNeeded } from './releases.js';
import { toSkill, weakens } from './skill.js';
import { type Reviser, registeredByOthers, revisionRefusal } from './workspaces.js';

const MOST_VERSIONS = 10_000;

/** Who announces a manifest, and how. */
export interface Source {
  owner: string;
  staged?: boolean;
  reviser?: Reviser;
  /** The workspace for which `dev` runs this mesh, if it does. */
  home?: string;
  /** A router has told its runner that this version is staged. */
  wasStaged: boolean;
  /** Whether it may have a name that is on record for another owner. */
  mayTakeOver(name: string): boolean;
  /** Puts the runner on record as a host of this version at once. */
  enrol(version: SkillRef): Promise<void>;
}

export function readManifest(
  catalogue: Catalogue,
  announced: unknown,
  owner: string,
): Outcome<Manifest> {
  const value = isObject(announced) ? { ...announced, owner: announced.owner ?? owner } : announced;

  // Most announcements repeat what is on record, and need not be compiled again.
  const { name, version } = isObject(announced) ? announced : {};
  const isNamed = typeof name === 'string' && typeof version === 'string';
  const known = isNamed ? catalogue.version(name, version)?.manifest : undefined;
  const same = known && !jsonFlaw(value) && toJson(known) === toJson(value);

  const checked = same ? ({ ok: true, data: known } as const) : checkManifest(value);
  if (!checked.ok || checked.data.owner === owner) return checked;

  const message = `owner: it says "${checked.data.owner}", but was announced for "${owner}"`;
  return failure('MANIFEST_INVALID', message);
}

/**
 * Refuses a manifest whose fallback would close a cycle. Two routers can each accept half of a
 * cycle at the same time, so calls check for cycles too.
 */
function fallbackCycle(catalogue: Catalogue, { name, fallback }: Manifest): Failure | undefined {
  const chain = [name];

  for (
    let next = fallback;
    next && !chain.includes(next, 1);
    next = catalogue.current(next)?.manifest.fallback
  ) {
    chain.push(next);
    if (next === name)
      return failure('MANIFEST_INVALID', `fallback: it forms a cycle, ${chain.join(' → ')}`);
  }
  return undefined;
}

async function claimName(catalogue: Catalogue, manifest: Manifest, source: Source) {
  const { name, owner } = manifest;

  await catalogue.updateRecord(name, (record) =>
    !record || (record.owner !== owner && source.mayTakeOver(name))
      ? { name, owner, ...firstStateOf(manifest, catalogue) }
      : undefined,
  );

  const holder = catalogue.record(name)?.owner;
  if (holder === owner) return undefined;

  const suggestion = 'Give the skill another name.';
  return failure('FORBIDDEN', `The name ${name} belongs to the owner "${holder}".`, { suggestion });
}

/**
 * Refuses a change of contract or a weaker safeguard under the same version number. Runners
 * announce in any order, so the last to start would otherwise decide.
 */
function conflict(stored: Manifest, announced: Manifest): Failure | undefined {
  const refuse = (how: string) =>
    failure('VERSION_CONFLICT', `${versionKey(announced)} is on record ${how}.`);

  const changes = contractChanges(withoutLostHints(stored, announced), announced);
  if (changes.length > 0) return refuse(`with a different ${changes.join(', ')}`);

  const weakened = changesToReview(stored, announced);
  return weakened.length > 0
    ? refuse(`already, and this change needs review: ${summarise(weakened)}`)
    : undefined;
}

async function storeManifest(catalogue: Catalogue, manifest: Manifest, { reviser, home }: Source) {
  let refusal: Failure | undefined;
  let isNew = false;

  const written = await catalogue.updateManifest(manifest, (stored) => {
    refusal = undefined;
    isNew = !stored;

    if (!stored && catalogue.versions(manifest.name).length >= MOST_VERSIONS) {
      refusal = failure(
        'MANIFEST_INVALID',
        `${manifest.name} already has ${MOST_VERSIONS} versions.`,
      );
      return undefined;
    }
    if (!stored)
      return { manifest, registered_at: new Date().toISOString(), workspace: reviser?.workspace };

    // Once a deployed runner announces a version, it no longer belongs to a workspace, except on
    // the mesh that `dev` runs for that workspace.
    const workspace = reviser?.workspace ?? (stored.workspace === home ? home : undefined);
    const isSame =
      stored.manifest === manifest || canonicalJson(stored.manifest) === canonicalJson(manifest);
    if (isSame && workspace === stored.workspace) return undefined;

    // A manifest that was stored under an earlier owner of the name may be replaced.
    const isOthers = workspace !== stored.workspace && stored.manifest.owner === manifest.owner;
    if (reviser && !reviser.ownsMesh && isOthers) refusal = registeredByOthers(manifest);
    else if (!reviser && !isSame) refusal = conflict(stored.manifest, manifest);

    return refusal ? undefined : { ...stored, manifest, workspace };
  });

  return refusal ?? ({ ok: true, data: { written, isNew } } as const);
}

/**
 * Stores one manifest, and returns whether that changed anything. If several routers do this at
 * once, only one writes.
 */
export async function register(
  catalogue: Catalogue,
  manifest: Manifest,
  source: Source,
): Promise<Outcome<boolean>> {
  const taken =
    fallbackCycle(catalogue, manifest) ??
    (await claimName(catalogue, manifest, source)) ??
    (source.reviser && revisionRefusal(catalogue, manifest, source.reviser));
  if (taken) return taken;

  // Stage the version before storing its manifest, since an unstaged version below the serving one
  // counts as released.
  await catalogue.updateRecord(
    manifest.name,
    (record) => record && withHoldIfNeeded(catalogue, record, toSkill(manifest), source),
  );

  const stored = await storeManifest(catalogue, manifest, source);
  if (!stored.ok) return stored;

  const { written, isNew } = stored.data;
  const skill = catalogue.version(manifest.name, manifest.version);

  // If the new version has stricter safeguards, the older one may not take its calls. So enrol its
  // runner before it begins to serve.
  const current = catalogue.current(manifest.name);
  if (isNew && skill && current && weakens(skill, current).length > 0) await source.enrol(manifest);

  await catalogue.updateRecord(manifest.name, (record) =>
    record && skill
      ? withAnnounced(catalogue, record, skill, { isNew, staged: source.staged })
      : undefined,
  );
  return { ok: true, data: written };
}
