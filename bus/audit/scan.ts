import type { Bus } from '../connection/connection.js';
import { jetstreamOf } from '../jetstream/streams.js';
import { AUDIT } from './stream.js';

/** The server removes the consumer of a router that has died after this time. */
const IDLE_MS = 30_000;
const WAIT_MS = 5000;

export interface AuditMessage {
  seq: number;
  subject: string;
  time: Date;
  text: string;
}

/** Yields the messages from a sequence number on, up to the last. Throws if the store goes away. */
export async function* messagesFrom(bus: Bus, seq: number): AsyncGenerator<AuditMessage> {
  const options = { opt_start_seq: seq, inactive_threshold: IDLE_MS };
  const consumer = await jetstreamOf(bus).consumers.get(AUDIT, options);

  try {
    if ((await consumer.info(true)).num_pending === 0) return;

    const messages = await consumer.consume({ max_messages: 256 });
    const timer = setTimeout(() => messages.stop(new Error('JetStream does not answer')), WAIT_MS);

    try {
      for await (const message of messages) {
        const { seq, subject, time, info } = message;
        timer.refresh();

        yield { seq, subject, time, text: message.string() };
        if (info.pending === 0) return;
      }
      throw new Error('the connection is closed');
    } finally {
      clearTimeout(timer);
      messages.stop();
    }
  } finally {
    await consumer.delete().catch(() => {});
  }
}
