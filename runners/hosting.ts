import { setTimeout as delay } from 'node:timers/promises';
import type { Bus } from '../bus/connection.js';
import type { Logger } from '../bus/logger.js';
import { failure } from '../contracts/errors.js';
import { MAX_NESTING } from '../contracts/limits.js';
import { versionKey } from '../contracts/names.js';
import type { RunRequest } from '../contracts/runner-messages.js';
import type { Introduction } from './announcer.js';
import { runWithDeadline } from './deadline.js';
import { type Host, unstarted, type Verdict } from './host.js';
import type { Nest } from './nested.js';
import { Station, type Workload } from './station.js';

/** Time for calls that routers sent before they heard of a withdrawal to arrive and be served. */
const LAST_CALLS_MS = 1000;

/** The skills that a runner offers to the mesh, and the calls that it has in flight. */
export class Hosting implements Workload {
  readonly #hosts = new Map<string, Host>();
  readonly #stations = new Map<string, Station>();
  /** Calls in flight at each depth of nesting, so that a parent never takes its child's seat. */
  readonly #seats = new Array<number>(MAX_NESTING + 1).fill(0);
  readonly #running = new WeakMap<Host, Set<Promise<Verdict>>>();
  readonly #retiring = new Set<Promise<void>>();
  inFlight = 0;

  constructor(
    private readonly bus: Bus,
    private readonly log: Logger,
    private readonly introduction: Introduction & { capacity: number },
  ) {}

  get stations(): Station[] {
    return [...this.#stations.values()];
  }

  /** Routers learn of it at the next `announce` or heartbeat. */
  add(host: Host): void {
    const { owner } = host.manifest;
    const station =
      this.#stations.get(owner) ?? new Station(this.bus, this.log, owner, this.introduction, this);

    this.#stations.set(owner, station);
    this.#hosts.set(versionKey(host.manifest), host);
    this.#running.set(host, new Set());
    station.announcer.add(host.manifest);
  }

  /** Withdraws a host, unless another has taken its place, and closes it after its last call. */
  retire(host: Host): void {
    const retired = this.#retire(host).finally(() => this.#retiring.delete(retired));
    this.#retiring.add(retired);
  }

  async announce(): Promise<void> {
    await Promise.all(this.stations.map((station) => station.announcer.tell()));
  }

  async run(request: RunRequest, owner: string, nest: Nest): Promise<Verdict> {
    const key = versionKey({ name: request.skill, version: request.version });
    const host = this.#hosts.get(key);

    if (host?.manifest.owner !== owner) {
      return unstarted(failure('SKILL_UNAVAILABLE', `This runner does not host ${key}.`));
    }

    const { depth = 0 } = request;
    const taken = this.#seats[depth] ?? 0;

    // Each router keeps to the capacity, but several together can exceed it.
    if (taken >= this.introduction.capacity) {
      return unstarted(failure('OVERLOADED', `The runner has ${taken} calls in flight.`));
    }

    const running = runWithDeadline(host, request, { nest, log: this.log });
    const calls = this.#running.get(host)?.add(running);
    this.#count(depth, 1);

    const verdict = await running;
    calls?.delete(running);
    this.#count(depth, -1);
    return verdict;
  }

  async #retire(host: Host): Promise<void> {
    const { manifest } = host;
    const key = versionKey(manifest);

    if (this.#stations.get(manifest.owner)?.announcer.withdraw(manifest)) {
      await this.announce();
      await delay(LAST_CALLS_MS);
    }
    if (this.#hosts.get(key) === host) this.#hosts.delete(key);

    await Promise.all(this.#running.get(host) ?? []);
    await host.close();
  }

  #count(depth: number, calls: number): void {
    this.#seats[depth] = (this.#seats[depth] ?? 0) + calls;
    this.inFlight += calls;
  }

  async drain(): Promise<void> {
    await Promise.all(this.stations.map((station) => station.drain()));
    await Promise.all(this.#retiring);
    await Promise.all([...this.#hosts.values()].map((host) => host.close()));
  }
}
