import type { Logger } from '../bus/logger.js';
import type { Invocation } from '../contracts/agent-messages.js';
import type { Answer, Failure } from '../contracts/answer.js';
import { cancelled, failure } from '../contracts/errors.js';
import type { Progress } from '../contracts/job-messages.js';
import type { RunRequest } from '../contracts/runner-messages.js';
import { type Host, type Run, unstarted, type Verdict } from './host.js';
import type { Nest } from './nested.js';

/** A skill that is still at work this long after its abort is named in the log. */
const ABORT_GRACE_MS = 1000;

/** How a run reaches the world outside its skill. */
export interface Link {
  nest: Nest;
  progress?(progress: Progress, request: RunRequest): void;
  log: Logger;
}

export const timedOut = () =>
  failure('EXECUTION_TIMEOUT', 'The skill did not finish before the deadline.');

/** A call on a host. At its deadline it is aborted, and answered without waiting for the skill. */
export class TimedRun implements Run {
  readonly verdict: Promise<Verdict>;
  aborted = false;
  #settle!: (verdict: Verdict) => void;
  #controller: AbortController | undefined;
  #reason: DOMException | undefined;
  #timer: NodeJS.Timeout;
  #queued = false;
  #queuedMs = 0;
  #named = false;

  constructor(
    host: Pick<Host, 'run'>,
    readonly request: RunRequest,
    private readonly link: Link,
  ) {
    const tooLate = performance.now() + request.timeout_ms + ABORT_GRACE_MS;

    this.verdict = new Promise((resolve) => (this.#settle = resolve));
    this.#timer = setTimeout(() => this.#abort(timedOut(), 'TimeoutError'), request.timeout_ms);

    void host.run(this).then((verdict) => {
      clearTimeout(this.#timer);
      // A skill that blocks the event loop keeps the timers from firing at all.
      if (performance.now() > tooLate) this.#name();
      this.#settle(verdict);
    });
  }

  /** Made on demand: it costs more than the rest of a small call, and most skills never ask. */
  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.aborted) this.#controller.abort(this.#reason);
    return this.#controller.signal;
  }

  invoke(invocation: Invocation): Promise<Answer> {
    return this.link.nest(invocation, this.request);
  }

  progress(progress: Progress): void {
    if (this.request.progress && !this.aborted) this.link.progress?.(progress, this.request);
  }

  async queue<Seat>(seat: Promise<Seat>): Promise<Seat> {
    const since = performance.now();
    this.#queued = true;

    const taken = await seat;
    this.#queued = false;
    this.#queuedMs = Math.round(performance.now() - since);
    return taken;
  }

  cancel(): void {
    if (!this.aborted) this.#abort(cancelled(), 'AbortError');
  }

  #abort(failed: Failure, reason: string): void {
    this.#settle(
      this.#queued ? unstarted(failed) : { ...failed, queued_ms: this.#queuedMs || undefined },
    );

    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#name(), ABORT_GRACE_MS).unref();
    this.aborted = true;
    this.#reason = new DOMException(failed.error.message, reason);
    this.#controller?.abort(this.#reason);
  }

  #name(): void {
    const { skill: skill_name, trace_id, call_id } = this.request;
    const remedy = 'Pass ctx.signal to what it waits for, or give it isolation.';

    if (!this.#named)
      this.link.log.warn({ skill_name, trace_id, call_id, remedy }, 'skill_ignored_abort');
    this.#named = true;
  }
}
