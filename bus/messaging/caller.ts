import type { Answer } from '../../contracts/answer.js';
import { asList, isObject } from '../../util/json.js';
import { toJson } from '../../util/json-text.js';
import type { Bus } from '../connection/connection.js';
import { KEEPALIVE_VERB, subjects } from '../subjects.js';
import { asRequest, Batcher } from './batcher.js';
import {
  denied,
  type Message,
  newInbox,
  noRouter,
  notConnected,
  publish,
  subscribe,
} from './messages.js';

/** With several batches under way, agent, router and runner can each work on one at the same time. */
const BATCHES_IN_FLIGHT = 4;

export interface Outgoing {
  /** The same as the `id` in its text. Ids must rise in the order of sending. */
  id: number;
  text: string;
}

/** Any of these methods may be called for a call that is already settled. */
export interface Listener {
  readonly inFlight: number;
  answered(id: number, answer: Answer): void;
  /** No router got it. */
  undelivered(id: number, answer: Answer): void;
  /** A keepalive has come for the call. Returns whether the client still waits for it. */
  keptAlive(id: number): boolean;
  /** The server refuses this client's calls, for lack of rights. */
  denied(answer: Answer): void;
}

/** Sends calls in batches and matches up their answers, all on one inbox. */
export class Caller {
  readonly #inbox: string;
  readonly #batcher: Batcher<Outgoing>;
  readonly #keepaliveSubject: string;
  #lastId = 0;

  constructor(
    private readonly bus: Bus,
    agent: string | undefined,
    private readonly listener: Listener,
  ) {
    const subject = subjects.agent('invoke', agent);
    this.#keepaliveSubject = subjects.agent(KEEPALIVE_VERB, agent);
    this.#inbox = newInbox(subject);
    subscribe(bus, `${this.#inbox}.*`, (message) => this.#receive(message), { large: 'answers' });
    bus.onDenied((refused) => refused === subject && listener.denied(denied(subject)));

    const send = (calls: Outgoing[]) => {
      // The reply subject names the calls, since "no responders" comes back without a body.
      const reply = `${this.#inbox}.${calls[0]?.id}-${calls.at(-1)?.id}`;
      if (publish(bus, subject, asRequest(calls), reply)) return;

      for (const { id } of calls) listener.undelivered(id, notConnected());
    };
    this.#batcher = new Batcher(bus, send, () => listener.inFlight / BATCHES_IN_FLIGHT);
  }

  send(call: Outgoing): void {
    this.#lastId = call.id;
    this.#batcher.add(call);
  }

  /** The calls of this turn leave first, so that the cancellation does not overtake them. */
  cancel(cancellation: object): void {
    this.#batcher.flush();
    publish(this.bus, this.#keepaliveSubject, toJson(cancellation));
  }

  #receive({ subject, noResponders, body }: Message): void {
    const { listener } = this;
    if (!body.ok) return;

    for (const answer of asList(body.data)) {
      if (!isObject(answer)) continue;

      if (typeof answer.id === 'number') listener.answered(answer.id, answer as Answer);
      else if (answer.working) this.#echoKeepalive(subject, answer.sign);
      else {
        for (const id of this.#idsIn(subject)) {
          if (noResponders) listener.undelivered(id, noRouter());
          else listener.answered(id, structuredClone(answer) as Answer);
        }
      }
    }
  }

  /** The echo tells the router that the client still waits. Without it, a queued call is not started. */
  #echoKeepalive(reply: string, sign: unknown): void {
    const awaited = [...this.#idsIn(reply)].filter((id) => this.listener.keptAlive(id));
    if (awaited.length > 0 && sign !== undefined)
      publish(this.bus, this.#keepaliveSubject, toJson({ reply, sign }));
  }

  *#idsIn(reply: string): Generator<number> {
    const [first = 0, last = 0] = reply
      .slice(this.#inbox.length + 1)
      .split('-')
      .map(Number);
    for (let id = first; id <= Math.min(last, this.#lastId); id++) yield id;
  }
}
