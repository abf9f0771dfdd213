import {
  createInbox,
  type Msg,
  PermissionViolationError,
  RequestError,
} from '@nats-io/transport-node';
import type { Failure, Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import { parseJson, toJson } from '../../util/json-text.js';
import { utf8 } from '../../util/text.js';
import type { Bus } from '../connection/connection.js';
import type { LocalMessage } from '../connection/loopback.js';
import { inboxOf, namesItsReceiver, senderOf } from '../subjects.js';
import { bytesIfOver } from './batcher.js';
import { LARGE_BYTES } from './window.js';

export interface Message {
  subject: string;
  reply: string | undefined;
  /** The server's hint that nobody was subscribed to the request that this answers. */
  noResponders: boolean;
  body: Outcome;
  bytes: number;
  /** When it was read from the connection. Set only if it has waited in the backlog. */
  arrivedAt?: number;
}

export interface Subscription {
  /** Stops listening, after handing over what the server has already sent. */
  close(): Promise<void>;
}

type Body = LocalMessage['data'];
type Arrival = Msg | LocalMessage;

const textOf = (data: Body) => (typeof data === 'string' ? data : utf8.decode(data));

function parse(data: Body): Outcome {
  try {
    return { ok: true, data: data.length === 0 ? {} : parseJson(textOf(data)) };
  } catch (error) {
    // The parser's own message quotes the body, which must stay out of logs.
    const position = /at position \d+/.exec(`${error}`);
    const where = position ? ` ${position[0]}` : '';
    return failure('REQUEST_INVALID', `The body is not valid JSON in UTF-8${where}.`);
  }
}

const toMessage = (message: Arrival, body = parse(message.data)): Message => ({
  subject: message.subject,
  reply: message.reply || undefined,
  noResponders: message.data.length === 0 && 'headers' in message && message.headers?.code === 503,
  body,
  bytes: message.data.length,
});

/** A reply subject for requests on this subject. */
export const newInbox = (subject: string): string => createInbox(inboxOf(subject));

export interface SubscribeOptions {
  queue?: string;
  /**
   * Lets large messages wait in the connection's backlog, so that small ones can overtake them. With
   * `requests`, one that does not fit there is delivered unparsed, with an error as its body.
   */
  large?: 'requests' | 'answers';
}

export function subscribe(
  bus: Bus,
  subject: string,
  receive: (message: Message) => void,
  { queue, large }: SubscribeOptions = {},
): Subscription {
  function addToBacklog(message: Arrival) {
    const [bytes, arrivedAt] = [message.data.length, performance.now()];
    const handOver = (body?: Outcome) => receive({ ...toMessage(message, body), arrivedAt });

    bus.backlog.add({
      sender: senderOf(message.subject),
      bytes,
      handle: () => bus.dispatcher.add(bytes, handOver),
      refuse: large === 'requests' ? handOver : undefined,
    });
  }

  const mustWait = ({ data }: Arrival) => large && data.length >= LARGE_BYTES;

  // A callback costs a fraction of what the async iterator does.
  const subscription = bus.nats.subscribe(subject, {
    queue,
    callback: (error, message) => {
      if (error) return;

      if (mustWait(message)) addToBacklog(message);
      else bus.dispatcher.add(message.data.length, () => receive(toMessage(message)));
    },
  });

  const loopback = namesItsReceiver(subject) ? bus.loopback : undefined;
  const leaveLoopback = loopback?.subscribe(subject, (message) =>
    mustWait(message) ? addToBacklog(message) : receive(toMessage(message)),
  );

  return {
    async close() {
      subscription.drain().catch(() => {});
      leaveLoopback?.();
      await bus.flush();
      loopback?.finish();
      await bus.backlog.caughtUp();
      bus.dispatcher.finish();
    },
  };
}

/** False if the message was certainly not sent. */
export function publish(bus: Bus, subject: string, data: string | Buffer, reply?: string): boolean {
  if (bus.loopback?.serves(subject)) {
    // The server's limit holds here too, so a skill behaves the same wherever it is hosted.
    if (typeof data === 'string' && bytesIfOver(data, bus.maxPayload)) return false;

    bus.loopback.publish({ subject, reply, data });
    return true;
  }
  if (!bus.connected) return false;

  try {
    bus.nats.publish(
      subject,
      typeof data === 'string' ? Buffer.from(data) : data,
      reply ? { reply } : undefined,
    );
    return true;
  } catch {
    return false;
  }
}

/** Resolves to the body of the first reply, and rejects if there is none. */
export async function request(bus: Bus, subject: string, data: Buffer, timeoutMs: number) {
  const reply = newInbox(subject);

  return bus.loopback?.serves(subject)
    ? textOf(await bus.loopback.request({ subject, reply, data }, timeoutMs))
    : (await bus.nats.request(subject, data, { timeout: timeoutMs, noMux: true, reply })).string();
}

export const tooLarge = (what: string, bytes: number, limit: number): Failure =>
  failure('PAYLOAD_TOO_LARGE', `${what} takes ${bytes} bytes, and the server allows ${limit}.`);

export const noRouter = (): Failure =>
  failure(
    'SKILL_UNAVAILABLE',
    'No router is running. Start "skillmesh dev" or "skillmesh router".',
  );

export const notConnected = (): Failure =>
  failure('SKILL_UNAVAILABLE', 'There is no connection to NATS, so nothing was sent.');

export const denied = (subject: string): Failure =>
  failure('FORBIDDEN', `These credentials have no right to ${subject}.`, {
    suggestion:
      'Use the credentials of that role and name. On the command line, an agent adds --agent NAME, and an operator adds --operator NAME or lists with --all. After an upgrade, "skillmesh auth init" renews the rights.',
  });

export const isDenial = (error: unknown): boolean =>
  error instanceof PermissionViolationError || (error instanceof Error && isDenial(error.cause));

interface AskOptions {
  timeoutMs?: number;
  /** The error for a timeout, where the default, which is retryable, would be unsafe. */
  onTimeout?(): Failure;
}

/** Sends one request to a router, and never rejects. An agent's calls are batched by `Caller` instead. */
export async function ask<Data>(
  bus: Bus,
  subject: string,
  body: object,
  { timeoutMs = 10_000, onTimeout }: AskOptions = {},
): Promise<Outcome<Data>> {
  const payload = Buffer.from(toJson(body));
  if (payload.length > bus.maxPayload)
    return tooLarge('The request', payload.length, bus.maxPayload);
  if (!bus.connected) return notConnected();

  try {
    return parseJson(await request(bus, subject, payload, timeoutMs));
  } catch (error) {
    if (error instanceof RequestError && error.isNoResponders()) return noRouter();
    if (isDenial(error)) return denied(subject);
    return (
      onTimeout?.() ?? failure('SKILL_UNAVAILABLE', `No router answered within ${timeoutMs} ms.`)
    );
  }
}
