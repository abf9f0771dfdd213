import type { Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import { isImported } from '../../contracts/manifest/imported.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { type JsonObject, jsonSize, sha256 } from '../../util/json.js';
import { toJson } from '../../util/json-text.js';
import { clip } from '../../util/text.js';
import type { SkillLoader } from '../hosting/skill-loader.js';
import type { Gateway } from './gateway.js';
import { describeSkill, type Listed, listSkills } from './listing.js';
import { importedManifest, localName } from './manifest.js';
import type { Settings } from './settings.js';
import { type HostFor, ImportedVersions } from './versions.js';

const MOST_SKILLS = 2000;
/** Over a runner's life. The registry keeps every version, so a mesh that churns could fill it. */
const MOST_MANIFESTS = 10_000;
const MOST_BYTES = 64 * 2 ** 20;

const DESCRIBED_AT_ONCE = 16;
/** A manifest can change under its version, as in development, so each round reads some again. */
const REREAD_EACH_ROUND = 20;

interface Entry {
  listed: Listed;
  /** Of the other mesh's manifest. */
  hash: string;
  versions: ImportedVersions;
}

const hasChanged = (before: Listed | undefined, now: Listed) =>
  before?.version !== now.version || before.runners > 0 !== now.runners > 0;

/** Keeps the skills that another mesh opens to us hosted here. */
export class Catalogue {
  /** By local name, with the one that was read longest ago first. */
  readonly #entries = new Map<string, Entry>();
  /** The hashes of the manifests that have been offered to the registry. */
  readonly #offered = new Set<string>();
  #offeredBytes = 0;
  #wasTooMany = false;

  constructor(
    private readonly gateway: Gateway,
    private readonly settings: Settings,
    private readonly loader: SkillLoader,
    private readonly hostFor: HostFor,
  ) {}

  /** Throws if the other mesh cannot be asked. What is hosted then stays. */
  async update(): Promise<void> {
    const wanted = await this.#wanted();
    for (const name of this.#entries.keys()) if (!wanted.has(name)) this.#drop(name);

    const oldest = new Set([...this.#entries.keys()].slice(0, REREAD_EACH_ROUND));
    const due = [...wanted].filter(
      ([name, listed]) => oldest.has(name) || hasChanged(this.#entries.get(name)?.listed, listed),
    );

    while (due.length > 0) {
      await Promise.all(due.splice(0, DESCRIBED_AT_ONCE).map((it) => this.#read(...it)));
    }
  }

  async #wanted(): Promise<Map<string, Listed>> {
    const { prefix } = this.settings;
    const listed = await listSkills(this.gateway, MOST_SKILLS);

    const isTooMany = listed.length > MOST_SKILLS;
    if (isTooMany && !this.#wasTooMany) {
      const cause = `a runner imports ${MOST_SKILLS} skills, so this one and those after it are left out`;
      this.#refuse(listed[MOST_SKILLS]?.name, cause);
    }
    this.#wasTooMany = isTooMany;

    return new Map(listed.slice(0, MOST_SKILLS).map((it) => [localName(prefix, it.name), it]));
  }

  async #read(name: string, listed: Listed): Promise<void> {
    const remote = await describeSkill(this.gateway, listed);
    const before = this.#entries.get(name);
    const hash = sha256(toJson(remote.ok ? remote.data : remote.error.code));
    const versions =
      before?.versions ??
      new ImportedVersions(this.#originOf(listed.name), this.loader, this.hostFor);

    this.#entries.delete(name);
    this.#entries.set(name, { listed, hash, versions });
    if (hash === before?.hash && !hasChanged(before.listed, listed)) return;

    const manifest = remote.ok ? this.#manifestOf(remote.data, listed, hash) : remote;
    if (manifest?.ok) return versions.offer(manifest.data);

    versions.drop();
    if (manifest) this.#refuse(listed.name, manifest.error.message);
  }

  /** Undefined for a skill that is not offered here, through no fault of its manifest. */
  #manifestOf(remote: JsonObject, listed: Listed, hash: string): Outcome<Manifest> | undefined {
    // What that mesh has imported is not passed on, so no catalogue can come round to its own mesh.
    if (isImported(remote) || (listed.runners === 0 && !remote.fallback)) return undefined;

    const manifest = importedManifest(remote, listed, this.settings);
    if (!manifest.ok || this.#offered.has(hash)) return manifest;

    const bytes = this.#offeredBytes + jsonSize(manifest.data);
    if (this.#offered.size >= MOST_MANIFESTS || bytes > MOST_BYTES) {
      const cause = `a runner imports ${MOST_MANIFESTS} manifests, of ${MOST_BYTES} bytes together, until it is restarted`;
      return failure('MANIFEST_INVALID', cause);
    }

    this.#offered.add(hash);
    this.#offeredBytes = bytes;
    return manifest;
  }

  #drop(name: string): void {
    this.#entries.get(name)?.versions.drop();
    this.#entries.delete(name);
  }

  #refuse(name: string | undefined, cause: string): void {
    void this.loader.take(
      failure('MANIFEST_INVALID', `${this.#originOf(name)}: ${clip(cause, 1000)}`),
    );
  }

  #originOf(name: string | undefined): string {
    return `${this.settings.url}: ${name}`;
  }
}
