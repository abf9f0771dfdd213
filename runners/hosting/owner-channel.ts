import { setTimeout as delay } from 'node:timers/promises';
import type { Bus } from '../../bus/connection/connection.js';
import type { Endpoint } from '../../bus/messaging/discovery.js';
import { newInbox, publish, type Subscription, subscribe } from '../../bus/messaging/messages.js';
import { serve } from '../../bus/messaging/serve.js';
import { subjects } from '../../bus/subjects.js';
import type { Outcome } from '../../contracts/answer.js';
import { HEARTBEAT_MS } from '../../contracts/limits.js';
import { type Heartbeat, RunRequest } from '../../contracts/messages/runner.js';
import { reader } from '../../contracts/schema/reader.js';
import type { Logger } from '../../platform/logger.js';
import { isObject } from '../../util/json.js';
import { clip } from '../../util/text.js';
import { nestThrough } from '../calls/nested.js';
import { showParsedThrough } from '../calls/parsed-input.js';
import { renewThrough, runnerClock } from '../calls/permit.js';
import { progressTo } from '../calls/progress.js';
import type { Link } from '../calls/timed-run.js';
import { renewCredentialThrough } from '../credentials/renewal.js';
import { unstarted, type Verdict } from '../host.js';
import { Announcer, type RunnerInfo } from './announcer.js';

/** A busy router hears "draining" late, so calls are served until none has come for this long. */
const QUIET_MS = 250;
const MOST_QUIET_WAITS = 20;

const readRunRequest = reader(RunRequest, 'the request');

export interface Workload {
  readonly inFlight: number;
  readonly isStarting: boolean;
  run(request: RunRequest, owner: string, link: Link): Promise<Verdict>;
}

/** A runner's presence on the subjects of one owner: announcements, heartbeats and calls. */
export class OwnerChannel {
  readonly announcer: Announcer;
  readonly #inbox: string;
  readonly #calls: Subscription;
  readonly #timer: NodeJS.Timeout;
  readonly #totals = { requests: 0, errors: 0, lastError: '', busyMs: 0 };
  #state: Heartbeat['state'] = 'ready';
  #seq = 0;
  #received = 0;

  constructor(
    private readonly bus: Bus,
    log: Logger,
    private readonly owner: string,
    private readonly runnerInfo: RunnerInfo,
    private readonly workload: Workload,
  ) {
    const results = subjects.result(owner, '');
    this.#inbox = newInbox(subjects.heartbeat(owner));
    this.announcer = new Announcer(bus, log, owner, runnerInfo, workload);

    this.#calls = serve(bus, log, {
      subjects: [subjects.run(owner, runnerInfo.runner_id)],
      batches: true,
      waitsForReceipts: true,
      mayReplyTo: (reply) => reply.startsWith(results),
      handlerFor: (_subject, reply) => {
        const link = {
          nest: nestThrough(bus, owner, reply),
          progress: progressTo(bus, reply),
          renew: renewThrough(bus, reply),
          renewCredential: renewCredentialThrough(bus, reply),
          showParsed: showParsedThrough(bus, reply),
          log,
        };
        return (body) => this.#answer(body, link);
      },
    });

    subscribe(bus, this.#inbox, ({ body }) => {
      const error = body.ok && isObject(body.data) ? body.data.error : undefined;
      const unknown = isObject(error) && error.code === 'RUNNER_UNKNOWN';
      if (unknown && this.#state === 'ready') this.announcer.announceAllAgain();
    });

    this.#timer = setInterval(() => this.#sendHeartbeat(), HEARTBEAT_MS);
    bus.onConnectionChange(() => this.#sendHeartbeat());
  }

  get endpoint(): Endpoint {
    return {
      name: this.owner,
      subject: subjects.run(this.owner, this.runnerInfo.runner_id),
      metadata: { skills: clip([...this.announcer.accepted].join(' '), 10_000) },
      ...this.#totals,
    };
  }

  /** Follows the announcement with a heartbeat, whose clock lets the first calls start without a permit. */
  async announce(): Promise<void> {
    await this.announcer.sendChanges();
    if (this.#state !== 'ready' || this.announcer.accepted.size === 0) return;

    publish(this.bus, subjects.heartbeat(this.owner), JSON.stringify(this.#heartbeat()));
  }

  /** Tells the routers to send no more calls, and returns once they have stopped. */
  async beginDrain(): Promise<void> {
    this.#state = 'draining';
    this.#sendHeartbeat();
    await this.bus.flush();

    for (let waits = 0; this.bus.connected && waits < MOST_QUIET_WAITS; waits++) {
      const before = this.#received;
      await delay(QUIET_MS);
      if (this.#received === before) break;
    }
  }

  async leave(): Promise<void> {
    await this.#calls.close();

    clearInterval(this.#timer);
    this.#state = 'left';
    this.#sendHeartbeat();
  }

  #heartbeat(): Heartbeat {
    return {
      runner_id: this.runnerInfo.runner_id,
      state: this.#state,
      clock_ms: Math.floor(runnerClock()),
      in_flight: this.workload.inFlight,
      skills: this.announcer.accepted.size,
    };
  }

  #sendHeartbeat(): void {
    const heartbeat = { ...this.#heartbeat(), seq: ++this.#seq };

    publish(this.bus, subjects.heartbeat(this.owner), JSON.stringify(heartbeat), this.#inbox);
    if (this.#state === 'ready') void this.announcer.sendChanges();
  }

  async #answer(body: Outcome, link: Link): Promise<object> {
    this.#received++;

    const startedAt = performance.now();
    const request = body.ok ? readRunRequest(body.data) : body;
    const verdict = request.ok
      ? await this.workload.run(request.data, this.owner, link)
      : unstarted(request);

    this.#totals.requests++;
    this.#totals.busyMs += performance.now() - startedAt;
    if (!verdict.ok) {
      this.#totals.errors++;
      this.#totals.lastError = verdict.error.code;
    }

    const id = body.ok && isObject(body.data) ? body.data.id : undefined;
    const { context, usage, queued_ms, warnings } = verdict;
    return verdict.ok
      ? { id, ok: true, data: verdict.data, context, usage, queued_ms, warnings }
      : { id, ...verdict };
  }
}
