import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { ManifestSource } from '../../../contracts/manifest/manifest.js';
import type { Result } from '../report.js';
import type { Existing } from './existing.js';
import { type Entry, writeWhole } from './record.js';
import { checked, updated } from './update.js';
import { manifestText } from './yaml.js';

/** What became of a folder. */
export type Outcome = Omit<Result, 'name' | 'operation'>;

const filesIn = (dir: string) => readdir(dir).catch((): string[] => []);

const versionIn = (text: string) => /^version: (.*)$/m.exec(text)?.[1];

/** The skills in the folder that an import writes to. It changes only those that carry its mark. */
export class SkillFolders {
  readonly #byMark = new Map<string | undefined, Existing[]>();
  readonly #byName: Map<string | undefined, Existing>;

  constructor(
    private readonly out: string,
    existing: Existing[],
    private readonly isDryRun = false,
  ) {
    for (const it of existing) this.#byMark.set(it.mark, [...this.marked(it.mark), it]);
    this.#byName = new Map(existing.map((it) => [it.name, it]));
  }

  /** There are several if the person has copied a folder to make a variant. */
  marked(name: string | undefined): Existing[] {
    return (name !== undefined && this.#byMark.get(name)) || [];
  }

  /** Adds or updates a skill. Also returns its text without edits, which is the next merge's base. */
  put(manifest: ManifestSource, earlier: Entry | undefined): Promise<[Outcome[], string]> {
    const isNew = this.marked(manifest.name).length === 0;
    return isNew ? this.#add(manifest, earlier) : this.#update(manifest, earlier?.text);
  }

  async #add(manifest: ManifestSource, earlier: Entry | undefined): Promise<[Outcome[], string]> {
    const dir = join(this.out, manifest.name);
    const rival = this.#byName.get(manifest.name)?.dir ?? ((await filesIn(dir)).length > 0 && dir);
    if (rival) throw new Error(`${rival} is in its way, and was not written by this import`);

    // A mesh may still know the version that it had before.
    const { version } = earlier ? updated(earlier.text, earlier.text, manifest) : manifest;
    const text = manifestText({ ...manifest, version });
    checked(text, 'its manifest');

    await this.#write(join(dir, 'skill.yaml'), text);
    return [[{ status: 'added', dir }], text];
  }

  /** If one of the skill's folders cannot be merged, it throws and changes none. */
  async #update(manifest: ManifestSource, base: string | undefined): Promise<[Outcome[], string]> {
    const folders = this.marked(manifest.name);
    const unchanged = (dir: string): Outcome => ({ status: 'unchanged', dir });

    const fresh = manifestText({ ...manifest, version: versionIn(base ?? '') ?? manifest.version });
    if (fresh === base) return [folders.map(({ dir }) => unchanged(dir)), base];

    const updates = folders.map((folder) => {
      if (folder.file.endsWith('.json'))
        throw new Error(`${folder.file} is not YAML, so it cannot be merged`);
      return { ...folder, ...updated(base, folder.text, manifest), before: folder.text };
    });
    const pristine = manifestText({ ...manifest, version: updates[0]?.version });
    const outcomes: Outcome[] = [];

    for (const { dir, file, before, text, version, changes, conflicts, staged } of updates) {
      const after = before === base ? manifestText({ ...manifest, version }) : text;
      if (after !== before) await this.#write(file, after);

      const status = conflicts.length > 0 ? 'conflict' : 'updated';
      outcomes.push(
        text === before ? unchanged(dir) : { status, dir, version, changes, conflicts, staged },
      );
    }
    return [outcomes, pristine];
  }

  /** Deletes the folders of an operation that is gone, unless they hold anything of the person's. */
  async remove({ name, text: pristine }: Entry): Promise<Outcome[]> {
    const outcomes: Outcome[] = [];

    for (const { dir, text } of this.marked(name)) {
      const isUntouched = text === pristine && (await filesIn(dir)).length === 1;
      if (isUntouched && !this.isDryRun) await rm(dir, { recursive: true });
      outcomes.push({ status: isUntouched ? 'removed' : 'orphaned', dir });
    }
    return outcomes;
  }

  async #write(file: string, text: string): Promise<void> {
    if (!this.isDryRun) await writeWhole(file, text);
  }
}
