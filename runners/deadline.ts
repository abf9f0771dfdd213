import type { Invocation } from '../contracts/agent-messages.js';
import type { Answer } from '../contracts/answer.js';
import { failure } from '../contracts/errors.js';
import type { RunRequest } from '../contracts/runner-messages.js';
import type { Host, Run, Verdict } from './host.js';
import type { Nest } from './nested.js';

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
export function runWithDeadline(host: Host, request: RunRequest, nest: Nest): Promise<Verdict> {
  const run = new TimedRun(request, nest);

  return new Promise((resolve) => {
    const timer = setTimeout(() => {
      resolve(timedOut());
      run.abort();
    }, request.timeout_ms);

    void host.run(run).then((verdict) => {
      clearTimeout(timer);
      resolve(verdict);
    });
  });
}
