import { steadyNow } from '../../util/clock.js';
import { randomHex } from '../../util/ids.js';
import type { Bus } from '../connection/connection.js';
import { Bucket, keyOf, type Stored } from '../jetstream/bucket.js';
import { sharedRun } from './shared-run.js';
import type { StoreName } from './table.js';

const REPORT_MS = 1000;
const IDLE_MS = 60_000;
/** A router reports a write before it makes it, and has made it within this time. */
const WRITING_MS = 5000;
const MOST_STAMPS = 16;

/**
 * For each thing that is counted, the amount written in each period. Entries expire without
 * notice, so their amounts are kept by period and lapse with it.
 */
type Amounts = Record<string, Record<string, number>>;

interface UsageRecord {
  amounts: Amounts;
  /** Of the latest reports, so that one that is sent again counts once. */
  stamps: string[];
}

function add(amounts: Amounts, what: string, period: number | string, amount: number): void {
  amounts[what] ??= {};
  amounts[what][period] = (amounts[what][period] ?? 0) + amount;
  if (amounts[what][period] === 0) delete amounts[what][period];
}

/** Amounts as each write adds to them. An object would be slow, since periods make sparse indexes. */
class Tally {
  readonly #counts = new Map<string, Map<number, number>>();

  constructor(amounts: Amounts = {}) {
    for (const [what, periods] of Object.entries(amounts)) {
      for (const [period, amount] of Object.entries(periods))
        this.add(what, Number(period), amount);
    }
  }

  of(what: string): Iterable<[period: number, amount: number]> {
    return this.#counts.get(what) ?? [];
  }

  add(what: string, period: number, amount: number): void {
    const periods = this.#counts.get(what) ?? new Map<number, number>();
    this.#counts.set(what, periods.set(period, (periods.get(period) ?? 0) + amount));
  }

  sum(what: string): number {
    let sum = 0;
    for (const [, amount] of this.of(what)) sum += amount;
    return sum;
  }

  get amounts(): Amounts {
    const amounts: Amounts = {};

    for (const [what, periods] of this.#counts) {
      for (const [period, amount] of periods) if (amount !== 0) add(amounts, what, period, amount);
    }
    return amounts;
  }
}

function merged(...all: Amounts[]): Amounts {
  const sum: Amounts = {};

  for (const [what, periods] of all.flatMap((it) => Object.entries(it))) {
    for (const [period, amount] of Object.entries(periods)) add(sum, what, period, amount);
  }
  return sum;
}

/** What one agent has stored: what all routers have reported, and what this one has yet to. */
class AgentUsage {
  /** Reports this router's part, and reads the others'. */
  readonly sync = sharedRun(() => this.#sync());
  syncedAt = -Infinity;
  usedAt = performance.now();
  #stored: Stored<UsageRecord> | undefined;
  /** What `#stored` holds. */
  #reported = new Tally();
  #report: { stamp: string; tally: Tally } | undefined;
  #unreported = new Tally();
  /** When other routers were last seen to have added to each count. */
  readonly #grewAt = new Map<string, number>();

  constructor(
    private readonly agent: string,
    private readonly usage: Usage,
  ) {}

  get hasNews(): boolean {
    return this.#report !== undefined || Object.keys(this.#unreported.amounts).length > 0;
  }

  add(what: string, period: number, amount: number): void {
    this.#unreported.add(what, period, amount);
  }

  /** How much this router has counted that the others do not know of yet. */
  unreported(what: string): number {
    return this.#unreported.sum(what) + (this.#report?.tally.sum(what) ?? 0);
  }

  isGrowingElsewhere(what: string): boolean {
    return performance.now() - (this.#grewAt.get(what) ?? -Infinity) < WRITING_MS;
  }

  total(what: string): number {
    const periods = new Map(this.#reported.of(what));

    for (const tally of [this.#report?.tally, this.#unreported]) {
      for (const [period, amount] of tally?.of(what) ?? [])
        periods.set(period, (periods.get(period) ?? 0) + amount);
    }

    // A period is below zero if one router's removal was reported before another's write.
    let sum = 0;
    for (const [period, amount] of periods)
      if (amount > 0 && !this.usage.hasLapsed(what, period)) sum += amount;
    return sum;
  }

  async #sync(): Promise<void> {
    if (!this.#report && this.hasNews) {
      this.#report = { stamp: randomHex().slice(0, 8), tally: this.#unreported };
      this.#unreported = new Tally();
    }

    const report = this.#report;
    const reported = (record: UsageRecord = { amounts: {}, stamps: [] }) => {
      if (!report || record.stamps.includes(report.stamp)) return undefined;

      const amounts = merged(record.amounts, report.tally.amounts);
      for (const [what, periods] of Object.entries(amounts)) {
        for (const period of Object.keys(periods))
          if (this.usage.hasLapsed(what, Number(period))) delete periods[period];
      }
      return { amounts, stamps: [...record.stamps, report.stamp].slice(-MOST_STAMPS) };
    };

    const guess = report && this.#stored;
    const expected = merged(this.#stored?.value?.amounts ?? {}, report?.tally.amounts ?? {});

    this.#stored = await this.usage.use((it) => it.update(keyOf(this.agent), reported, guess));
    this.#reported = new Tally(this.#stored.value?.amounts);
    this.#report = undefined;
    this.syncedAt = performance.now();

    for (const [what, periods] of Object.entries(this.#stored.value?.amounts ?? {})) {
      const hasGrown = Object.entries(periods).some(([at, it]) => it > (expected[what]?.[at] ?? 0));
      if (hasGrown) this.#grewAt.set(what, this.syncedAt);
    }
  }
}

/** What each agent has stored, across routers. One for each connection. */
export class Usage {
  /** How long each thing that is counted lasts. */
  readonly lifetimes = new Map<string, () => number>();
  readonly #agents = new Map<string, AgentUsage>();
  #bucket: Promise<Bucket<UsageRecord>> | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly bus: Bus,
    private readonly store: StoreName,
  ) {}

  of(agent: string): AgentUsage {
    const usage = this.#agents.get(agent) ?? new AgentUsage(agent, this);

    usage.usedAt = performance.now();
    this.#agents.set(agent, usage);
    this.#timer ??= setTimeout(() => this.report(), REPORT_MS).unref();
    return usage;
  }

  hasLapsed(what: string, period: number): boolean {
    return period * 1000 + (this.lifetimes.get(what)?.() ?? Infinity) < steadyNow();
  }

  async use<Result>(work: (bucket: Bucket<UsageRecord>) => Promise<Result>): Promise<Result> {
    if (!this.bus.connected) throw new Error('not connected');

    try {
      this.#bucket ??= Bucket.open(this.bus, { name: this.store });
      return await work(await this.#bucket);
    } catch (error) {
      // The server may have come back without its data.
      this.#bucket = undefined;
      throw error;
    }
  }

  /** Stores all that this router has counted since its last report. */
  async report(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;

    for (const [agent, usage] of this.#agents) {
      if (!usage.hasNews && performance.now() - usage.usedAt > IDLE_MS) this.#agents.delete(agent);
    }
    await Promise.all([...this.#agents.values()].map((it) => it.hasNews && it.sync()));

    if (this.#agents.size > 0 && !this.bus.nats.isClosed())
      this.#timer ??= setTimeout(() => this.report(), REPORT_MS).unref();
  }
}
