import { JetStreamApiError } from '@nats-io/jetstream';
import { createInbox, type Msg, type MsgHdrs, MsgHdrsImpl } from '@nats-io/transport-node';
import { OpenMap } from '../../util/open-map.js';
import type { Bus } from '../connection/connection.js';
import { codeOf } from '../storage/refusals.js';
import { inboxes } from '../subjects.js';
import { STORE_TIMEOUT_MS } from './streams.js';

const NO_MESSAGE = 10037;

export interface StoredMessage {
  subject: string;
  seq: number;
  /** When the server stored it, in RFC 3339 with nanoseconds. */
  time: string;
  body: Buffer;
  headers: MsgHdrs | undefined;
}

interface Reply {
  error?: ConstructorParameters<typeof JetStreamApiError>[0];
}

interface MessageReply {
  message: { subject: string; seq: number; time: string; data?: string; hdrs?: string };
}

interface Pending {
  resolve(reply: unknown): void;
  reject(error: unknown): void;
  timer: NodeJS.Timeout;
}

/**
 * The JetStream requests that calls make. They bypass the NATS client's `request`, which builds an
 * Error with a stack trace for each one, even if it succeeds. There is one for each connection.
 */
export class StoreRequests {
  readonly #inbox = `${createInbox(inboxes.router)}.`;
  readonly #pending = new OpenMap<string, Pending>();
  #endOfTurn: (() => void)[] = [];
  #count = 0;

  /** What the subjects of JetStream's API start with. */
  readonly api: string;

  constructor(private readonly bus: Bus) {
    this.api = bus.domain ? `$JS.${bus.domain}.API` : '$JS.API';

    bus.nats.subscribe(`${this.#inbox}*`, {
      callback: (error, reply) => (error ? this.#failAll(error) : this.#receive(reply)),
    });
    void bus.nats.closed().then(() => this.#failAll(new Error('the connection is closed')));
  }

  /** `$KV` subjects do not cross a leaf node, except under the prefix of a domain. */
  routeTo(kvSubject: string): string {
    return this.bus.domain ? `${this.api}.${kvSubject}` : kvSubject;
  }

  /** Runs these in order, so that all they send leaves in one write to the socket. None may throw. */
  atEndOfTurn(send: () => void): void {
    if (this.#endOfTurn.push(send) > 1) return;

    setImmediate(() => {
      const all = this.#endOfTurn;
      this.#endOfTurn = [];
      for (const it of all) it();
    });
  }

  endOfTurn(): Promise<void> {
    return new Promise((resolve) => this.atEndOfTurn(resolve));
  }

  /** Rejects with a `JetStreamApiError` if JetStream refuses, and with another error if it is away. */
  send<Result>(subject: string, body: Uint8Array, headers?: MsgHdrs): Promise<Result> {
    return new Promise((resolve, reject) => {
      const reply = this.#inbox + (this.#count++).toString(36);
      this.bus.nats.publish(subject, body, { reply, headers });

      const timer = setTimeout(this.#timeOut, STORE_TIMEOUT_MS, reply);
      this.#pending.set(reply, { resolve: resolve as Pending['resolve'], reject, timer });
    });
  }

  /** Asks the stream's leader, so it sees every write that was acknowledged. */
  async getMessage(
    stream: string,
    which: { seq: number; next_by_subj?: string } | { last_by_subj: string },
  ): Promise<StoredMessage | undefined> {
    await this.endOfTurn();

    try {
      const subject = `${this.api}.STREAM.MSG.GET.${stream}`;
      const { message } = await this.send<MessageReply>(
        subject,
        Buffer.from(JSON.stringify(which)),
      );

      return {
        subject: message.subject,
        seq: message.seq,
        time: message.time,
        body: Buffer.from(message.data ?? '', 'base64'),
        headers: message.hdrs ? MsgHdrsImpl.decode(Buffer.from(message.hdrs, 'base64')) : undefined,
      };
    } catch (error) {
      if (codeOf(error) === NO_MESSAGE) return undefined;
      throw error;
    }
  }

  #take(inbox: string): Pending | undefined {
    const pending = this.#pending.get(inbox);

    this.#pending.delete(inbox);
    clearTimeout(pending?.timer);
    return pending;
  }

  #receive(message: Msg): void {
    const pending = this.#take(message.subject);
    if (!pending) return;

    try {
      // The server's own "no responders" has no body.
      const text = message.string();
      if (text === '') throw new Error('JetStream does not answer');

      const reply: Reply = JSON.parse(text);
      if (reply.error) throw new JetStreamApiError(reply.error);
      pending.resolve(reply);
    } catch (error) {
      pending.reject(error);
    }
  }

  readonly #timeOut = (inbox: string) =>
    this.#take(inbox)?.reject(new Error('JetStream did not answer in time'));

  #failAll(error: Error): void {
    for (const [inbox] of this.#pending.entries()) this.#take(inbox)?.reject(error);
  }
}

const all = new WeakMap<Bus, StoreRequests>();

export function requestsOf(bus: Bus): StoreRequests {
  if (!all.has(bus)) all.set(bus, new StoreRequests(bus));
  return all.get(bus) as StoreRequests;
}
