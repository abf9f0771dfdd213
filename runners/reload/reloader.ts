import type { Logger } from '../../platform/logger.js';
import { findSkillPaths } from '../folders/scan.js';
import type { SkillLoader } from '../hosting/skill-loader.js';
import { PathWatcher } from './path-watcher.js';
import { MOST_LOADED_AT_START, WatchedPath } from './watched-path.js';

/** One save makes several events, and a file may be empty or missing between them. */
const SETTLE_MS = 100;

interface ReloaderOptions {
  loader: SkillLoader;
  log: Logger;
  announce(): Promise<void>;
}

/**
 * Keeps a runner in step with its folders. File events only trigger a scan, which compares the
 * folders with what was loaded, so it does not matter how a platform merges or orders its events.
 */
export class Reloader {
  readonly #watched = new Map<string, WatchedPath>();
  /** Those that were last loaded before a name and version was given up somewhere. */
  #mayFitNow = new Set<WatchedPath>();
  readonly #watcher: PathWatcher;
  #lastScan = Promise.resolve();
  #isScanScheduled = false;
  #closed = false;

  constructor(
    private readonly roots: () => readonly string[],
    private readonly options: ReloaderOptions,
  ) {
    this.#watcher = new PathWatcher(options.log, this.#scheduleScan);
  }

  /** Resolves when the first paths are loaded. */
  async start(paths: string[]): Promise<void> {
    const loaded = this.#add(paths).map((it, index) => it.load(index < MOST_LOADED_AT_START));

    this.#scheduleScan();
    await Promise.all(loaded);
  }

  close(): void {
    this.#closed = true;
    this.#watcher.close();
    for (const watched of this.#watched.values()) watched.close();
  }

  readonly #scheduleScan = (): void => {
    if (this.#isScanScheduled || this.#closed) return;
    this.#isScanScheduled = true;

    // Scans take turns, or a slow one could overwrite the findings of a later one.
    setTimeout(() => {
      this.#lastScan = this.#lastScan.then(() => this.#scan());
    }, SETTLE_MS).unref();
  };

  async #scan(): Promise<void> {
    this.#isScanScheduled = false;

    const searched: string[] = [];
    const paths = await findSkillPaths(this.roots(), {
      mayBeMissing: true,
      onPath: (path) => searched.push(path),
    }).catch(() => undefined);
    if (this.#closed) return;

    // The search fails if a root cannot be read or is removed meanwhile. Its skills stay for now.
    if (paths) this.#reload(paths);
    this.#watcher.watch([...searched, ...[...this.#watched.values()].flatMap((it) => it.paths)]);
  }

  readonly #onRelease = (): void => {
    this.#mayFitNow = new Set(this.#watched.values());
    this.#scheduleScan();
  };

  #add(paths: string[]): WatchedPath[] {
    const options = { ...this.options, onUpdate: this.#scheduleScan, onRelease: this.#onRelease };
    const added = paths
      .filter((it) => !this.#watched.has(it))
      .map((it) => new WatchedPath(it, options));

    for (const watched of added) this.#watched.set(watched.path, watched);
    return added;
  }

  #reload(paths: string[]): void {
    const { log, announce } = this.options;
    const present = new Set(paths);

    for (const [dir, watched] of this.#watched) {
      if (present.has(dir)) continue;

      this.#watched.delete(dir);
      watched.remove();
      log.info({ dir }, 'skill_removed');
    }

    // A skill may have been refused only because another had the same name and version.
    const isDue = (it: WatchedPath) => it.changed || (it.broken && this.#mayFitNow.has(it));
    const due = [...[...this.#watched.values()].filter(isDue), ...this.#add(paths)];

    due.forEach(async (watched, index) => {
      this.#mayFitNow.delete(watched);
      const serves = await watched.load(index < MOST_LOADED_AT_START);
      if (this.#closed) return;

      // Even if one skill of a file is broken, the others have changed.
      await announce();
      if (serves) log.info({ dir: watched.path }, 'skill_reloaded');
    });
  }
}
