import type { Run } from '../host.js';
import type { Worker } from './worker.js';

const IDLE_MS = 60_000;
/** While some workers serve, one that fails to start is not tried again for this long. */
const START_PAUSE_MS = 1000;
/**
 * After a call has waited this long for a worker, one that is still busy with an abandoned call is
 * killed.
 */
const EVICT_AFTER_MS = 500;

export interface PoolSize {
  processes: number;
  callsEach: number;
}

interface Waiter {
  depth: number;
  timeoutMs: number;
  /** True if the pool has no room for it. False if it only waits for a worker to start. */
  isBlocked: boolean;
  resolve(worker: Worker): void;
  reject(cause: unknown): void;
}

/** Where a skill's calls get a worker. */
export type Workers = Pick<Pool, 'workers' | 'acquire' | 'abandon' | 'release' | 'close'>;

/** The child processes of one skill, which start as its calls need them. */
export class Pool {
  /** The calls on each worker that is ready. */
  readonly #calls = new Map<Worker, number>();
  /** Workers that are still busy with a call that has ended, the oldest first, and how long that call had. */
  readonly #abandoned = new Map<Worker, number>();
  readonly #starting = new Set<Worker>();
  readonly #waiters = new Set<Waiter>();
  readonly #idleTimers = new WeakMap<Worker, NodeJS.Timeout>();
  #pausedUntil = 0;
  #closed = false;

  constructor(
    private readonly size: PoolSize,
    private readonly startWorker: () => Worker,
  ) {}

  /** Those that are ready, at work or not. */
  get workers(): Worker[] {
    return [...this.#calls.keys()].filter((worker) => worker.usable);
  }

  /** Rejects if no worker can be started, or on abort. The caller must `release` what it gets. */
  acquire(run?: Run): Promise<Worker> {
    const { depth = 0, timeout_ms: timeoutMs = Infinity } = run?.request ?? {};
    let timer: NodeJS.Timeout | undefined;

    return new Promise<Worker>((resolve, reject) => {
      if (this.#closed) throw new Error('The skill is no longer hosted here.');

      const waiter = { depth, timeoutMs, isBlocked: false, resolve, reject };
      run?.signal.addEventListener(
        'abort',
        () => this.#waiters.delete(waiter) && reject(run.signal.reason),
      );
      this.#waiters.add(waiter);
      this.#advance();

      if (this.#waiters.has(waiter)) {
        timer = setInterval(() => waiter.isBlocked && this.#evictAbandoned(), EVICT_AFTER_MS);
      }
    }).finally(() => clearInterval(timer));
  }

  /** Marks a worker whose call was aborted but is still running. It must still be released. */
  abandon(worker: Worker, timeoutMs: number): void {
    this.#abandoned.set(worker, timeoutMs);
  }

  release(worker: Worker): void {
    this.#abandoned.delete(worker);

    const calls = this.#calls.get(worker);
    if (calls) this.#calls.set(worker, calls - 1);

    this.#idleTimers.get(worker)?.refresh();
    this.#advance();
  }

  async close(): Promise<void> {
    this.#closed = true;
    for (const [worker] of this.#abandoned) worker.kill('was killed, since its call had ended');
    this.#failWaiters(new Error('The skill is no longer hosted here.'));
    await Promise.all([...this.#calls.keys(), ...this.#starting].map((worker) => worker.close()));
  }

  #advance(): void {
    const { processes, callsEach } = this.size;
    let taken = [...this.#calls.values()].reduce((sum, calls) => sum + calls, 0);
    let unseated = 0;

    for (const waiter of this.#waiters) {
      // Each level of nesting may exceed the limit by one more call, so parents cannot starve their
      // nested calls.
      waiter.isBlocked = taken >= processes * callsEach + waiter.depth || this.#isHeldBack(waiter);
      if (waiter.isBlocked) continue;
      taken++;

      const free = [...this.#calls].find(([worker, calls]) => worker.usable && calls < callsEach);
      if (free) {
        this.#calls.set(free[0], free[1] + 1);
        this.#waiters.delete(waiter);
        waiter.resolve(free[0]);
      } else if (++unseated > (this.#starting.size && this.#starting.size * callsEach)) {
        if (this.#calls.size === 0 || performance.now() >= this.#pausedUntil) void this.#grow();
      }
    }
  }

  /**
   * Once abandoned calls occupy half of the workers, the rest are reserved for calls with more than
   * twice their timeout.
   */
  #isHeldBack({ timeoutMs }: Waiter): boolean {
    if (2 * this.#abandoned.size < this.size.processes) return false;
    return timeoutMs <= 2 * Math.max(...this.#abandoned.values());
  }

  #evictAbandoned(): void {
    const [oldest] = [...this.#abandoned.keys()].filter((worker) => worker.usable);
    oldest?.kill('was killed to make room, since its call had ended');
  }

  async #grow(): Promise<void> {
    let worker: Worker | undefined;

    try {
      worker = this.startWorker();
      this.#starting.add(worker);
      await worker.ready;
      this.#enlist(worker);
    } catch (error) {
      void worker?.close();
      this.#pausedUntil = performance.now() + START_PAUSE_MS;
      if (this.#calls.size === 0) this.#failWaiters(error);
    }

    if (worker) this.#starting.delete(worker);
    this.#advance();
  }

  #enlist(worker: Worker): void {
    const timer = setTimeout(() => {
      const others = [...this.#calls.keys()].some((it) => it !== worker && it.usable);
      if (others && this.#calls.get(worker) === 0) void worker.close();
    }, IDLE_MS).unref();

    this.#calls.set(worker, 0);
    this.#idleTimers.set(worker, timer);

    void worker.ended.then(() => {
      clearTimeout(timer);
      this.#idleTimers.delete(worker);
      this.#calls.delete(worker);
      this.#advance();
    });
  }

  #failWaiters(cause: unknown): void {
    for (const waiter of this.#waiters) waiter.reject(cause);
    this.#waiters.clear();
  }
}
