import { LRUCache } from 'lru-cache';
import { isUnheard } from '../../contracts/errors.js';
import { DAY_MS } from '../../util/days.js';
import { canonicalJson, sha256 } from '../../util/json.js';
import type { Host, Run, Verdict } from '../host.js';

const MOST_INPUTS = 5000;

const hashOf = ({ request }: Run) => sha256(canonicalJson(request.input));

/** Whether the skill has shown what it makes of its input. */
const hasFinished = (verdict: Verdict) =>
  verdict.ok || !('started' in verdict || isUnheard(verdict));

/**
 * Keeps an input that brings a shared process down from doing so again. Routers do that only for a
 * runner that is lost, and a runner outlives its child.
 */
export class Quarantine {
  #suspects: LRUCache<string, true> | undefined;

  /** The process has ended with this call in it, so its input may be the cause. */
  suspect(run: Run): void {
    this.#suspects ??= new LRUCache({ max: MOST_INPUTS, ttl: DAY_MS });
    this.#suspects.set(hashOf(run), true);
  }

  /** `host` must run a request with `isolate` in a process of its own. */
  around(host: Host): Host {
    const runApart = async (run: Run): Promise<Verdict> => {
      // The shared process is set up first, or the other could take a port or a lock that it needs.
      await run.queue(Promise.allSettled([host.start?.()]));

      run.request.isolate = true;
      let verdict = await host.run(run);

      // Most suspects were only beside the bad call, so one that cannot run apart is not refused.
      if (!verdict.ok && verdict.error.code === 'CANNOT_ISOLATE') {
        run.request.isolate = false;
        verdict = await host.run(run);
      }

      if (!run.request.op && hasFinished(verdict)) this.#suspects?.delete(hashOf(run));
      return verdict;
    };

    const isSuspect = (run: Run) => this.#suspects?.size && this.#suspects.has(hashOf(run));

    return {
      ...host,
      run: (run) => (!run.request.isolate && isSuspect(run) ? runApart(run) : host.run(run)),
    };
  }
}
