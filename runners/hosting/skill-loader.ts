import { setTimeout as delay } from 'node:timers/promises';
import type { Outcome } from '../../contracts/answer.js';
import { SetupError } from '../../contracts/errors.js';
import { versionKey } from '../../contracts/names.js';
import type { Logger } from '../../platform/logger.js';
import type { Registry } from '../../platform/metrics.js';
import { maskingFor } from '../config/masking.js';
import type { Host, HostServices, Numbering } from '../host.js';
import { skillMetrics } from '../telemetry/skill-metrics.js';
import type { Hosting } from './hosting.js';
import type { SkillSource } from './sources.js';

const SLOW_START_MS = 5000;
const FIRST_PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 60_000;

interface LoadOptions extends Pick<HostServices, 'onFiles'> {
  /** Load the code now, and host it only if that works. */
  eager?: boolean;
}

/** Takes skills into a runner. One that is broken is named in the log, and stops no other. */
export class SkillLoader {
  /** By origin: the last good revision, and the latest that was offered. */
  readonly #hosted = new Map<string, Host>();
  readonly #latest = new Map<string, SkillSource>();
  /** By origin: a host that is still starting, and is closed if it is no longer wanted. */
  readonly #starting = new Map<string, Host>();
  /** Where each name and version was last seen. */
  readonly #origins = new Map<string, string>();
  #closed = false;

  constructor(
    private readonly hosting: Hosting,
    private readonly log: Logger,
    private readonly metrics: Registry,
  ) {}

  /** Resolves to whether the skill is hosted after its first try. If not, its last revision keeps serving. */
  async take(read: Outcome<SkillSource>, { eager, onFiles }: LoadOptions = {}): Promise<boolean> {
    if (this.#closed) return false;
    if (!read.ok) return this.#refuse(read.error.message);

    const source = read.data;
    const { origin, manifest } = source;
    const key = versionKey(manifest);

    const other = this.#latest.get(this.#origins.get(key) ?? origin);
    if (other && other.origin !== origin && versionKey(other.manifest) === key) {
      return this.#refuse(`${origin}: ${key} is already in ${other.origin}`);
    }
    this.#origins.set(key, origin);
    this.#latest.set(origin, source);
    void this.#starting.get(origin)?.close();

    const named = this.log.child({ skill_name: manifest.name, version: manifest.version });
    const { log, wrap } = maskingFor(manifest, named);
    const count = skillMetrics(manifest, this.metrics, log);
    const bare = wrap(source.host({ log, onFiles, count }));
    const numbering = this.#numberingOf(source);
    const host = numbering ? { ...bare, numbering } : bare;

    // Code usually loads on first use. A skill with settings starts now, so that a wrong one is logged early.
    if (eager || manifest.config || manifest.endpoint) return this.#setUp(source, host, log);

    // If this fails, each call tries again, as it does for code that loads on first use.
    if (source.startsEarly && (await this.#setUp(source, host, log))) return true;
    if (this.#latest.get(origin) !== source) return false;

    this.#host(origin, host);
    return true;
  }

  drop(origin: string): void {
    this.#latest.delete(origin);
    void this.#starting.get(origin)?.close();
    this.#host(origin, undefined);
  }

  close(): void {
    this.#closed = true;
    this.#latest.clear();
    for (const host of this.#starting.values()) void host.close();
  }

  #numberingOf({ renumbered }: SkillSource): Numbering | undefined {
    if (!renumbered) return undefined;

    const next = () => {
      void this.take({ ok: true, data: renumbered() });
      return true;
    };
    return { next, settle: () => {} };
  }

  #refuse(cause: string): false {
    this.log.error({ error_code: 'MANIFEST_INVALID', cause }, 'skill_rejected');
    return false;
  }

  #host(origin: string, host: Host | undefined): void {
    const previous = this.#hosted.get(origin);

    if (host) {
      this.#hosted.set(origin, host);
      this.hosting.add(host);
    } else {
      this.#hosted.delete(origin);
    }
    if (previous) this.hosting.retire(previous);
  }

  async #setUp(source: SkillSource, host: Host, log: Logger, pause = FIRST_PAUSE_MS) {
    const isWanted = () => this.#latest.get(source.origin) === source;
    const slow = setTimeout(() => log.warn('skill_still_starting'), SLOW_START_MS).unref();

    try {
      this.#starting.set(source.origin, host);
      await host.start().finally(() => {
        clearTimeout(slow);
        if (this.#starting.get(source.origin) === host) this.#starting.delete(source.origin);
      });

      if (isWanted()) this.#host(source.origin, host);
      else await host.close();
      return true;
    } catch (error) {
      if (!isWanted()) return false;

      // A skill with `config` is tried again, since a service that it needs may still be starting.
      const mayPass = source.manifest.config && !(error instanceof SetupError);
      const why = error instanceof SetupError ? { cause: error.message } : { err: error };
      log.error({ ...why, retry_in_ms: mayPass ? pause : undefined }, 'skill_start_failed');

      if (mayPass) {
        void delay(pause, undefined, { ref: false }).then(
          () => isWanted() && this.#setUp(source, host, log, Math.min(pause * 2, LONGEST_PAUSE_MS)),
        );
      }
      return false;
    }
  }
}
