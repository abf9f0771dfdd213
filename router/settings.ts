import type { Bus } from '../bus/connection/connection.js';
import { Bucket } from '../bus/jetstream/bucket.js';
import { Mirror } from '../bus/jetstream/mirror.js';
import type { Outcome } from '../contracts/answer.js';
import { failure } from '../contracts/errors.js';
import { type Applied, MeshConfig, readMeshConfig } from '../contracts/mesh-config.js';
import type { Emit } from '../contracts/messages/events.js';
import type { Logger } from '../platform/logger.js';
import { canonicalJson } from '../util/json.js';
import { ensureInTime } from './lateness/late-requests.js';
import { adoptMeshWithoutConfig } from './teams/first-config.js';

const KEY = 'mesh';
const SECTIONS = (Object.keys(MeshConfig.properties) as (keyof MeshConfig)[]).filter(
  (section) => section !== 'agents',
);

/** What an empty section means, for those that limit who may do what. */
const WITHOUT = {
  agents: 'let every agent use every skill',
  groups: 'give every user all that their agent may use',
  approvers: 'let any approver decide any call',
};

/** Applying the wrong file must not lift a limit, so it takes an empty section to do that. */
function droppedLimit(before: MeshConfig, after: MeshConfig): string | undefined {
  const sections = Object.keys(WITHOUT) as (keyof typeof WITHOUT)[];
  const section = sections.find((it) => !after[it] && Object.keys(before[it] ?? {}).length > 0);

  return section && `${section}: missing. To ${WITHOUT[section]}, write "${section}: {}".`;
}

function changesByName(before: Record<string, unknown> = {}, after: Record<string, unknown> = {}) {
  const [old, now] = [new Map(Object.entries(before)), new Map(Object.entries(after))];
  const differs = (name: string) => canonicalJson(old.get(name)) !== canonicalJson(now.get(name));

  return {
    added: [...now.keys()].filter((name) => !old.has(name)),
    changed: [...now.keys()].filter((name) => old.has(name) && differs(name)),
    removed: [...old.keys()].filter((name) => !now.has(name)),
  };
}

const policiesByName = ({ policies = [] }: MeshConfig = {}) =>
  Object.fromEntries(policies.map((it) => [it.name, it]));

function differences(before: MeshConfig | undefined, after: MeshConfig): Applied {
  const settings = SECTIONS.filter(
    (it) => canonicalJson(before?.[it]) !== canonicalJson(after[it]),
  );

  return {
    ...changesByName(before?.agents, after.agents),
    settings,
    policies: settings.includes('policies')
      ? changesByName(policiesByName(before), policiesByName(after))
      : undefined,
  };
}

/** The `mesh.yaml` that was last applied. */
export class Settings {
  current: MeshConfig = {};
  readonly #stored: Mirror<MeshConfig>;
  #isKnown = false;
  #isRequired = false;
  readonly #listeners: ((config: MeshConfig) => void)[] = [];

  constructor(
    private readonly bus: Bus,
    log: Logger,
    private readonly emit: Emit,
  ) {
    // One that an operator has applied since a loss is newer than the one in memory.
    const bucket = { name: 'skillmesh_config', recover: () => undefined } as const;

    this.#stored = new Mirror<MeshConfig>(bus, log, bucket, (config) => {
      // A store that has lost its data must not open every skill to everyone.
      if (!config) return log.error({ remedy: 'Apply mesh.yaml again.' }, 'mesh_config_lost');

      this.current = config;
      this.#isKnown = true;
      for (const listener of this.#listeners) listener(config);
    });
  }

  /** A secured mesh without a configuration is new or has lost its data, and the two look alike. */
  get isMissing(): boolean {
    return this.#isRequired && !this.#isKnown;
  }

  async open(): Promise<void> {
    const { bus } = this;

    const hasNoTeams = await adoptMeshWithoutConfig(bus, async () => {
      const bucket = await Bucket.open<MeshConfig>(bus, { name: 'skillmesh_config' });
      await bucket.update(KEY, (stored) => (stored ? undefined : {}));
    });
    await this.#stored.open();
    this.#isRequired = bus.checksIdentity && !hasNoTeams;
  }

  /** Tells the listener the configuration now, and whenever another is applied. */
  follow(listener: (config: MeshConfig) => void): void {
    this.#listeners.push(listener);
    listener(this.current);
  }

  /** Replaces the whole configuration in one write, or nothing. */
  async apply(body: unknown, deadline: number): Promise<Outcome<Applied>> {
    const config = readMeshConfig(body);
    if (!config.ok) return config;

    const dropped = droppedLimit(this.current, config.data);
    if (dropped) return failure('REQUEST_INVALID', dropped);

    const wasMissing = this.isMissing;
    let applied = differences(undefined, config.data);
    await this.#stored.update(KEY, (before) => {
      ensureInTime(deadline);
      applied = differences(before, config.data);
      return config.data;
    });

    const { added, changed, removed } = applied;
    // It names no agent, and yet it has let them all in.
    if (wasMissing && added.length === 0) applied.settings.unshift('agents');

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
