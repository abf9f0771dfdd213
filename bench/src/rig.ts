import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { type LocalServer, startLocalServer } from '../../dist/bus/local-server/index.js';
import { loadContender, type Setting, type Tally } from './contender.js';
import type { Load, LoadResult } from './load.js';
import { type ProcessOptions, RoleProcess } from './role-process.js';

const RECORDS_DUE_MS = 10_000;
const RECOUNT_MS = 100;

/** One contender with its server, its processes and its files. */
export class Rig {
  /** By role, the server included. */
  readonly pids: Record<string, number> = {};
  /** All that were made, the warm-up included. */
  calls = 0;
  tallies: Record<string, Tally> = {};

  readonly #folder = mkdtempSync(join(tmpdir(), 'skillmesh-bench-'));
  /** The last started comes first, and that is the agent. */
  readonly #processes: RoleProcess[] = [];
  #server: LocalServer | undefined;

  constructor(
    readonly name: string,
    private readonly options: ProcessOptions,
  ) {}

  async start(): Promise<void> {
    const contender = await loadContender(this.name);
    const folder = this.#folder;
    const pidFile = join(folder, 'server.pid');

    this.#server = await startLocalServer({
      port: 0,
      dataDir: join(folder, 'server'),
      config: `pid_file: ${JSON.stringify(pidFile)}`,
    });
    const setting: Setting = { server: this.#server.url, folder, addresses: {} };

    for (const role of [...Object.keys(contender.services), 'agent']) {
      const child = new RoleProcess({ contender: this.name, role, setting }, this.options);
      this.#processes.unshift(child);
      this.pids[role] = child.pid;
      setting.addresses[role] = await child.start();
    }

    this.pids.server = Number(readFileSync(pidFile, 'utf8'));
    this.tallies = contender.tallies?.(setting) ?? {};
  }

  async load(load: Load): Promise<LoadResult> {
    const [agent, ...services] = this.#processes;
    if (!agent) throw new Error(`${this.name} has not been started.`);

    const result = await Promise.race([agent.load(load), ...services.map((it) => it.crash())]);
    this.calls += result.calls;
    return result;
  }

  /** Rejects unless every call so far has left exactly one record of each kind. */
  async verify(): Promise<void> {
    for (const [kind, tally] of Object.entries(this.tallies)) {
      const due = performance.now() + RECORDS_DUE_MS;
      let count = await tally();

      while (count < this.calls && performance.now() < due) {
        await delay(RECOUNT_MS, undefined, { signal: this.options.signal });
        count = await tally();
      }

      if (count !== this.calls) {
        throw new Error(`${this.name} answered ${this.calls} calls, but has ${count} ${kind}.`);
      }
    }
  }

  async stop(): Promise<void> {
    for (const child of this.#processes) await child.stop();
    await this.#server?.close();
    rmSync(this.#folder, { recursive: true, force: true });
  }
}
