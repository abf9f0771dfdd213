import type { Answer, Failure, Outcome } from '../../contracts/answer.js';
import { cancelled, failure } from '../../contracts/errors.js';
import type { Invocation } from '../../contracts/messages/agent.js';
import type { Progress } from '../../contracts/messages/job.js';
import type { RenewedCredential, RunRequest } from '../../contracts/messages/runner.js';
import { isUsage } from '../../contracts/messages/usage.js';
import type { Logger } from '../../platform/logger.js';
import type { RenewCredential } from '../credentials/renewal.js';
import { type Host, type Run, unstarted, type Verdict } from '../host.js';
import { Meter, type Report } from './meter.js';
import type { Nest } from './nested.js';
import { type ShowParsed, unjudged } from './parsed-input.js';
import { isInTime, type Renew, tooOld } from './permit.js';

/** A skill that is still at work this long after its abort is named in the log. */
const ABORT_GRACE_MS = 1000;

/** How a run reaches the world outside its skill. */
export interface Link {
  nest: Nest;
  /** Set if requests come straight from a router, and so may need a new permit to start. */
  renew?: Renew;
  renewCredential?: RenewCredential;
  showParsed?: ShowParsed;
  progress?(progress: Progress, request: RunRequest): void;
  /** Set in a child process, which sends its usage reports to the runner. */
  report?(report: Report, request: RunRequest): void;
  log: Logger;
}

export const timedOut = () =>
  failure('EXECUTION_TIMEOUT', 'The skill did not finish before the deadline.');

/** For a run that is aborted: whether its deadline did that, and not a cancellation. */
export const hasTimedOut = ({ signal }: Run): boolean => signal.reason?.name === 'TimeoutError';

/** A call on a host. At its deadline it is aborted, and answered without waiting for the skill. */
export class TimedRun implements Run {
  readonly verdict: Promise<Verdict>;
  /** Resolves when the skill's work has ended, which may be long after an abort. */
  readonly ended: Promise<void>;
  aborted = false;
  #resolve!: (verdict: Verdict) => void;
  #controller: AbortController | undefined;
  #reason: DOMException | undefined;
  #timer: NodeJS.Timeout;
  #meter: Meter | undefined;
  #queued = false;
  #queuedSince = 0;
  #queuedMs = 0;
  #hasWarnedOfAbort = false;

  constructor(
    host: Pick<Host, 'run'>,
    readonly request: RunRequest,
    private readonly link: Link,
  ) {
    const tooLate = performance.now() + request.timeout_ms + ABORT_GRACE_MS;

    this.verdict = new Promise((resolve) => (this.#resolve = resolve));
    this.#timer = setTimeout(() => this.#abort(timedOut(), 'TimeoutError'), request.timeout_ms);

    this.ended = host.run(this).then((verdict) => {
      clearTimeout(this.#timer);
      // A skill that blocks the event loop keeps the timers from firing at all.
      if (performance.now() > tooLate) this.#warnOfIgnoredAbort();
      this.#settle(verdict);
    });
  }

  /** Made on first use: a signal costs more than the rest of a small call, and most skills need none. */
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

  report(report: Report): void {
    if ('usage' in report && !isUsage(report.usage)) {
      const remedy = 'Give it input_tokens, output_tokens or cost_usd, as numbers of 0 or more.';
      this.#warn('usage_ignored', remedy);
    } else if (this.link.report) {
      this.link.report(report, this.request);
    } else {
      this.#meter ??= new Meter();
      this.#meter.take(report);
    }
  }

  async renewCredential(): Promise<Outcome<RenewedCredential>> {
    const asked = this.link.renewCredential?.(this.request);
    return asked ?? failure('AUTHORIZATION_REQUIRED', 'No router can renew the token.');
  }

  async showParsed(parsed: unknown): Promise<Outcome> {
    const asked = this.link.showParsed?.(parsed, this.request);
    const answer = asked ? await this.queue(asked) : unjudged();

    // The wait may have outlasted the permit, and a child process starts as soon as it is told.
    return answer.ok ? this.begin(async () => answer) : answer;
  }

  async queue<Seat>(seat: Promise<Seat>): Promise<Seat> {
    this.#queuedSince = performance.now();
    this.#queued = true;

    const taken = await seat;
    this.#queued = false;
    this.#queuedMs += Math.round(performance.now() - this.#queuedSince);
    return taken;
  }

  begin(start: () => Promise<Verdict>): Promise<Verdict> {
    const { renew } = this.link;
    if (this.aborted) return Promise.resolve(unstarted(timedOut()));
    if (!renew || isInTime(this.request)) return start();

    return this.queue(renew(this.request)).then((leftMs) => {
      if (leftMs === undefined || this.aborted) return tooOld();

      // The router's deadline also counts the time that the request spent on its way here.
      this.#queuedMs = Math.max(this.request.timeout_ms - leftMs, 0);
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => this.#abort(timedOut(), 'TimeoutError'), leftMs);
      return this.begin(start);
    });
  }

  /** Ends the call as timed out. A child process calls this when its runner says that the time is up. */
  expire(): void {
    if (!this.aborted) this.#abort(timedOut(), 'TimeoutError');
  }

  cancel(): void {
    if (!this.aborted) this.#abort(cancelled(), 'AbortError');
  }

  #settle(verdict: Verdict): void {
    const [usage, queued_ms] = [this.#meter?.read(), this.#queuedMs || undefined];
    this.#resolve(usage || queued_ms ? { ...verdict, usage, queued_ms } : verdict);
  }

  #abort(failed: Failure, reason: string): void {
    if (this.#queued) this.#queuedMs += Math.round(performance.now() - this.#queuedSince);
    this.#settle(this.#queued ? unstarted(failed) : failed);

    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#warnOfIgnoredAbort(), ABORT_GRACE_MS).unref();
    this.aborted = true;
    this.#reason = new DOMException(failed.error.message, reason);
    this.#controller?.abort(this.#reason);
  }

  #warnOfIgnoredAbort(): void {
    const remedy =
      'Pass ctx.signal to what it waits for, so that it stops when its call has ended.';

    if (!this.#hasWarnedOfAbort) this.#warn('skill_ignored_abort', remedy);
    this.#hasWarnedOfAbort = true;
  }

  #warn(what: string, remedy: string): void {
    const { skill: skill_name, trace_id, call_id } = this.request;
    this.link.log.warn({ skill_name, trace_id, call_id, remedy }, what);
  }
}
