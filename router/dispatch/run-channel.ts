import { asRequest, Batcher } from '../../bus/batcher.js';
import type { Bus } from '../../bus/connection.js';
import type { Logger } from '../../bus/logger.js';
import { type Message, notConnected, publish, subscribe, tooLarge } from '../../bus/messages.js';
import { senderOf, subjects } from '../../bus/subjects.js';
import { failure } from '../../contracts/errors.js';
import { asList, isObject } from '../../contracts/json.js';
import { type Attempt, readRunResult } from '../../contracts/run-result.js';
import type { RunRequest } from '../../contracts/runner-messages.js';
import type { Runner } from '../fleet/fleet.js';
import type { Call } from '../pipeline/call.js';

type Outgoing = { id: string; text: string; bytes: number };

interface Pending {
  runner: Runner;
  call: Call;
  /** The reply subject of the message that carried it. */
  reply?: string;
  timer: NodeJS.Timeout;
  resolve(attempt: Attempt): void;
}

const vanished = ({ record }: Runner): Attempt => ({
  outcome: failure('OUTCOME_UNKNOWN', `The runner ${record.runner_id} went away during the call.`),
  started: true,
});

/** Carries requests to runners and their results back. Each request settles once. */
export class RunChannel {
  readonly #pending = new Map<string, Pending>();
  readonly #batchers = new WeakMap<Runner, Batcher<Outgoing>>();
  #messages = 0;

  constructor(
    private readonly bus: Bus,
    private readonly log: Logger,
    private readonly routerId: string,
  ) {
    subscribe(bus, `${subjects.result('*', routerId)}.*`, (message) => this.#receive(message));
  }

  send(runner: Runner, request: RunRequest, call: Call): Promise<Attempt> {
    const { id, timeout_ms } = request;
    const text = JSON.stringify(request);
    const bytes = Buffer.byteLength(text);

    if (bytes > this.bus.maxPayload) {
      const outcome = tooLarge('With its envelope, the input', bytes, this.bus.maxPayload);
      return Promise.resolve({ outcome, started: false });
    }

    return new Promise((resolve) => {
      const timer = setTimeout(this.#expire, timeout_ms, id);
      this.#pending.set(id, { runner, call, reply: undefined, timer, resolve });

      const batcher = this.#batcherOf(runner);
      batcher.add({ id, text, bytes });
      if (!runner.record.features.includes('batch')) batcher.flush();
    });
  }

  /** The call behind a request that one of this owner's runners has yet to answer. */
  running(id: string, owner: string): Call | undefined {
    const pending = this.#pending.get(id);
    return pending?.runner.record.owner === owner ? pending.call : undefined;
  }

  /** Gives up on all that a runner still owes. */
  abandon(runner: Runner): void {
    for (const [id, pending] of this.#pending) {
      if (pending.runner === runner) this.#settle(id, vanished(runner));
    }
  }

  #batcherOf(runner: Runner): Batcher<Outgoing> {
    let batcher = this.#batchers.get(runner);

    if (!batcher) {
      const { owner, runner_id } = runner.record;
      const [to, replyTo] = [subjects.run(owner, runner_id), subjects.result(owner, this.routerId)];

      batcher = new Batcher(this.bus, (requests) => {
        // "No responders" comes back without a body, so the reply subject must name the message.
        const reply = `${replyTo}.${++this.#messages}`;
        const sent = publish(this.bus, to, asRequest(requests), reply);

        for (const { id } of requests) {
          const pending = this.#pending.get(id);
          if (pending) pending.reply = reply;
          if (!sent) this.#settle(id, { outcome: notConnected(), started: false });
        }
      });
      this.#batchers.set(runner, batcher);
    }
    return batcher;
  }

  #receive({ subject, noResponders, body }: Message): void {
    if (noResponders) {
      this.#undelivered(subject);
      return;
    }

    const owner = senderOf(subject);
    const results = body.ok ? asList(body.data) : [undefined];

    for (const result of results) {
      if (!isObject(result) || typeof result.id !== 'string') {
        this.log.warn({ owner }, 'result_unreadable');
      } else if (this.running(result.id, owner)) {
        this.#settle(result.id, readRunResult(result));
      }
    }
  }

  /** The runner is gone from the server, so it gets no calls until it is heard from again. */
  #undelivered(reply: string): void {
    for (const [id, { runner, reply: sentWith }] of this.#pending) {
      if (sentWith !== reply) continue;
      if (runner.state === 'ready') runner.state = 'unheard';

      const outcome = failure(
        'SKILL_UNAVAILABLE',
        `The runner ${runner.record.runner_id} is gone.`,
      );
      this.#settle(id, { outcome, started: false });
    }
  }

  readonly #expire = (id: string) => {
    const runner = this.#pending.get(id)?.runner;
    if (!runner) return;

    const outcome = failure('EXECUTION_TIMEOUT', 'The skill did not finish before the deadline.');
    this.#settle(id, runner.state === 'lost' ? vanished(runner) : { outcome, started: true });
  };

  #settle(id: string, attempt: Attempt): void {
    const pending = this.#pending.get(id);
    if (!pending) return;

    this.#pending.delete(id);
    clearTimeout(pending.timer);
    pending.resolve(attempt);
  }
}
