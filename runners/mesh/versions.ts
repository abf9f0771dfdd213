import { breakingChanges } from '../../contracts/manifest/compatibility.js';
import { contractChanges } from '../../contracts/manifest/contract.js';
import { IMPORTED, type Origin, originOf } from '../../contracts/manifest/imported.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { changesToReview, weakenedSafeguards } from '../../contracts/manifest/safeguards.js';
import { changedToolText } from '../../contracts/manifest/tool-text.js';
import type { Host } from '../host.js';
import { HostedVersions, reviewedManifest } from '../hosting/hosted-versions.js';
import type { SkillLoader } from '../hosting/skill-loader.js';

const MOST_BUILDS = 1000;

/** Hosts a manifest whose calls go to `origin`. */
export type HostFor = (manifest: Manifest, origin: Origin) => Host;

const withBuild = (version: string, build: number) =>
  build === 0 ? version : `${version}${version.includes('+') ? '.' : '+'}mesh.${build}`;

/** Whether the version that serves here can go on doing so while `latest` waits to be promoted. */
function canStillServe(serving: Manifest, latest: Manifest): boolean {
  const [old, now] = [originOf(serving), originOf(latest)];
  if (!old || old.gateway !== now?.gateway || old.name !== now.name) return false;

  // Another version there still has its own flags. Only who may call it is ours to say.
  const compared = old.version === now.version ? serving : { ...latest, allow: serving.allow };
  return weakenedSafeguards(latest, compared).length === 0;
}

/**
 * The manifest whose origin gets the calls of the version that serves here. The other mesh soon stops
 * its old version, so new text that waits for a review would otherwise cause an outage.
 */
const targetOf = (serving: Manifest, latest: Manifest): Manifest =>
  changedToolText(serving, latest).length > 0 && breakingChanges(serving, latest).length === 0
    ? latest
    : serving;

const conflicts = (known: Manifest | undefined, offered: Manifest) =>
  known && [...contractChanges(known, offered), ...changesToReview(known, offered)].length > 0;

/**
 * Hosts one imported skill under the version that it has in its own mesh. If that is on record here
 * with another contract or other text, it gains a build number: `1.2.0+mesh.1`. The previous version
 * stays hosted until the registry has answered, so that calls always find a runner.
 */
export class ImportedVersions {
  readonly #hosted: HostedVersions;
  #latest: Manifest | undefined;

  constructor(
    origin: string,
    loader: SkillLoader,
    private readonly hostFor: HostFor,
  ) {
    this.#hosted = new HostedVersions(origin, loader);
  }

  offer(unnumbered: Manifest, firstBuild = 0): void {
    let build = firstBuild;
    const hosted = () => this.#hosted.manifests.get(withBuild(unnumbered.version, build));
    while (conflicts(hosted(), unnumbered)) build++;

    const manifest = { ...unnumbered, version: withBuild(unnumbered.version, build) };
    this.#latest = manifest;

    this.#hosted.add(manifest, () => this.#hostOf(manifest, manifest), {
      next: () => {
        if (this.#latest !== manifest || build >= MOST_BUILDS) return false;

        this.#hosted.drop(manifest.version);
        this.offer(unnumbered, build + 1);
        return true;
      },

      settle: (serving) => {
        if (this.#latest === manifest) this.#keepOnly(manifest, reviewedManifest(serving));
      },
    });
  }

  drop(): void {
    this.#latest = undefined;
    this.#hosted.dropAllBut();
  }

  #keepOnly(latest: Manifest, serving: Manifest | undefined): void {
    const kept = serving && canStillServe(serving, latest) ? serving : undefined;

    if (kept) this.#hosted.add(kept, () => this.#hostOf(kept, targetOf(kept, latest)));
    this.#hosted.dropAllBut(latest, kept);
  }

  #hostOf(manifest: Manifest, target: Manifest): Host {
    return this.hostFor(manifest, target[IMPORTED] as Origin);
  }
}
