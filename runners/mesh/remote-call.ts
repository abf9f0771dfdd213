import { setTimeout as delay } from 'node:timers/promises';
import { failure } from '../../contracts/errors.js';
import type { Origin } from '../../contracts/manifest/imported.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { hasTimedOut, timedOut } from '../calls/timed-run.js';
import type { Run, Verdict } from '../host.js';
import { callHeaders } from '../http/call-headers.js';
import type { Gateway, NoAnswer, RemoteAnswer } from './gateway.js';
import { isLost, settlesDoubt, verdictOf } from './verdicts.js';

/** The other mesh's deadline is this much before ours, or a tenth of the time, so that its answer gets here. */
const MARGIN_MS = 200;
/** Between the repeats of a request whose answer was lost. */
const PAUSES_MS = [100, 200, 400, 800, 1600, 3200];
/** A request that was open this long did reach the other mesh, and a proxy has tired of waiting. */
const LONG_OPEN_MS = 5000;
/** A cancellation can overtake its call, and is then lost. So it is sent again after these pauses. */
const CANCEL_PAUSES_MS = [0, 500, 2000];
const CANCEL_ANSWER_MS = 5000;

export interface Remote {
  gateway: Gateway;
  /** What errors call the other mesh. */
  mesh: string;
  manifest: Manifest;
  origin: Origin;
}

/** Whether it is a short read, which spends no approval and cannot lead to an effect. */
const mayRunAgain = ({ manifest, origin }: Remote) =>
  manifest.read_only && !manifest.async && !origin.confirm && !origin.fallback;

/** One attempt at a call in another mesh. It asks again under the same key if an answer is lost. */
export class RemoteCall {
  readonly #endsAt: number;
  readonly #marginMs: number;

  constructor(
    private readonly remote: Remote,
    private readonly run: Run,
  ) {
    this.#endsAt = performance.now() + run.request.timeout_ms;
    this.#marginMs = Math.min(MARGIN_MS, run.request.timeout_ms / 10);
  }

  async perform(): Promise<Verdict> {
    const { run, remote } = this;
    const hasEffects = !remote.manifest.read_only && !run.request.op;
    let isInDoubt = run.request.in_doubt === true;

    for (let sendings = 1, pauses = 0; ; sendings++) {
      const sentAt = performance.now();
      const reply = await this.#send();
      if (run.aborted) return this.#abandon();

      if (isInDoubt ? settlesDoubt(reply) : !isLost(reply)) return this.#verdict(reply, sendings);
      if (!isInDoubt && this.#msLeft() < 1) return timedOut();

      isInDoubt ||= hasEffects;
      if (performance.now() - sentAt > LONG_OPEN_MS) pauses = 0;

      const pause = PAUSES_MS[pauses++];
      if (pause === undefined || pause >= this.#msLeft()) return this.#unknown(reply);

      await delay(pause, undefined, { signal: run.signal }).catch(() => {});
      if (run.aborted) return this.#abandon();
    }
  }

  /** What the other mesh may still take. */
  #msLeft(): number {
    return Math.floor(this.#endsAt - this.#marginMs - performance.now());
  }

  /** A job's key outlasts its runner, so that another runner can cancel what this one has begun. */
  get #cancelKey(): string {
    const { progress: isJob, idempotency_key, call_id } = this.run.request;
    return (isJob && idempotency_key) || call_id;
  }

  async #send(): Promise<RemoteAnswer | NoAnswer> {
    const { run, remote } = this;
    const { op, input, trace_id, via, idempotency_key, progress: isJob } = run.request;

    // A key costs the other mesh two writes.
    const headers = callHeaders(run.request);
    if (!idempotency_key && mayRunAgain(remote)) delete headers['idempotency-key'];

    const query = {
      version: remote.origin.version,
      timeout_ms: Math.max(this.#msLeft(), 1),
      dry_run: op === 'dry_run' || undefined,
      async: isJob,
      cancel_key: this.#cancelKey,
      trace_id,
      via,
    };

    // Ending just before the deadline shows whether there ever was a connection.
    const ended = new AbortController();
    const end = () => ended.abort();
    const timer = setTimeout(end, this.#msLeft() + 0.75 * this.#marginMs);
    run.signal.addEventListener('abort', end);
    run.report({ waits: 1 });

    const path = ['skills', remote.origin.name];
    const request = { method: 'POST', path, query, headers, body: input } as const;
    const reply = await remote.gateway.ask(request, ended.signal);

    run.report({ waits: -1 });
    run.signal.removeEventListener('abort', end);
    clearTimeout(timer);
    return reply;
  }

  #verdict(reply: RemoteAnswer | NoAnswer, sendings: number): Verdict {
    const verdict = verdictOf(reply, this.remote.mesh);
    if (sendings === 1) return verdict;

    // The replay is of this very call, which its caller has made only once.
    const warnings = verdict.warnings?.filter(({ code }) => code !== 'IDEMPOTENT_REPLAY');
    return { ...verdict, warnings };
  }

  #unknown(last: RemoteAnswer | NoAnswer): Verdict {
    const { mesh } = this.remote;
    const cause = 'cause' in last ? last.cause : !last.ok && last.error.code;
    const message = `The mesh ${mesh} may have run the call, and has not said what came of it (${cause}).`;

    return failure('OUTCOME_UNKNOWN', message, { details: { remote: { mesh } } });
  }

  /** The run has its verdict already. At a deadline, the other mesh ends the call by itself. */
  #abandon(): Verdict {
    if (!hasTimedOut(this.run)) void this.#cancel();
    return timedOut();
  }

  async #cancel(): Promise<void> {
    const request = { method: 'DELETE', path: ['calls', this.#cancelKey] } as const;

    for (const pause of CANCEL_PAUSES_MS) {
      await delay(pause, undefined, { ref: false });
      await this.remote.gateway.ask(request, AbortSignal.timeout(CANCEL_ANSWER_MS));
    }
  }
}
