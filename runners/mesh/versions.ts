import { checkManifest } from '../../contracts/manifest/check.js';
import { originOf } from '../../contracts/manifest/imported.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { weakenedSafeguards } from '../../contracts/manifest/safeguards.js';
import type { Host, Numbering } from '../host.js';
import type { SkillLoader } from '../hosting/skill-loader.js';

const MOST_BUILDS = 1000;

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
 * Hosts one imported skill under the version that it has in its own mesh. If that is on record here
 * with another contract, as after a change of `allow`, it gains a build number: `1.2.0+mesh.1`. The
 * previous version stays hosted until the registry has answered, so that calls always find a runner.
 */
export class ImportedVersions {
  readonly #hosted = new Set<string>();
  #latest: Manifest | undefined;

  constructor(
    private readonly origin: string,
    private readonly loader: SkillLoader,
    private readonly hostFor: (manifest: Manifest) => Host,
  ) {}

  offer(unnumbered: Manifest, build = 0): void {
    const manifest = { ...unnumbered, version: withBuild(unnumbered.version, build) };
    this.#latest = manifest;

    this.#host(manifest, {
      next: () => {
        if (this.#latest !== manifest || build >= MOST_BUILDS) return false;

        this.#drop(manifest.version);
        this.offer(unnumbered, build + 1);
        return true;
      },

      settle: (serving) => {
        if (this.#latest === manifest) this.#keepOnly(manifest, serving);
      },
    });
  }

  drop(): void {
    this.#latest = undefined;
    for (const version of this.#hosted) this.#drop(version);
  }

  #keepOnly(latest: Manifest, serving: unknown): void {
    const checked = serving === undefined ? undefined : checkManifest(serving);
    const kept = checked?.ok && canStillServe(checked.data, latest) ? checked.data : undefined;
    if (kept) this.#host(kept);

    for (const version of this.#hosted) {
      if (version !== latest.version && version !== kept?.version) this.#drop(version);
    }
  }

  #host(manifest: Manifest, numbering?: Numbering): void {
    const origin = `${this.origin}@${manifest.version}`;
    const host = () => ({ ...this.hostFor(manifest), numbering });

    this.#hosted.add(manifest.version);
    void this.loader.take({ ok: true, data: { origin, manifest, host } });
  }

  #drop(version: string): void {
    this.#hosted.delete(version);
    this.loader.drop(`${this.origin}@${version}`);
  }
}
