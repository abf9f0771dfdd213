import { contractChanges } from '../../contracts/manifest/contract.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { changesToReview } from '../../contracts/manifest/safeguards.js';
import { withoutLostHints } from '../../contracts/manifest/tool-text.js';
import type { Host } from '../host.js';
import { HostedVersions, reviewedManifest } from '../hosting/hosted-versions.js';
import type { SkillLoader } from '../hosting/skill-loader.js';

const MOST_VERSIONS = 1000;

type HostFor = (manifest: Manifest) => Host;

const versionOf = (number: number) => `0.1.${number}`;

const canShareNumber = (known: Manifest, offered: Manifest) =>
  contractChanges(withoutLostHints(known, offered), offered).length === 0 &&
  changesToReview(known, offered).length === 0;

/**
 * Gives versions to one MCP tool. A tool has no version, and its server's version says nothing
 * about its schemas. So each distinct contract and text takes the first number that is free in the
 * registry or already holds it, which all runners agree on. The previous version stays hosted until
 * the registry has answered for the new one, so that calls always find a runner.
 */
export class ToolVersions {
  skillName: string | undefined;
  readonly #hosted: HostedVersions;
  /**
   * The latest manifest, until the registry has answered for it. Its number may turn out to be
   * taken.
   */
  #unjudged: Manifest | undefined;

  constructor(origin: string, loader: SkillLoader) {
    this.#hosted = new HostedVersions(origin, loader);
  }

  /** Hosts the tool as its server now lists it. */
  offer(unnumbered: Manifest, hostFor: HostFor): void {
    if (this.#unjudged) this.#hosted.drop(this.#unjudged.version);
    this.skillName = unnumbered.name;

    const same = [...this.#hosted.manifests.values()].find((it) => canShareNumber(it, unnumbered));
    if (same) this.#propose({ ...unnumbered, version: same.version }, hostFor, 0);
    else this.#proposeFrom(0, unnumbered, hostFor);
  }

  drop(): void {
    this.#unjudged = undefined;
    this.#hosted.dropAllBut();
  }

  #proposeFrom(first: number, unnumbered: Manifest, hostFor: HostFor): void {
    let number = first;
    while (this.#hosted.manifests.has(versionOf(number))) number++;

    this.#propose({ ...unnumbered, version: versionOf(number) }, hostFor, number + 1);
  }

  #propose(manifest: Manifest, hostFor: HostFor, nextNumber: number): void {
    this.#unjudged = manifest;

    this.#hosted.add(manifest, () => hostFor(manifest), {
      next: () => {
        if (nextNumber >= MOST_VERSIONS) return false;

        this.#hosted.drop(manifest.version);
        this.#proposeFrom(nextNumber, manifest, hostFor);
        return true;
      },

      settle: (reviewed) => {
        // An answer about a manifest that has since been replaced says nothing of its successor.
        if (this.#unjudged && this.#unjudged !== manifest) return;

        this.#unjudged = undefined;

        const serving = reviewedManifest(reviewed);
        if (serving) this.#hosted.add(serving, () => hostFor(serving));
        this.#hosted.dropAllBut(manifest, serving);
      },
    });
  }
}
