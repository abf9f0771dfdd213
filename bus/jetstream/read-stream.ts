import { setTimeout as delay } from 'node:timers/promises';
import type { ConsumerMessages, JsMsg } from '@nats-io/jetstream';
import type { Bus } from '../connection/connection.js';
import { jetstreamOf } from './streams.js';

/** The server removes the consumer of a process that has died after this time. */
const IDLE_MS = 60_000;
const MOST_TRIES = 20;
const RETRY_MS = 50;

export type Position = { opt_start_time: string } | { opt_start_seq: number };

export interface StreamRead {
  stream: string;
  subjects: string;
  from: Position;
  /** How many messages may be on their way at once. */
  batch: number;
  /** Waits for new messages, and does not end at the last one. */
  follow?: boolean;
  signal?: AbortSignal;
}

class ConsumerUnreachable extends Error {
  override message = 'JetStream does not answer';
}

/**
 * In a cluster, a new consumer may be placed on another server. If we ask it for messages before our
 * own server knows of it, nobody answers, and the client library waits half a minute to ask again.
 */
async function stopIfUnreachable(messages: ConsumerMessages): Promise<void> {
  for await (const { type } of messages.status())
    if (type === 'no_responders') messages.stop(new ConsumerUnreachable());
}

async function* throughOneConsumer(bus: Bus, read: StreamRead): AsyncGenerator<JsMsg> {
  const { stream, subjects, from, batch, follow, signal } = read;
  const consumer = await jetstreamOf(bus).consumers.get(stream, {
    ...from,
    filter_subjects: subjects,
    inactive_threshold: IDLE_MS,
  });

  try {
    if (!follow && (await consumer.info(true)).num_pending === 0) return;
    signal?.throwIfAborted();

    const messages = await consumer.consume({ max_messages: batch });
    const abort = () => messages.stop(signal?.reason);
    const forget = bus.onConnectionChange(() =>
      messages.stop(new Error('the connection was lost')),
    );
    signal?.addEventListener('abort', abort);
    void stopIfUnreachable(messages);

    try {
      for await (const message of messages) {
        yield message;
        if (!follow && message.info.pending === 0) return;
      }
      throw new Error('the connection is closed');
    } finally {
      signal?.removeEventListener('abort', abort);
      forget();
      messages.stop();
    }
  } finally {
    // This is not awaited, so that a server that has gone cannot hold the reader up.
    consumer.delete().catch(() => {});
  }
}

/**
 * Yields a stream's messages in order, each once. Throws if the connection changes or the store
 * goes away. A follower must start again by itself, since the stream may have been made anew.
 */
export async function* readStream(bus: Bus, read: StreamRead): AsyncGenerator<JsMsg> {
  let { from } = read;

  for (let failures = 0; ; ) {
    try {
      for await (const message of throughOneConsumer(bus, { ...read, from })) {
        // A replica that is behind starts at its own end, which may be before the position.
        if ('opt_start_seq' in from && message.seq < from.opt_start_seq) continue;

        from = { opt_start_seq: message.seq + 1 };
        failures = 0;
        yield message;
      }
      return;
    } catch (error) {
      const mayRetry = error instanceof ConsumerUnreachable && !read.follow;
      if (!mayRetry || ++failures === MOST_TRIES) throw error;
      await delay(RETRY_MS);
    }
  }
}
