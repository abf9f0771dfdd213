import type { Invocation } from '../contracts/agent-messages.js';
import type { Answer } from '../contracts/answer.js';
import { asList, isObject } from '../contracts/json.js';
import { asRequest, Batcher } from './batcher.js';
import type { Bus } from './connection.js';
import {
  denied,
  type Message,
  newInbox,
  noRouter,
  notConnected,
  publish,
  subscribe,
  tooLarge,
} from './messages.js';

interface Queued {
  id: number;
  text: string;
  bytes: number;
}

/** Sends calls in batches and matches up their answers, all on one inbox. Each settles once. */
export class Caller {
  readonly #inbox: string;
  readonly #waiting = new Map<number, (answer: Answer) => void>();
  readonly #batcher: Batcher<Queued>;
  #lastId = 0;

  constructor(
    private readonly bus: Bus,
    subject: string,
  ) {
    this.#inbox = newInbox(subject);
    subscribe(bus, `${this.#inbox}.*`, (message) => this.#receive(message));

    bus.onDenied((refused) => {
      if (refused === subject)
        for (const id of this.#waiting.keys()) this.settle(id, denied(subject));
    });

    this.#batcher = new Batcher(bus, (calls) => {
      // The reply subject names the calls, since "no responders" comes back without a body.
      const reply = `${this.#inbox}.${calls[0]?.id}-${calls.at(-1)?.id}`;
      if (publish(bus, subject, asRequest(calls), reply)) return;

      for (const { id } of calls) this.settle(id, notConnected());
    });
  }

  get open(): number {
    return this.#waiting.size;
  }

  /** Takes over the invocation's `id`, and returns it. */
  send(invocation: Invocation, settled: (answer: Answer) => void): number {
    const id = ++this.#lastId;
    invocation.id = id;
    this.#waiting.set(id, settled);

    const text = JSON.stringify(invocation);
    const bytes = Buffer.byteLength(text);
    const { maxPayload } = this.bus;

    if (bytes <= maxPayload) this.#batcher.add({ id, text, bytes });
    else this.settle(id, tooLarge('The request', bytes, maxPayload));
    return id;
  }

  settle(id: number, answer: Answer): void {
    const settled = this.#waiting.get(id);
    this.#waiting.delete(id);
    settled?.(answer);
  }

  #receive({ subject, noResponders, body }: Message): void {
    if (!body.ok) return;

    for (const answer of noResponders ? [noRouter()] : asList(body.data)) {
      if (!isObject(answer)) continue;

      if (typeof answer.id === 'number') this.settle(answer.id, answer as Answer);
      else this.#settleMessage(subject, answer as Answer);
    }
  }

  #settleMessage(reply: string, answer: Answer): void {
    const [first = 0, last = 0] = reply
      .slice(this.#inbox.length + 1)
      .split('-')
      .map(Number);

    for (let id = first; id <= Math.min(last, this.#lastId); id++) {
      this.settle(id, structuredClone(answer));
    }
  }
}
