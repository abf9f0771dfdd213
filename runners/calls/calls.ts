import { setImmediate } from 'node:timers/promises';
import { failure } from '../../contracts/errors.js';
import { MAX_NESTING } from '../../contracts/limits.js';
import { Sampling } from '../../contracts/messages/profile.js';
import type { RunRequest } from '../../contracts/messages/runner.js';
import { reader } from '../../contracts/schema/reader.js';
import { OpenMap } from '../../util/open-map.js';
import { type Host, unstarted, type Verdict } from '../host.js';
import { Ledger } from './ledger.js';
import { type Link, TimedRun } from './timed-run.js';

const readSampling = reader(Sampling, 'the input');

async function profile({ skill, input }: RunRequest, host: Host | undefined): Promise<Verdict> {
  const sampling = readSampling(input);
  if (!sampling.ok) return sampling;

  return (
    host?.profile?.(sampling.data.duration_ms) ??
    failure('REQUEST_INVALID', `No code of ${skill} runs on its runner, so it has no profile.`, {
      suggestion: "Profile the service behind it or, for a workflow, its steps' skills.",
    })
  );
}

/** The calls that a runner has in flight, and what it remembers of those that have ended. */
export class Calls {
  readonly #running = new OpenMap<string, { run: TimedRun; host: Host }>();
  /** Each depth of nesting has the full capacity, so parents cannot starve the calls that they wait for. */
  readonly #inFlightByDepth = new Array<number>(MAX_NESTING + 1).fill(0);
  readonly #ledger = new Ledger();

  constructor(private readonly capacity: number) {}

  get inFlight(): number {
    return this.#running.size;
  }

  /** `host` is undefined for a skill that is not offered here, or no longer. */
  answer(request: RunRequest, host: Host | undefined, link: Link): Promise<Verdict> {
    const { op, of = '', age_ms = Infinity } = request;

    if (op === 'status') return this.#running.get(of)?.run.verdict ?? this.#recall(of, age_ms);
    if (op === 'profile') return profile(request, host);
    if (op === 'cancel') {
      this.#running.get(of)?.run.cancel();
      return Promise.resolve({ ok: true, data: null });
    }

    if (request.keep) return this.#ledger.keep(request.id, () => this.#run(request, host, link));

    // A `status` request may have overtaken it, and the router was then told that it never started.
    return this.#ledger.known(request.id) ?? this.#run(request, host, link);
  }

  /** Waits for the calls that are now in flight on this host, or on any. */
  async idle(host?: Host): Promise<void> {
    const its = this.#running.entries().filter(([, it]) => !host || it.host === host);
    await Promise.all(its.map(([, { run }]) => run.verdict));
  }

  /**
   * Answers a `status` request one turn of the event loop later. The result of a call that has just
   * ended is sent in this turn, and the router would count it as lost if this answer came first.
   */
  async #recall(id: string, ageMs: number): Promise<Verdict> {
    const verdict = await this.#ledger.status(id, ageMs);
    return setImmediate(verdict);
  }

  async #run(request: RunRequest, host: Host | undefined, link: Link): Promise<Verdict> {
    const { id, skill, version, depth = 0 } = request;
    const taken = this.#inFlightByDepth[depth] ?? 0;

    // SKILL_UNAVAILABLE would count against the breaker, which the skill's other runners share.
    if (!host) {
      return unstarted(failure('OVERLOADED', `This runner takes no calls to ${skill}@${version}.`));
    }

    // Each router keeps to the capacity, but several together can exceed it.
    if (taken >= this.capacity) {
      return unstarted(failure('OVERLOADED', `The runner has ${taken} calls in flight.`));
    }

    const run = new TimedRun(host, request, link);
    this.#running.set(id, { run, host });
    this.#inFlightByDepth[depth] = taken + 1;

    const verdict = await run.verdict;
    this.#running.delete(id);
    this.#inFlightByDepth[depth] = (this.#inFlightByDepth[depth] ?? 1) - 1;
    return verdict;
  }
}
