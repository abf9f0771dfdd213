import type { Outcome } from '../contracts/answer.js';
import { failure } from '../contracts/errors.js';
import { isObject } from '../contracts/json.js';
import { HEARTBEAT_MS, MAX_BATCH } from '../contracts/limits.js';
import { asArray, Batcher } from './batcher.js';
import type { Bus } from './connection.js';
import type { Logger } from './logger.js';
import { type Message, publish, type Subscription, subscribe, tooLarge } from './messages.js';
import { isInbox, isOwnInbox } from './subjects.js';

export interface Responder {
  subjects: string[];
  queue?: string;
  batches?: boolean;
  /** Whether answers may go to this subject. By default, only to an inbox of the sender's. */
  repliesTo?(reply: string, subject: string): boolean;
  /** Whether this request's sender wants to hear, each second, that it is still being worked on. */
  wantsSigns?(request: unknown): boolean;
  /** Gives the answer to one request, or nothing to stay silent. */
  handle(request: Outcome, subject: string, reply?: string): Promise<object | undefined>;
}

const idOf = (request: unknown) => (isObject(request) ? request.id : undefined);

function batchFault(requests: unknown[]): string | undefined {
  if (requests.length === 0 || requests.length > MAX_BATCH) {
    return `A batch holds 1 to ${MAX_BATCH} requests.`;
  }

  const ids = new Set(requests.map(idOf));
  if (ids.size < requests.length || ids.has(undefined)) {
    return 'Each request in a batch needs an id of its own. None of them was run.';
  }
  return undefined;
}

/** Answers requests, alone or in batches. Closing it waits until all of them are answered. */
export function serve(bus: Bus, log: Logger, responder: Responder): Subscription {
  const { repliesTo = bus.checksIdentity ? isOwnInbox : isInbox } = responder;
  let open = 0;
  const unanswered = new Map<Message, number>();
  let onIdle: (() => void) | undefined;

  function encode(answer: object) {
    const text = JSON.stringify(answer);
    const bytes = Buffer.byteLength(text);
    if (bytes + 2 <= bus.maxPayload) return { text, bytes };

    const refusal = { id: idOf(answer), ...tooLarge('The answer', bytes, bus.maxPayload) };
    const short = JSON.stringify(refusal);
    return { text: short, bytes: Buffer.byteLength(short) };
  }

  async function answer(request: Outcome, message: Message, send: (answer: object) => void) {
    const { subject, reply } = message;
    const signs = request.ok && responder.wantsSigns?.(request.data);

    open++;
    if (signs) unanswered.set(message, (unanswered.get(message) ?? 0) + 1);

    try {
      const answered = await responder.handle(request, subject, reply);
      if (answered) send(answered);
    } catch (error) {
      log.error({ err: error, subject }, 'request_crashed');
      const crash = failure('OUTCOME_UNKNOWN', 'The mesh failed while handling this request.');
      send({ id: idOf(request.ok && request.data), ...crash });
    }

    const others = signs ? (unanswered.get(message) ?? 0) - 1 : undefined;
    if (others) unanswered.set(message, others);
    else if (signs) unanswered.delete(message);

    if (--open === 0) onIdle?.();
  }

  function receive(message: Message) {
    const { subject, reply, body } = message;
    if (reply && !repliesTo(reply, subject)) return log.warn({ subject }, 'reply_subject_refused');

    const sendText = (text: string) => reply && publish(bus, reply, text);
    const sendAlone = (answered: object) => sendText(encode(answered).text);

    if (!responder.batches || !body.ok || !Array.isArray(body.data)) {
      return void answer(body, message, sendAlone);
    }

    const fault = batchFault(body.data);
    if (fault) return void answer(failure('REQUEST_INVALID', fault), message, sendAlone);

    const answers = new Batcher(bus, (items) => sendText(asArray(items)));
    const sendInBatch = (answered: object) => answers.add(encode(answered));
    for (const data of body.data) void answer({ ok: true, data }, message, sendInBatch);
  }

  function giveSigns() {
    for (const { reply } of unanswered.keys()) if (reply) publish(bus, reply, '{"working":true}');
  }

  const signTimer = responder.wantsSigns && setInterval(giveSigns, HEARTBEAT_MS).unref();

  const subscriptions = responder.subjects.map((it) =>
    subscribe(bus, it, receive, responder.queue),
  );

  return {
    // Draining the connection itself would lose the answers that are still being worked on.
    async close() {
      await Promise.all(subscriptions.map((subscription) => subscription.close()));
      if (open > 0) await new Promise<void>((resolve) => (onIdle = resolve));
      clearInterval(signTimer);
      await new Promise(setImmediate);
    },
  };
}
