import type { Logger } from '../bus/logger.js';
import type { Invocation } from '../contracts/agent-messages.js';
import type { Answer } from '../contracts/answer.js';
import { failure } from '../contracts/errors.js';
import type { RunRequest } from '../contracts/runner-messages.js';
import type { Host, Run, Verdict } from './host.js';
import type { Nest } from './nested.js';

/** A skill that is still at work this long after its deadline is named in the log. */
const ABORT_GRACE_MS = 1000;

class TimedRun implements Run {
  aborted = false;
  #controller: AbortController | undefined;

  constructor(
    readonly request: RunRequest,
    private readonly nest: Nest,
  ) {}

  invoke(invocation: Invocation): Promise<Answer> {
    return this.nest(invocation, this.request);
  }

  /** Made on demand: it costs more than the rest of a small call, and most skills never ask. */
  get signal(): AbortSignal {
    if (!this.#controller) {
      this.#controller = new AbortController();
      if (this.aborted) this.abort();
    }
    return this.#controller.signal;
  }

  abort(): void {
    this.aborted = true;
    this.#controller?.abort(new DOMException('The deadline has passed.', 'TimeoutError'));
  }
}

export const timedOut = () =>
  failure('EXECUTION_TIMEOUT', 'The skill did not finish before the deadline.');

/** At the deadline, aborts the run and answers without waiting for it. */
export function runWithDeadline(
  host: Pick<Host, 'run'>,
  request: RunRequest,
  { nest, log }: { nest: Nest; log: Logger },
): Promise<Verdict> {
  const run = new TimedRun(request, nest);
  const tooLate = performance.now() + request.timeout_ms + ABORT_GRACE_MS;

  return new Promise((resolve) => {
    let named = false;

    function name() {
      const { skill: skill_name, trace_id, call_id } = request;
      const remedy = 'Pass ctx.signal to what it waits for, or give it isolation.';

      if (!named) log.warn({ skill_name, trace_id, call_id, remedy }, 'skill_ignored_abort');
      named = true;
    }

    let timer = setTimeout(() => {
      resolve(timedOut());
      run.abort();
      timer = setTimeout(name, ABORT_GRACE_MS).unref();
    }, request.timeout_ms);

    void host.run(run).then((verdict) => {
      clearTimeout(timer);
      // A skill that blocks the event loop keeps the timers from firing at all.
      if (performance.now() > tooLate) name();
      resolve(verdict);
    });
  });
}
