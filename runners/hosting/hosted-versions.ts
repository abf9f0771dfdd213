import { checkManifest } from '../../contracts/manifest/check.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import type { Host, Numbering } from '../host.js';
import type { SkillLoader } from './skill-loader.js';

/** The manifest that the registry sent with its answer, unless there is none that this runner can read. */
export function reviewedManifest(sent: unknown): Manifest | undefined {
  const checked = sent === undefined ? undefined : checkManifest(sent);
  return checked?.ok ? checked.data : undefined;
}

/** The versions of one skill that a runner hosts side by side, while a change to it waits for the registry. */
export class HostedVersions {
  readonly #manifests = new Map<string, Manifest>();

  constructor(
    private readonly origin: string,
    private readonly loader: SkillLoader,
  ) {}

  get manifests(): ReadonlyMap<string, Manifest> {
    return this.#manifests;
  }

  add(manifest: Manifest, makeHost: () => Host, numbering?: Numbering): void {
    const origin = this.#originOf(manifest.version);
    const host = () => ({ ...makeHost(), numbering });

    this.#manifests.set(manifest.version, manifest);
    void this.loader.take({ ok: true, data: { origin, manifest, host } });
  }

  drop(version: string): void {
    this.#manifests.delete(version);
    this.loader.drop(this.#originOf(version));
  }

  dropAllBut(...kept: (Manifest | undefined)[]): void {
    for (const version of this.#manifests.keys()) {
      if (!kept.some((it) => it?.version === version)) this.drop(version);
    }
  }

  #originOf(version: string): string {
    return `${this.origin}@${version}`;
  }
}
