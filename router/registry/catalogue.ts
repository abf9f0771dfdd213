import { rcompare } from 'semver';
import { type Change, keyOf } from '../../bus/bucket.js';
import type { Bus } from '../../bus/connection.js';
import type { Logger } from '../../bus/logger.js';
import { Mirror } from '../../bus/mirror.js';
import type { SkillRef } from '../../contracts/runner-messages.js';
import { type ManifestRecord, type Skill, type SkillRecord, toSkill } from './skill.js';

/** Every skill that was ever registered: stored in KV, and read from memory. */
export class Catalogue {
  readonly #skills: Mirror<SkillRecord>;
  readonly #manifests: Mirror<ManifestRecord>;
  readonly #records = new Map<string, SkillRecord>();
  readonly #versions = new Map<string, Map<string, Skill>>();
  #names: string[] | undefined;

  constructor(bus: Bus, log: Logger) {
    this.#skills = new Mirror(bus, log, { name: 'skillmesh_skills' }, (record, previous) => {
      if (record) this.#records.set(record.name, record);
      else if (previous) this.#records.delete(previous.name);

      if (!record || !previous) this.#names = undefined;
    });

    this.#manifests = new Mirror(bus, log, { name: 'skillmesh_manifests' }, (record, previous) => {
      if (record) {
        const { name, version } = record.manifest;
        const versions = this.#versions.get(name) ?? new Map();
        this.#versions.set(name, versions.set(version, toSkill(record.manifest)));
      } else if (previous) {
        this.#versions.get(previous.manifest.name)?.delete(previous.manifest.version);
      }
    });
  }

  async open(): Promise<void> {
    await Promise.all([this.#skills.open(), this.#manifests.open()]);
  }

  /** In order, so that a name can serve as a cursor. */
  get names(): readonly string[] {
    this.#names ??= [...this.#records.keys()].sort();
    return this.#names;
  }

  record(name: string): SkillRecord | undefined {
    return this.#records.get(name);
  }

  version(name: string, version: string): Skill | undefined {
    return this.#versions.get(name)?.get(version);
  }

  /** Newest first. */
  versions(name: string): Skill[] {
    const skills = [...(this.#versions.get(name)?.values() ?? [])];
    return skills.sort((a, b) => rcompare(a.manifest.version, b.manifest.version));
  }

  updateRecord(name: string, change: Change<SkillRecord>): Promise<boolean> {
    return this.#skills.update(keyOf(name), change);
  }

  updateManifest({ name, version }: SkillRef, change: Change<ManifestRecord>): Promise<boolean> {
    return this.#manifests.update(keyOf(name, version), change);
  }

  async catchUp(): Promise<void> {
    await Promise.all([this.#skills.catchUp(), this.#manifests.catchUp()]);
  }

  close(): void {
    this.#skills.close();
    this.#manifests.close();
  }
}
