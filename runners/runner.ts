import { setTimeout as delay } from 'node:timers/promises';
import { serveDiscovery } from '../bus/messaging/discovery.js';
import {
  type Begin,
  type Service,
  type ServiceContext,
  type ServiceOptions,
  startService,
  type Work,
} from '../bus/service.js';
import type { Outcome } from '../contracts/answer.js';
import { SetupError } from '../contracts/errors.js';
import type { Logger } from '../platform/logger.js';
import { newId } from '../util/ids.js';
import { waitAtMost } from '../util/wait-at-most.js';
import type { SkillDefinition } from './code/skill-code.js';
import { findSkillPaths } from './folders/scan.js';
import { fromDefinitions } from './hosting/definitions.js';
import { Hosting } from './hosting/hosting.js';
import { fromPath, sourcesIn } from './hosting/read-path.js';
import { SkillLoader } from './hosting/skill-loader.js';
import type { FoundSkill } from './hosting/sources.js';
import type { MeshOptions } from './mesh/settings.js';
import { workspaceOf } from './reload/workspace.js';
import { isSkillFile } from './skill-files/names.js';

const FEATURES = [
  'batch',
  'dry_run',
  'compensate',
  'cancel',
  'status',
  'profile',
  'start_by',
  'isolate',
];

const DEFAULT_CAPACITY = 1000;
/** A `setup` that takes longer goes on in the background, and its skill joins when it is done. */
const SETUP_WAIT_MS = 5000;
/** A file of skills that hangs as it loads holds up the next path for no longer than this. */
const READ_WAIT_MS = 20_000;

export interface RunnerOptions extends ServiceOptions, MeshOptions {
  /** Skill folders, files of many skills, or folders that hold them. */
  dirs?: readonly string[];
  /** Skills made with `defineSkill`. If one is refused, the runner does not start. */
  skills?: readonly SkillDefinition[];
  /** A file of `mcpServers`, whose tools become skills. */
  mcp?: string;
  /** The most calls in flight. Default: 1000. */
  capacity?: number;
  /** Registers new versions without giving them traffic. */
  staged?: boolean;
  /** For development: reloads `dirs` as they are edited, and any edit is a new revision. */
  watch?: boolean;
}

/** Resolves once its skills are announced, or no router is there yet. Until NATS is, it waits. */
export const startRunner = (options: RunnerOptions = {}): Promise<Service> =>
  openRunner(options, { workspace: options.watch ? workspaceOf(options.dirs ?? []) : undefined });

/**
 * With a `workspace`, its skills replace those that the same workspace registered. `dev` revises
 * skills that it does not watch.
 */
interface Development {
  workspace?: string;
  /** Says what `dirs` are now, if no user has named them. They may be yet to be made. */
  currentDirs?(): string[];
}

export async function openRunner(options: RunnerOptions, dev: Development): Promise<Service> {
  const begin = await prepareRunner(options, dev);
  return startService({ role: 'runner', id: newId() }, options, begin);
}

/** Gives a promise for each path's start. Of two skills with one name and version, the earlier is hosted. */
async function takeInOrder(
  paths: string[],
  loader: SkillLoader,
  log: Logger,
): Promise<Promise<unknown>[]> {
  const starts: Promise<unknown>[] = [];

  /** The process that reads a file is kept until its skills have had their chance to take it over. */
  function read(path: string) {
    const reader = new AbortController();
    return { reader, reading: fromPath(path, { log, signal: reader.signal }) };
  }

  // Each file takes a process to read, so they do not wait for each other.
  const files = new Map(paths.filter(isSkillFile).map((it) => [it, read(it)]));

  for (const path of paths) {
    const { reader, reading } = files.get(path) ?? read(path);
    const take = (found: Outcome<FoundSkill[]>) => {
      const taking = sourcesIn(found).map((it) => loader.take(it));
      reader.abort();
      return Promise.all(taking);
    };

    starts.push(reading.then(take));
    await waitAtMost(reading, READ_WAIT_MS);
  }
  return starts;
}

/** Checks the options and finds the skills, so that a mistake shows before any wait for the server. */
export async function prepareRunner(
  options: RunnerOptions,
  { workspace, currentDirs }: Development,
): Promise<Begin> {
  const { dirs = [], skills = [], capacity = DEFAULT_CAPACITY, staged, watch } = options;
  if (!Number.isInteger(capacity) || capacity < 1) {
    throw new SetupError('The capacity must be a whole number of 1 or more.');
  }

  const revise = workspace ? true : undefined;
  const defined = fromDefinitions(skills);
  const paths = await findSkillPaths(dirs, { mayBeMissing: currentDirs !== undefined });
  const mcp = options.mcp
    ? await (await import('./mcp/servers.js')).serversIn(options.mcp)
    : undefined;
  const mesh =
    options.mesh === undefined && options.prefix === undefined
      ? undefined
      : await (await import('./mesh/mesh-import.js')).importOf(options);
  const Reloader = watch ? (await import('./reload/reloader.js')).Reloader : undefined;

  async function begin({ id, bus, log, metrics, signal }: ServiceContext): Promise<Work> {
    const runnerInfo = { runner_id: id, capacity, features: FEATURES, staged, revise, workspace };
    const hosting = new Hosting(bus, log, runnerInfo);
    const loader = new SkillLoader(hosting, log, metrics);
    const services = { loader, log, announce: () => hosting.announce() };
    const reloader = Reloader && new Reloader(currentDirs ?? (() => dirs), services);
    const servers = mcp?.(services);
    const imported = mesh?.(services);

    const loading: Promise<unknown>[] = defined.map((data) => loader.take({ ok: true, data }));
    if (reloader) loading.push(reloader.start(paths));
    else loading.push(...(await takeInOrder(paths, loader, log)));
    if (servers) loading.push(servers.started);
    if (imported) loading.push(imported.started);
    if (loading.length === 0) log.warn({ dirs }, 'no_skills_found');

    // A start that is given up must still return its `stop`, so an abort only ends the wait.
    const waited = delay(SETUP_WAIT_MS, undefined, { ref: false, signal }).catch(() => {});
    await Promise.race([Promise.all(loading), waited]);
    await hosting.announce();

    // Offers again any workflow that came before its skills. If one is still missing, that is now logged.
    hosting.isStarting = false;
    await hosting.announce();

    serveDiscovery(bus, log, {
      name: 'skillmesh-runner',
      id,
      description: 'Hosts skills. Call them through skill.invoke.',
      endpoints: () => hosting.channels.map((channel) => channel.endpoint),
    });
    await bus.flush();

    return {
      isReady: () => hosting.channels.some((channel) => channel.announcer.accepted.size > 0),

      async stop() {
        reloader?.close();
        loader.close();
        servers?.stopRestarting();
        imported?.stopFollowing();
        await hosting.drain();
        await Promise.all([servers?.close(), imported?.close()]);
      },
    };
  }

  return begin;
}
