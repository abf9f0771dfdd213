import semver from 'semver';
import { isMap, isScalar, type Node } from 'yaml';
import { breakingChanges } from '../../../contracts/manifest/compatibility.js';
import { contractChanges } from '../../../contracts/manifest/contract.js';
import type { Manifest, ManifestSource } from '../../../contracts/manifest/manifest.js';
import { weakenedSafeguards } from '../../../contracts/manifest/safeguards.js';
import { listIn, propertiesOf } from '../../../contracts/schema/walk.js';
import { parseManifest } from '../../../runners/folders/read-manifest.js';
import { parseYaml } from '../../../runners/folders/yaml-text.js';
import type { JsonObject } from '../../../util/json.js';
import { objectIn } from '../document/values.js';
import { type Conflict, type Merged, mergeMap, noteConflict, type Versions } from './merge.js';
import { editable, textOf } from './yaml.js';

export interface Update extends Merged {
  text: string;
  version: string;
  /** Why a mesh will stage this version until it is promoted. */
  staged: string[];
}

/** Reads a manifest's text as a runner will, and throws if a runner would refuse it. */
export function checked(text: string, which: string): Manifest {
  const manifest = parseManifest(text, 'yaml');
  if (!manifest.ok) throw new Error(`${which} is invalid: ${manifest.error.message}`);
  return manifest.data;
}

/** The registry refuses another contract, or a weaker safeguard, under the same version. */
function nextVersion(before: Manifest, after: Manifest) {
  const breaking = breakingChanges(before, after);
  const staged = [...breaking, ...weakenedSafeguards(before, after)];
  if (staged.length === 0 && contractChanges(before, after).length === 0)
    return { version: before.version, staged };

  return {
    version: semver.inc(before.version, breaking.length > 0 ? 'major' : 'minor') as string,
    staged,
  };
}

/** A field that the person has trimmed away cannot be sent, so its becoming required is a conflict. */
function trimmedButRequired({ base, ours, theirs }: Versions<JsonObject>): Conflict[] {
  const [before, trimmed, now] = [base, ours, theirs].map((it) => objectIn(it.input_schema)) as [
    JsonObject,
    JsonObject,
    JsonObject,
  ];
  const isTrimmed = (name: string) =>
    name in propertiesOf(before) && !(name in propertiesOf(trimmed));

  return listIn(now.required)
    .filter((name) => !listIn(before.required).includes(name) && isTrimmed(`${name}`))
    .map((name) => ({
      field: `input_schema.properties.${name}`,
      theirs: { ...objectIn(propertiesOf(now)[`${name}`]), required: true },
    }));
}

/**
 * Merges the document's new manifest into the person's file. Without a `base`, every difference is
 * a conflict. Throws if the file, or what it would become, is not a valid manifest.
 */
export function updated(base: string | undefined, ours: string, theirs: ManifestSource): Update {
  const before = checked(ours, 'its manifest');
  const document = editable(ours);
  const { contents } = document;
  if (!isMap(contents)) throw new Error('its manifest is not a map');

  // The version follows from the merged contract, so it is not merged itself.
  const [old, mine, now] = [base && parseYaml(base), parseYaml(ours), theirs].map((it) => {
    const { version: _, ...fields } = objectIn(it);
    return fields;
  });
  const versions = { base: old, ours: mine, theirs: now } as Versions<JsonObject>;

  const merged: Merged = { changes: [], conflicts: [] };
  mergeMap(contents, [], versions, merged);

  for (const conflict of trimmedButRequired(versions)) {
    const pair = contents.items.find(({ key }) => isScalar(key) && key.value === 'input_schema');
    noteConflict((pair?.key ?? contents) as Node, conflict);
    merged.conflicts.push(conflict);
  }
  if (merged.changes.length + merged.conflicts.length === 0)
    return { ...merged, text: ours, version: before.version, staged: [] };

  const { version, staged } = nextVersion(
    before,
    checked(textOf(document), 'with your edits, the new manifest'),
  );
  if (version !== before.version) document.set('version', version);
  return { ...merged, text: textOf(document), version, staged };
}
