import { dirname, join, resolve } from 'node:path';
import { SKILL_MD } from '../../contracts/manifest/agent-skill.js';
import { versionKey } from '../../contracts/names.js';
import type { Logger } from '../../platform/logger.js';
import { SKILL_FILES } from '../folders/kinds.js';
import { statOf } from '../folders/stat.js';
import { fromPath } from '../hosting/read-path.js';
import type { SkillLoader } from '../hosting/skill-loader.js';
import type { FoundSkill } from '../hosting/sources.js';
import { isPython, sitePackagesOf, venvPythonsFor } from '../processes/python.js';
import { isSkillFile } from '../skill-files/names.js';

/** An edit waits at most this long for the previous load, since that one may hang for ever. */
const LOAD_WAIT_MS = 1000;

/** Only loaded code can go on serving through a broken edit, but each folder, file and isolated skill takes a process. */
export const MOST_LOADED_AT_START = 16;

function signatureOf(path: string): string {
  const stat = statOf(path);
  return stat ? `${stat.ino} ${stat.size} ${stat.ctimeMs}` : 'missing';
}

interface WatchOptions {
  loader: SkillLoader;
  log: Logger;
  /** Is called when `paths` or `changed` may differ although no file was touched. */
  onUpdate(): void;
  /** Is called when a name and version is given up, for which another path may have been refused. */
  onRelease(): void;
}

/** One skill folder or file of many, and the state in which its files were when it was last loaded. */
export class WatchedPath {
  /** The `name@version` of each of its skills, by origin. */
  #skills = new Map<string, string | undefined>();
  /** Aborts when the latest load has ended, or is no longer wanted. */
  #loading: AbortController | undefined;
  #signatures = new Map<string, string>();
  /** Set while a load holds back the next one. */
  #loadWait: NodeJS.Timeout | undefined;
  #broken = false;

  constructor(
    readonly path: string,
    private readonly options: WatchOptions,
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

  /** Resolves to whether all of its skills, as they are now, serve. */
  async load(eager: boolean): Promise<boolean> {
    const { loader, log, onUpdate } = this.options;
    const own = isSkillFile(this.path)
      ? [resolve(this.path)]
      : [...SKILL_FILES, SKILL_MD].map((name) => resolve(this.path, name));
    const files = [...own, ...this.paths].filter((it) => !statOf(it)?.isDirectory());

    // If the load fails for want of a file, a package or a venv, that will appear in one of these folders.
    const packages = isPython(this.path)
      ? venvPythonsFor(resolve(this.path)).map(dirname)
      : [...own.map(dirname), resolve()].map((it) => join(it, 'node_modules'));
    const folders = new Set([...files.map(dirname), ...packages]);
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
      onUpdate();
    };

    this.#loading?.abort();
    const loading = new AbortController();
    this.#loading = loading;

    const read = await fromPath(this.path, {
      reloadable: true,
      signal: loading.signal,
      log,
      onFiles,
    });
    if (this.#loading !== loading) return false;

    const serves = await (read.ok
      ? this.#replaceSkills(read.data, eager, onFiles)
      : loader.take(read));
    loading.abort();

    // It takes a process to learn where Python's packages go, so only a broken file asks.
    if (!serves && isPython(this.path)) onFiles(await sitePackagesOf(resolve(this.path)));

    // A later load has taken over.
    if (this.#loading !== loading) return false;

    this.#broken = !serves;
    if (this.#broken) for (const [folder, before] of foldersBefore) signatures.set(folder, before);
    this.#endLoadWait();
    return serves;
  }

  /** Withdraws its skills. */
  remove(): void {
    this.close();
    void this.#replaceSkills([], false);
  }

  /** Gives up any load that is under way. */
  close(): void {
    this.#loading?.abort();
    this.#loading = undefined;
  }

  async #replaceSkills(
    found: FoundSkill[],
    eager: boolean,
    onFiles?: (files: string[]) => void,
  ): Promise<boolean> {
    const { loader, onRelease } = this.options;
    const before = this.#skills;

    // A skill that is broken keeps its last good revision, and so its name and version.
    this.#skills = new Map(
      found.map(({ origin, source }) => [
        origin,
        source.ok ? versionKey(source.data.manifest) : before.get(origin),
      ]),
    );
    for (const origin of before.keys()) if (!this.#skills.has(origin)) loader.drop(origin);

    let isolated = 0;
    const taking = found.map(({ source }) => {
      const hasRoom =
        !(source.ok && source.data.manifest.isolation) || isolated++ < MOST_LOADED_AT_START;
      return loader.take(source, { eager: eager && hasRoom, onFiles });
    });

    if ([...before].some(([origin, key]) => key && this.#skills.get(origin) !== key)) onRelease();
    return (await Promise.all(taking)).every(Boolean);
  }

  #endLoadWait(): void {
    clearTimeout(this.#loadWait);
    this.#loadWait = undefined;
    this.options.onUpdate();
  }
}
