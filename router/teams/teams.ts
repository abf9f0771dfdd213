import type { Bus } from '../../bus/connection.js';
import type { Logger } from '../../bus/logger.js';
import { Mirror } from '../../bus/mirror.js';
import type { Outcome } from '../../contracts/answer.js';
import type { Emit } from '../../contracts/events.js';
import { canonicalJson } from '../../contracts/json.js';
import { type Applied, type MeshConfig, readMeshConfig } from '../../contracts/mesh-config.js';
import { type Rights, rightsOf, UNLIMITED, unlisted } from './rights.js';

const KEY = 'mesh';

function differences(before: MeshConfig | undefined, after: MeshConfig): Applied {
  const [old, now] = [
    new Map(Object.entries(before?.agents ?? {})),
    new Map(Object.entries(after.agents)),
  ];
  const differs = (name: string) => canonicalJson(old.get(name)) !== canonicalJson(now.get(name));

  return {
    added: [...now.keys()].filter((name) => !old.has(name)),
    changed: [...now.keys()].filter((name) => old.has(name) && differs(name)),
    removed: [...old.keys()].filter((name) => !now.has(name)),
  };
}

/** Who belongs to which team. While no agent is listed, everyone may use everything. */
export class Teams {
  readonly #config: Mirror<MeshConfig>;
  #agents = new Map<string, Rights>();

  constructor(
    private readonly bus: Bus,
    private readonly log: Logger,
    private readonly emit: Emit,
  ) {
    this.#config = new Mirror(bus, log, { name: 'skillmesh_config' }, (config) => {
      // A store that has lost its data must not open every skill to everyone.
      if (!config) return log.error({ remedy: 'Apply mesh.yaml again.' }, 'mesh_config_lost');

      const agents = Object.entries(config.agents);
      this.#agents = new Map(agents.map(([name, agent]) => [name, rightsOf(agent)]));
    });
  }

  async open(): Promise<void> {
    await this.#config.open();

    if (this.bus.checksIdentity && this.#agents.size === 0) {
      this.log.warn(
        { cause: 'Every agent may use every skill.', remedy: 'skillmesh apply' },
        'teams_not_set_up',
      );
    }
  }

  ofAgent(agent: string): Rights {
    return this.#agents.size === 0 ? UNLIMITED : (this.#agents.get(agent) ?? unlisted(agent));
  }

  /** For the calls that a skill makes. */
  ofOwner(team: string): Rights {
    return this.#agents.size === 0 ? UNLIMITED : rightsOf({ team });
  }

  /** Replaces the whole configuration in one write, or nothing. */
  async apply(body: unknown): Promise<Outcome<Applied>> {
    const config = readMeshConfig(body);
    if (!config.ok) return config;

    let applied = differences(undefined, config.data);
    await this.#config.update(KEY, (before) => {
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
    this.#config.close();
  }
}
