import { hostingKey, type Skill } from '../registry/skill.js';
import { Seats } from './seats.js';

/** A runner as stored. One that hosts skills of several owners has a record for each. */
export interface RunnerRecord {
  runner_id: string;
  owner: string;
  /** `name@version` of each skill. */
  skills: string[];
  features: string[];
  capacity?: number;
  /** The key to which users' tokens are sealed for it. */
  public_key?: string;
  /**
   * The router that changes this emits the event, so there is only one event however many routers
   * notice.
   */
  state: 'ready' | 'draining' | 'lost';
  /**
   * Counts announcements. A change shows that the runner is alive, which other writes to the record
   * do not.
   */
  announcements: number;
  written_at: number;
}

/** A runner as this router sees it. */
export interface Runner {
  record: RunnerRecord;
  /** Whether it lives in this router's process, so that a call to it does not cross the server. */
  readonly isLocal: boolean;
  /**
   * Only a `ready` runner gets new calls. An `unheard` one is stored, but has sent this router no
   * heartbeat since the router connected.
   */
  state: 'unheard' | 'ready' | 'draining' | 'lost';
  /** True if its stored record was deleted, so that it must announce itself again. */
  isDeregistered: boolean;
  heardAt: number;
  /** Its clock is at least this far ahead of this router's. Undefined until it has shown its clock. */
  clockAhead: number | undefined;
  /** The `seq` of its last heartbeat. */
  seq: number;
  /** When a gap in its heartbeats last showed that messages from or to it may have been dropped. */
  gapAt: number;
  readonly seats: Seats;
  /** Other routers' calls on it, as of its last heartbeat. */
  othersInFlight: number;
  lastChosen: number;
}

export const loadOf = (runner: Runner): number => runner.seats.taken + runner.othersInFlight;

const NONE: ReadonlySet<Runner> = new Set();

const hostingKeys = ({ owner, skills }: RunnerRecord) => skills.map((it) => hostingKey(owner, it));

/** Which runners there are, and what each of them hosts. */
export class Fleet {
  readonly #runners = new Map<string, Runner>();
  readonly #hosts = new Map<string, Set<Runner>>();

  /** By owner. */
  readonly #local = new Map<string, Runner>();

  /** A runner that lives in a router's process has that router's id. */
  constructor(private readonly routerId?: string) {}

  get all(): Iterable<Runner> {
    return this.#runners.values();
  }

  get(owner: string, id: string): Runner | undefined {
    return this.#runners.get(`${owner}.${id}`);
  }

  hostsOf(skill: Skill): ReadonlySet<Runner> {
    return this.#hosts.get(skill.key) ?? NONE;
  }

  /** The runner in this router's own process, if it hosts the skill. */
  localHostOf(skill: Skill): Runner | undefined {
    const runner = this.#local.get(skill.manifest.owner);
    return runner && this.hostsOf(skill).has(runner) ? runner : undefined;
  }

  liveRunners(skill: Skill): Runner[] {
    return [...this.hostsOf(skill)].filter((runner) => runner.state === 'ready');
  }

  isHosted(skill: Skill): boolean {
    for (const runner of this.hostsOf(skill)) if (runner.state === 'ready') return true;
    return false;
  }

  put(record: RunnerRecord): Runner {
    const runner: Runner = this.get(record.owner, record.runner_id) ?? {
      record,
      isLocal: record.runner_id === this.routerId,
      state: 'unheard',
      isDeregistered: false,
      heardAt: performance.now(),
      clockAhead: undefined,
      seq: 0,
      gapAt: -Infinity,
      seats: new Seats(),
      othersInFlight: 0,
      lastChosen: 0,
    };

    this.remove(runner);
    runner.record = record;
    runner.isDeregistered = false;
    this.#runners.set(`${record.owner}.${record.runner_id}`, runner);

    if (runner.isLocal) this.#local.set(record.owner, runner);

    for (const key of hostingKeys(record)) {
      this.#hosts.set(key, (this.#hosts.get(key) ?? new Set<Runner>()).add(runner));
    }
    return runner;
  }

  /**
   * Handles the deletion of a runner's record. It gets no new calls, but its heartbeats are still
   * followed, since results may still come from it.
   */
  deregister(runner: Runner): void {
    this.put({ ...runner.record, skills: [] }).isDeregistered = true;
  }

  remove(runner: Runner): void {
    this.#runners.delete(`${runner.record.owner}.${runner.record.runner_id}`);

    for (const key of hostingKeys(runner.record)) {
      const hosts = this.#hosts.get(key);
      if (hosts?.delete(runner) && hosts.size === 0) this.#hosts.delete(key);
    }
  }
}
