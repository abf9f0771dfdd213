import { toJson } from '../../util/json-text.js';
import type { Bus } from '../connection/connection.js';
import { isConflict } from '../jetstream/bucket.js';
import { writerOf } from '../jetstream/stream-writer.js';
import { bytesOf } from '../storage/charge.js';
import { type Level, quotasOf } from '../storage/quotas.js';
import { isFull, NoRoom, storeFull } from '../storage/refusals.js';
import { storageOf } from '../storage/storage.js';
import { AUDIT, ensureAuditStream, type StoredEnd, type StoredStart } from './stream.js';

/** Whose quota a message counts against, and how full it may make the store. Without a level, to the brim. */
export interface Room {
  agent?: string;
  level?: Level;
}

export interface Message {
  subject: string;
  value: StoredStart | StoredEnd;
  /** As for `HeaderText`. A message that they rule out as a repeat counts as stored. */
  headers: string;
}

/** Makes one try at storing a message. It throws `NoRoom`, or another error if it may have been stored. */
export async function append(bus: Bus, { subject, value, headers }: Message, room: Room) {
  const body = Buffer.from(toJson(value));
  const meter = quotasOf(bus).meter(AUDIT);
  const booking = await meter.book(room.agent, bytesOf(subject, body), undefined, room.level);

  try {
    await writerOf(bus, AUDIT).write({ subject, body, headers });
    booking.confirm();
  } catch (error) {
    booking.cancel();
    if (isConflict(error)) return;
    if (isFull(error))
      throw new NoRoom(storageOf(bus).refused({ store: AUDIT, failure: storeFull(AUDIT) }));

    // The server may have come back without its data.
    await ensureAuditStream(bus);
    throw error;
  }
}
