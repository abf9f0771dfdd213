import { nanos } from '@nats-io/transport-node';
import type { Bus } from './connection.js';
import { ensureStream, streamInfo } from './streams.js';
import { subjects } from './subjects.js';

export const EVENT_STREAM = 'skillmesh_events';

const MAX_AGE_MS = 7 * 24 * 60 * 60 * 1000;
const MAX_BYTES = 1024 ** 3;

/** Undefined until a router has made the stream. */
export const eventStreamInfo = (bus: Bus) => streamInfo(bus, EVENT_STREAM);

/** It captures no request subject, where its ack would be taken for the answer. */
export const ensureEventStream = (bus: Bus) =>
  ensureStream(bus, {
    name: EVENT_STREAM,
    subjects: [subjects.events('>'), subjects.eventIndex],
    max_age: nanos(MAX_AGE_MS),
    max_bytes: MAX_BYTES,
  });
