import { setTimeout as delay } from 'node:timers/promises';
import type { Logger } from '../bus/logger.js';
import type { Registry } from '../bus/metrics.js';
import type { Outcome } from '../contracts/answer.js';
import { SetupError } from '../contracts/errors.js';
import { versionKey } from '../contracts/names.js';
import type { Host } from './host.js';
import type { Hosting } from './hosting.js';
import { skillMetrics } from './skill-metrics.js';
import type { SkillSource } from './sources.js';

const FIRST_PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 60_000;

/** Takes skills into a runner. One that is broken is named in the log, and stops no other. */
export class Intake {
  readonly #origins = new Map<string, string>();
  readonly #closed = new AbortController();

  constructor(
    private readonly hosting: Hosting,
    private readonly log: Logger,
    private readonly metrics: Registry,
  ) {}

  /** Resolves when the skill is hosted, or has failed its first try. */
  async take(read: Outcome<SkillSource>): Promise<void> {
    if (!read.ok) return this.#refuse(read.error.message);

    const { origin, manifest } = read.data;
    const key = versionKey(manifest);

    const twin = this.#origins.get(key);
    if (twin) return this.#refuse(`${origin}: ${key} is already in ${twin}`);
    this.#origins.set(key, origin);

    const log = this.log.child({ skill_name: manifest.name, version: manifest.version });
    const host = read.data.host({ log, count: skillMetrics(manifest, this.metrics, log) });

    // Code loads on first use, but a wrong password should show now.
    if (manifest.config || manifest.endpoint) await this.#setUp(host, log, FIRST_PAUSE_MS);
    else this.hosting.add(host);
  }

  close(): void {
    this.#closed.abort();
  }

  #refuse(cause: string): void {
    this.log.error({ error_code: 'MANIFEST_INVALID', cause }, 'skill_rejected');
  }

  async #setUp(host: Host, log: Logger, pause: number): Promise<void> {
    const { signal } = this.#closed;

    try {
      await host.start();
      if (signal.aborted) await host.close();
      else this.hosting.add(host);
    } catch (error) {
      if (error instanceof SetupError)
        return log.error({ cause: error.message }, 'skill_start_failed');

      // Its database may simply be starting more slowly than this runner.
      log.error({ err: error, retry_in_ms: pause }, 'skill_start_failed');
      void delay(pause, undefined, { ref: false }).then(async () => {
        if (!signal.aborted) await this.#setUp(host, log, Math.min(pause * 2, LONGEST_PAUSE_MS));
      });
    }
  }
}
