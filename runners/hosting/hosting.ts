import { setTimeout as delay } from 'node:timers/promises';
import type { Bus } from '../../bus/connection/connection.js';
import type { RunRequest } from '../../contracts/messages/runner.js';
import { versionKey } from '../../contracts/names.js';
import type { Logger } from '../../platform/logger.js';
import { Calls } from '../calls/calls.js';
import type { Link } from '../calls/timed-run.js';
import type { Host, Verdict } from '../host.js';
import type { RunnerInfo } from './announcer.js';
import { OwnerChannel, type Workload } from './owner-channel.js';

/** Time for calls that routers sent before they heard of a withdrawal to arrive and be served. */
const LAST_CALLS_MS = 1000;

/** The skills that a runner offers to the mesh. */
export class Hosting implements Workload {
  isStarting = true;
  readonly #hosts = new Map<string, Host>();
  readonly #channels = new Map<string, OwnerChannel>();
  readonly #calls: Calls;
  readonly #retiring = new Set<Promise<void>>();
  #takesCalls = true;

  constructor(
    private readonly bus: Bus,
    private readonly log: Logger,
    private readonly runnerInfo: RunnerInfo & { capacity: number },
  ) {
    this.#calls = new Calls(runnerInfo.capacity);
  }

  get inFlight(): number {
    return this.#calls.inFlight;
  }

  get channels(): OwnerChannel[] {
    return [...this.#channels.values()];
  }

  /** Routers learn of it at the next `announce` or heartbeat. */
  add(host: Host): void {
    const { owner } = host.manifest;
    const channel =
      this.#channels.get(owner) ??
      new OwnerChannel(this.bus, this.log, owner, this.runnerInfo, this);

    this.#channels.set(owner, channel);
    this.#hosts.set(versionKey(host.manifest), host);
    channel.announcer.add(host.manifest, host.numbering);
  }

  /** Withdraws a host, unless another has taken its place, and closes it after its last call. */
  retire(host: Host): void {
    const retired = this.#retire(host).finally(() => this.#retiring.delete(retired));
    this.#retiring.add(retired);
  }

  async announce(): Promise<void> {
    await Promise.all(this.channels.map((channel) => channel.announce()));
  }

  run(request: RunRequest, owner: string, link: Link): Promise<Verdict> {
    const host = this.#hosts.get(versionKey({ name: request.skill, version: request.version }));
    const isOffered = this.#takesCalls && host?.manifest.owner === owner;
    return this.#calls.answer(request, isOffered ? host : undefined, link);
  }

  async #retire(host: Host): Promise<void> {
    const { manifest } = host;
    const key = versionKey(manifest);

    if (this.#channels.get(manifest.owner)?.announcer.withdraw(manifest)) {
      await this.announce();
      await delay(LAST_CALLS_MS);
    }
    if (this.#hosts.get(key) === host) this.#hosts.delete(key);

    await this.#calls.idle(host);
    await host.close();
  }

  async drain(): Promise<void> {
    await Promise.all(this.channels.map((channel) => channel.beginDrain()));

    // The channels go on listening, so that a call that still runs can be cancelled or asked after.
    this.#takesCalls = false;
    await this.#calls.idle();
    await Promise.all(this.channels.map((channel) => channel.leave()));

    await Promise.all(this.#retiring);
    await Promise.all([...this.#hosts.values()].map((host) => host.close()));
  }
}
