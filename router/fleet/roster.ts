import type { Bus } from '../../bus/connection/connection.js';
import { type Change, keyOf } from '../../bus/jetstream/bucket.js';
import { Mirror } from '../../bus/jetstream/mirror.js';
import { lifetimeOf } from '../../bus/storage/table.js';
import { messageOf } from '../../contracts/errors.js';
import type { Emit } from '../../contracts/messages/events.js';
import type { Announcement, SkillRef } from '../../contracts/messages/runner.js';
import { versionKey } from '../../contracts/names.js';
import type { Logger } from '../../platform/logger.js';
import { distanceFromNow, steadyNow } from '../../util/clock.js';
import type { Fleet, Runner, RunnerRecord } from './fleet.js';

const STORE = 'skillmesh_runners';

interface RosterNeeds {
  fleet: Fleet;
  emit: Emit;
  log: Logger;
  onChange(): void;
}

/** Keeps the fleet in KV, so that every router knows a runner that announced itself to one. */
export class Roster {
  readonly #records: Mirror<RunnerRecord>;
  #loaded = false;

  constructor(
    bus: Bus,
    private readonly services: RosterNeeds,
  ) {
    const { fleet, log, onChange } = services;
    const config = { name: STORE } as const;

    this.#records = new Mirror(bus, log, config, (record, previous) => {
      if (record) {
        const runner = fleet.put(record);
        const announced = this.#loaded && record.announcements !== previous?.announcements;

        if (announced && record.state === 'ready' && runner.state !== 'draining') {
          runner.state = 'ready';
          runner.heardAt = performance.now();
        }
      } else {
        const runner = previous && fleet.get(previous.owner, previous.runner_id);
        if (runner) fleet.deregister(runner);
      }
      onChange();
    });
  }

  async open(): Promise<void> {
    await this.#records.open();
    this.#loaded = true;
  }

  async enrol(owner: string, announcement: Announcement, accepted: SkillRef[]): Promise<void> {
    const { runner_id, features, capacity, public_key } = announcement;
    let joined = false;

    await this.#records.update(keyOf(owner, runner_id), (record) => {
      joined = !record || record.state === 'lost';

      return {
        runner_id,
        owner,
        skills: [...new Set([...(record?.skills ?? []), ...accepted.map(versionKey)])],
        features: features ?? record?.features ?? [],
        capacity: capacity ?? record?.capacity,
        public_key: public_key ?? record?.public_key,
        state: record?.state === 'draining' ? 'draining' : 'ready',
        announcements: (record?.announcements ?? 0) + 1,
        written_at: steadyNow(),
      };
    });

    if (joined) this.services.emit({ type: 'runner.joined', runner_id, owner });
  }

  async withdraw(owner: string, runnerId: string, refs: SkillRef[]): Promise<void> {
    const withdrawn = new Set(refs.map(versionKey));

    await this.#records.update(
      keyOf(owner, runnerId),
      (record) => record && { ...record, skills: record.skills.filter((it) => !withdrawn.has(it)) },
    );
  }

  async mark(runner: Runner, state: RunnerRecord['state']): Promise<void> {
    const { runner_id, owner } = runner.record;

    const changed = await this.#write(runner, (record) =>
      record && record.state !== state ? { ...record, state, written_at: steadyNow() } : undefined,
    );
    if (!changed) return;

    if (state === 'lost') this.services.emit({ type: 'runner.lost', runner_id, owner });
    else this.services.emit({ type: 'runner.health', runner_id, owner, state });
  }

  async deregister(runner: Runner, why: 'left' | 'lost'): Promise<void> {
    const { runner_id, owner } = runner.record;

    const wasRemoved = await this.#write(runner, (record) => (record ? null : undefined));
    if (wasRemoved && why === 'left') this.services.emit({ type: 'runner.left', runner_id, owner });
  }

  keepFresh(runner: Runner): void {
    const isOld = (record: RunnerRecord) =>
      distanceFromNow(record.written_at) > lifetimeOf(STORE) / 2;
    if (!isOld(runner.record)) return;

    void this.#write(runner, (record) =>
      record && isOld(record) ? { ...record, written_at: steadyNow() } : undefined,
    );
  }

  catchUp(): Promise<void> {
    return this.#records.catchUp();
  }

  close(): void {
    this.#records.close();
  }

  /** Updates a runner's record. A failure is only logged, since routing goes by heartbeats. */
  async #write({ record }: Runner, change: Change<RunnerRecord>): Promise<boolean> {
    try {
      return await this.#records.update(keyOf(record.owner, record.runner_id), change);
    } catch (error) {
      const fields = { runner_id: record.runner_id, cause: messageOf(error) };
      this.services.log.warn(fields, 'runner_state_not_stored');
      return false;
    }
  }
}
