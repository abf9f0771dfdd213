import { JetStreamApiCodes, JetStreamApiError, jetstreamManager } from '@nats-io/jetstream';
import { nanos } from '@nats-io/transport-node';
import type { Bus } from './connection.js';
import { subjects } from './subjects.js';

export const EVENT_STREAM = 'skillmesh_events';

const MAX_AGE_MS = 7 * 24 * 60 * 60 * 1000;
const MAX_BYTES = 1024 ** 3;

/** A stream that is already there is left as its operator set it. */
export async function ensureEventStream(bus: Bus): Promise<void> {
  const { streams } = await jetstreamManager(bus.nats, { checkAPI: false });

  try {
    await streams.info(EVENT_STREAM);
  } catch (error) {
    if (!(error instanceof JetStreamApiError && error.code === JetStreamApiCodes.StreamNotFound)) {
      throw error;
    }

    // It captures events alone: on a request subject, its ack would be taken for the answer.
    await streams.add({
      name: EVENT_STREAM,
      subjects: [subjects.events('>')],
      max_age: nanos(MAX_AGE_MS),
      max_bytes: MAX_BYTES,
    });
  }
}
