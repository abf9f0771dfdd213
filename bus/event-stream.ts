import {
  JetStreamApiCodes,
  JetStreamApiError,
  jetstreamManager,
  type StreamInfo,
} from '@nats-io/jetstream';
import { nanos } from '@nats-io/transport-node';
import type { Bus } from './connection.js';
import { subjects } from './subjects.js';

export const EVENT_STREAM = 'skillmesh_events';

const MAX_AGE_MS = 7 * 24 * 60 * 60 * 1000;
const MAX_BYTES = 1024 ** 3;

const streamsOf = async (bus: Bus) =>
  (await jetstreamManager(bus.nats, { checkAPI: false })).streams;

/** Undefined until a router has made the stream. */
export async function eventStreamInfo(bus: Bus): Promise<StreamInfo | undefined> {
  try {
    return await (await streamsOf(bus)).info(EVENT_STREAM);
  } catch (error) {
    if (error instanceof JetStreamApiError && error.code === JetStreamApiCodes.StreamNotFound) {
      return undefined;
    }
    throw error;
  }
}

/** A stream that is already there is left as its operator set it. */
export async function ensureEventStream(bus: Bus): Promise<void> {
  if (await eventStreamInfo(bus)) return;

  // It captures events alone: on a request subject, its ack would be taken for the answer.
  await (await streamsOf(bus)).add({
    name: EVENT_STREAM,
    subjects: [subjects.events('>')],
    max_age: nanos(MAX_AGE_MS),
    max_bytes: MAX_BYTES,
  });
}
