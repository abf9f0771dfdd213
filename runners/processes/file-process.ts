import type { Manifest } from '../../contracts/manifest/manifest.js';
import { versionKey } from '../../contracts/names.js';
import { resolveConfig } from '../config/config.js';
import { maskedLog, maskForAll } from '../config/masking.js';
import type { HostServices } from '../host.js';
import type { ExportedSkill } from './messages.js';
import type { Workers } from './pool.js';
import { isPython } from './python.js';
import { Worker } from './worker.js';

/**
 * The one child process in which the skills of a file are read, and run if they are in Python or can
 * be reloaded. It lives for as long as anything uses it, and is started again when it is next needed.
 */
export class FileProcess {
  readonly #users = new Set<unknown>();
  /** The one that takes calls, and any that were replaced and are finishing theirs. */
  readonly #living = new Set<Worker>();
  #worker: Worker | undefined;

  constructor(
    private readonly file: string,
    private readonly services: Omit<HostServices, 'count'>,
  ) {}

  /** Loads the file, and keeps the process until `signal` aborts. Rejects if it cannot be loaded. */
  async read(signal: AbortSignal): Promise<ExportedSkill[]> {
    signal.throwIfAborted();
    signal.addEventListener('abort', () => this.#leave(signal));
    return (await this.#join(signal)).exported;
  }

  /** One skill's share of the process. */
  shareFor(manifest: Manifest, label: string, services: HostServices): Workers {
    const { name } = manifest;
    const key = versionKey(manifest);
    const user = Symbol(key);
    // Python's `logging` writes under the skill that started a task, which may work for another.
    const log = isPython(this.file) ? maskedLog(services.log, maskForAll()) : services.log;

    let current: Worker | undefined;
    let starting: Promise<Worker> | undefined;
    let isClosed = false;

    const start = async () => {
      try {
        const config = resolveConfig(manifest.config);
        const worker = await this.#join(user);
        if (isClosed) throw new Error('The skill is no longer hosted here.');

        await worker.setUp({ op: 'setup', key, label, name, config }, { ...services, log });
        current = worker;
        return worker;
      } catch (error) {
        void this.#leave(user);
        throw error;
      }
    };

    return {
      get workers() {
        return current?.usable ? [current] : [];
      },

      async acquire() {
        if (isClosed) throw new Error('The skill is no longer hosted here.');
        if (current?.usable) return current;

        starting ??= start().finally(() => (starting = undefined));
        return starting;
      },

      // Any number of calls may use the process at once, so none is counted.
      release() {},
      abandon() {},

      close: async () => {
        isClosed = true;
        if (this.#users.has(user)) this.#worker?.tearDown(key);
        await this.#leave(user);
      },
    };
  }

  async #join(user: unknown): Promise<Worker> {
    const { log, onFiles } = this.services;
    this.#users.add(user);

    if (!this.#worker?.usable) {
      const open = { file: this.file, log_level: log.level, report_files: onFiles !== undefined };
      const fresh = new Worker({ op: 'open', ...open }, undefined, { log, onFiles, count() {} });

      this.#worker = fresh;
      this.#living.add(fresh);
      void fresh.ended.then(() => this.#living.delete(fresh));
    }

    const worker = this.#worker;
    await worker.ready.catch((error) => {
      void worker.close();
      throw error;
    });
    return worker;
  }

  async #leave(user: unknown): Promise<void> {
    if (this.#users.delete(user) && this.#users.size === 0)
      await Promise.all([...this.#living].map((it) => it.close()));
  }
}
