import { setTimeout as delay } from 'node:timers/promises';
import { serveDiscovery } from '../bus/discovery.js';
import { type Service, type ServiceOptions, startService } from '../bus/service.js';
import { SetupError } from '../contracts/errors.js';
import { newId } from '../contracts/ids.js';
import type { SkillDefinition } from './code/skill-code.js';
import { findSkillFolders } from './folders/scan.js';
import { Hosting } from './hosting.js';
import { Intake } from './intake.js';
import { fromDefinition, fromFolder } from './sources.js';

const DEFAULT_CAPACITY = 1000;
/** A `setup` that takes longer goes on in the background, and its skill joins when it is done. */
const SETUP_WAIT_MS = 5000;

export interface RunnerOptions extends ServiceOptions {
  /** Skill folders, or folders that hold them. */
  dirs?: readonly string[];
  /** Skills made with `defineSkill`. */
  skills?: readonly SkillDefinition[];
  /** The most calls in flight. Default: 1000. */
  capacity?: number;
  /** For development: a changed contract needs no new version. */
  watch?: boolean;
}

/** Resolves once its skills are announced, or no router is there yet. Until NATS is, it waits. */
export async function startRunner(options: RunnerOptions = {}): Promise<Service> {
  const { dirs = [], skills = [], capacity = DEFAULT_CAPACITY, watch } = options;
  if (!Number.isInteger(capacity) || capacity < 1) {
    throw new SetupError('The capacity must be a whole number of 1 or more.');
  }

  const folders = await findSkillFolders(dirs);

  return startService(
    { role: 'runner', id: newId() },
    options,
    async ({ id, bus, log, metrics }) => {
      const features = ['batch', 'dry_run'];
      const hosting = new Hosting(bus, log, { runner_id: id, capacity, features, revise: watch });
      const intake = new Intake(hosting, log, metrics);

      const takings = skills.map((skill) => intake.take(fromDefinition(skill)));
      for (const folder of folders) takings.push(intake.take(await fromFolder(folder)));
      if (takings.length === 0) log.warn({ dirs }, 'no_skills_found');

      await Promise.race([Promise.all(takings), delay(SETUP_WAIT_MS, undefined, { ref: false })]);
      await hosting.announce();

      serveDiscovery(bus, log, {
        name: 'skillmesh-runner',
        id,
        description: 'Hosts skills. Call them through skill.invoke.',
        endpoints: () => hosting.stations.map((station) => station.endpoint),
      });
      await bus.flush();

      return {
        isReady: () => hosting.stations.some((station) => station.announcer.accepted.size > 0),

        async stop() {
          intake.close();
          await hosting.drain();
        },
      };
    },
  );
}
