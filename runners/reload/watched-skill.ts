import { dirname, join, resolve } from 'node:path';
import { SKILL_MD } from '../../contracts/manifest/agent-skill.js';
import { SKILL_FILES } from '../folders/scan.js';
import type { SkillLoader } from '../hosting/skill-loader.js';
import { fromFolder } from '../hosting/sources.js';
import { statOf } from './stat.js';

/** An edit waits at most this long for the previous load, since that one may hang for ever. */
const LOAD_WAIT_MS = 1000;

function signatureOf(path: string): string {
  const stat = statOf(path);
  return stat ? `${stat.ino} ${stat.size} ${stat.ctimeMs}` : 'missing';
}

/** One skill folder, and the state in which its files were when it was last loaded. */
export class WatchedSkill {
  #signatures = new Map<string, string>();
  /** Set while a load holds back the next one. */
  #loadWait: NodeJS.Timeout | undefined;
  #broken = false;

  /** `onUpdate` is called when `paths` or `changed` may differ although no file was touched. */
  constructor(
    readonly dir: string,
    private readonly loader: SkillLoader,
    private readonly onUpdate: () => void,
  ) {}

  get broken(): boolean {
    return this.#broken;
  }

  /** The files and folders whose change calls for a reload. Some may not exist. */
  get paths(): string[] {
    return [...this.#signatures.keys()];
  }

  get changed(): boolean {
    if (this.#loadWait) return false;
    return [...this.#signatures].some(([path, signature]) => signatureOf(path) !== signature);
  }

  /** Resolves to whether the folder, as it is now, serves. */
  async load(eager: boolean): Promise<boolean> {
    const own = [...SKILL_FILES, SKILL_MD].map((name) => resolve(this.dir, name));
    const files = [...own, ...this.paths].filter((it) => !statOf(it)?.isDirectory());

    // If the load fails for want of a file or a package, that will appear in one of these folders.
    const folders = new Set([...files.map(dirname), join(this.dir, 'node_modules')]);
    const foldersBefore = [...folders].map((it) => [it, signatureOf(it)] as const);

    const startedAt = Date.now();
    const signatures = new Map(files.map((file) => [file, signatureOf(file)]));
    this.#signatures = signatures;
    clearTimeout(this.#loadWait);
    this.#loadWait = setTimeout(() => this.#endLoadWait(), LOAD_WAIT_MS).unref();

    const onFiles = (imported: string[]) => {
      for (const file of imported.filter((it) => !signatures.has(it))) {
        // A file edited since the load began may have been read before the edit, so it counts as changed.
        const isEdited = (statOf(file)?.ctimeMs ?? 0) >= startedAt;
        signatures.set(file, isEdited ? 'unknown' : signatureOf(file));
      }
      this.onUpdate();
    };

    const read = await fromFolder(this.dir, { reloadable: true });
    const serves = await this.loader.take(read, { eager, onFiles });

    // A later load has taken over.
    if (this.#signatures !== signatures) return false;

    this.#broken = !serves;
    if (this.#broken) for (const [folder, before] of foldersBefore) signatures.set(folder, before);
    this.#endLoadWait();
    return serves;
  }

  #endLoadWait(): void {
    clearTimeout(this.#loadWait);
    this.#loadWait = undefined;
    this.onUpdate();
  }
}
