import type { Bus } from '../connection/connection.js';
import { readStream } from '../jetstream/read-stream.js';
import { requestsOf } from '../jetstream/requests.js';
import { AUDIT, auditSubjects } from './stream.js';

const WAIT_MS = 5000;

export interface AuditMessage {
  seq: number;
  subject: string;
  time: Date;
  text: string;
}

/** One message, as the stream's leader has it. */
export async function auditMessage(
  bus: Bus,
  which: { seq: number; next_by_subj: string } | { last_by_subj: string },
): Promise<AuditMessage | undefined> {
  const found = await requestsOf(bus).getMessage(AUDIT, which);
  return found && { ...found, time: new Date(found.time), text: found.body.toString() };
}

/** Yields the messages from `first` on, at least as far as `last`. Throws if the store goes away. */
export async function* messagesFrom(
  bus: Bus,
  first: number,
  last: number,
): AsyncGenerator<AuditMessage> {
  const silence = new AbortController();
  const timer = setTimeout(() => silence.abort(new Error('JetStream does not answer')), WAIT_MS);
  let next = first;

  try {
    for await (const message of readStream(bus, {
      stream: AUDIT,
      subjects: auditSubjects.all,
      from: { opt_start_seq: first },
      batch: 256,
      signal: silence.signal,
    })) {
      const { seq, subject, time } = message;
      timer.refresh();

      next = seq + 1;
      yield { seq, subject, time, text: message.string() };
    }
  } finally {
    clearTimeout(timer);
  }

  // Those came from any replica, which may not have the newest messages yet. The leader has.
  while (next <= last) {
    const message = await auditMessage(bus, { seq: next, next_by_subj: auditSubjects.all });
    if (!message) return;

    next = message.seq + 1;
    yield message;
  }
}
