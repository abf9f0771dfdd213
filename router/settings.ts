import type { Bus } from '../bus/connection.js';
import type { Logger } from '../bus/logger.js';
import { Mirror } from '../bus/mirror.js';
import type { Outcome } from '../contracts/answer.js';
import { failure } from '../contracts/errors.js';
import type { Emit } from '../contracts/events.js';
import { canonicalJson } from '../contracts/json.js';
import { type Applied, MeshConfig, readMeshConfig } from '../contracts/mesh-config.js';

const KEY = 'mesh';
const SECTIONS = (Object.keys(MeshConfig.properties) as (keyof MeshConfig)[]).filter(
  (section) => section !== 'agents',
);

function differences(before: MeshConfig | undefined, after: MeshConfig): Applied {
  const [old, now] = [
    new Map(Object.entries(before?.agents ?? {})),
    new Map(Object.entries(after.agents ?? {})),
  ];
  const differs = (name: string) => canonicalJson(old.get(name)) !== canonicalJson(now.get(name));

  return {
    added: [...now.keys()].filter((name) => !old.has(name)),
    changed: [...now.keys()].filter((name) => old.has(name) && differs(name)),
    removed: [...old.keys()].filter((name) => !now.has(name)),
    settings: SECTIONS.filter((it) => canonicalJson(before?.[it]) !== canonicalJson(after[it])),
  };
}

/** The `mesh.yaml` that was last applied. */
export class Settings {
  current: MeshConfig = {};
  readonly #stored: Mirror<MeshConfig>;
  readonly #listeners: ((config: MeshConfig) => void)[] = [];

  constructor(
    bus: Bus,
    log: Logger,
    private readonly emit: Emit,
  ) {
    this.#stored = new Mirror(bus, log, { name: 'skillmesh_config' }, (config) => {
      // A store that has lost its data must not open every skill to everyone.
      if (!config) return log.error({ remedy: 'Apply mesh.yaml again.' }, 'mesh_config_lost');

      this.current = config;
      for (const listener of this.#listeners) listener(config);
    });
  }

  open(): Promise<void> {
    return this.#stored.open();
  }

  /** Tells the listener the configuration now, and whenever another is applied. */
  follow(listener: (config: MeshConfig) => void): void {
    this.#listeners.push(listener);
    listener(this.current);
  }

  /** Replaces the whole configuration in one write, or nothing. */
  async apply(body: unknown): Promise<Outcome<Applied>> {
    const config = readMeshConfig(body);
    if (!config.ok) return config;

    if (!config.data.agents && Object.keys(this.current.agents ?? {}).length > 0) {
      const message = 'agents: missing. To let every agent use every skill, write "agents: {}".';
      return failure('REQUEST_INVALID', message);
    }

    let applied = differences(undefined, config.data);
    await this.#stored.update(KEY, (before) => {
      applied = differences(before, config.data);
      return config.data;
    });

    const { added, changed, removed } = applied;
    this.emit({
      type: 'mesh.applied',
      added: added.length,
      changed: changed.length,
      removed: removed.length,
    });
    return { ok: true, data: applied };
  }

  close(): void {
    this.#stored.close();
  }
}
