import { gt } from 'semver';
import type { Failure, Outcome } from '../../contracts/answer.js';
import { checkManifest } from '../../contracts/check-manifest.js';
import { contractChanges } from '../../contracts/contract.js';
import { failure } from '../../contracts/errors.js';
import { canonicalJson, isObject } from '../../contracts/json.js';
import type { Manifest } from '../../contracts/manifest.js';
import { versionKey } from '../../contracts/names.js';
import type { Catalogue } from './catalogue.js';

export interface Source {
  owner: string;
  revise?: boolean;
}

function readManifest(catalogue: Catalogue, announced: unknown, owner: string): Outcome<Manifest> {
  const value = isObject(announced) ? { ...announced, owner: announced.owner ?? owner } : announced;

  // Most announcements repeat what is on record, and need not be compiled again.
  const { name, version } = isObject(announced) ? announced : {};
  const known = catalogue.version(`${name}`, `${version}`)?.manifest;
  const same = known && JSON.stringify(known) === JSON.stringify(value);

  const checked = same ? ({ ok: true, data: known } as const) : checkManifest(value);
  if (!checked.ok || checked.data.owner === owner) return checked;

  const message = `owner: it says "${checked.data.owner}", but was announced for "${owner}"`;
  return failure('MANIFEST_INVALID', message);
}

async function claimName(catalogue: Catalogue, manifest: Manifest, { revise }: Source) {
  const { name, owner, version } = manifest;

  await catalogue.updateRecord(name, (record) => {
    if (!record) return { name, owner, serving: version };
    return revise && record.owner !== owner ? { ...record, owner } : undefined;
  });

  const holder = catalogue.record(name)?.owner;
  if (holder === owner) return undefined;

  const suggestion = 'Give the skill another name.';
  return failure('FORBIDDEN', `The name ${name} belongs to the owner "${holder}".`, { suggestion });
}

async function storeManifest(catalogue: Catalogue, manifest: Manifest, { revise }: Source) {
  let conflict: Failure | undefined;

  const written = await catalogue.updateManifest(manifest, (stored) => {
    conflict = undefined;
    if (!stored) return { manifest, registered_at: new Date().toISOString() };
    if (stored.manifest === manifest) return undefined;
    if (canonicalJson(stored.manifest) === canonicalJson(manifest)) return undefined;

    const changes = revise ? [] : contractChanges(stored.manifest, manifest);
    if (changes.length === 0) return { ...stored, manifest };

    const message = `${versionKey(manifest)} is on record with a different ${changes.join(', ')}.`;
    conflict = failure('VERSION_CONFLICT', message);
    return undefined;
  });

  return conflict ?? ({ ok: true, data: written } as const);
}

/** Puts one announced manifest on record. Routers may do this at the same time; one of them writes. */
export async function register(
  catalogue: Catalogue,
  announced: unknown,
  source: Source,
): Promise<Outcome<{ manifest: Manifest; isNews: boolean }>> {
  const read = readManifest(catalogue, announced, source.owner);
  if (!read.ok) return read;

  const manifest = read.data;
  const taken = await claimName(catalogue, manifest, source);
  if (taken) return taken;

  const stored = await storeManifest(catalogue, manifest, source);
  if (!stored.ok) return stored;

  await catalogue.updateRecord(manifest.name, (record) => {
    if (!record || record.serving === manifest.version) return undefined;
    const serves = source.revise || gt(manifest.version, record.serving);
    return serves ? { ...record, serving: manifest.version } : undefined;
  });

  return { ok: true, data: { manifest, isNews: stored.data } };
}
