import { setTimeout as delay } from 'node:timers/promises';
import type { JsMsg, StreamInfo } from '@nats-io/jetstream';
import { messageOf, SetupError } from '../../contracts/errors.js';
import type { MeshEvent } from '../../contracts/messages/events.js';
import { isObject } from '../../util/json.js';
import { tryParseJson } from '../../util/json-text.js';
import type { Bus } from '../connection/connection.js';
import { type Position, readStream } from '../jetstream/read-stream.js';
import { isDenial } from '../messaging/messages.js';
import { subjects } from '../subjects.js';
import { EVENT_STREAM, eventStreamInfo } from './stream.js';

const RETRY_MS = 250;

export interface ReadOptions {
  /** Replays from here. Without it, only what happens from now on is read. */
  since?: Date;
  /** Ends before the first event that was stored at this time or later. */
  until?: Date;
  follow: boolean;
  skill?: string;
  /** Called once the reader is in place, after which no new event can be missed. */
  onStart?(): void;
}

/** The events in a message. A malformed message gives none, so that it cannot stop a reader. */
export const eventsIn = (message: Pick<JsMsg, 'string'>) =>
  [tryParseJson(message.string())].flat().filter(isObject) as MeshEvent[];

export function refuse(error: unknown): never {
  if (isDenial(error)) throw new SetupError("Reading events takes an operator's credentials.");
  throw new SetupError(`Cannot read the events: ${messageOf(error)}.`);
}

export const messagesFrom = (bus: Bus, from: Position, filter: string, follow = false) =>
  readStream(bus, { stream: EVENT_STREAM, subjects: filter, from, follow, batch: 64 });

/** Stored events, in order. A follower outlasts a restart of the server, and misses none. */
export async function* readEvents(bus: Bus, options: ReadOptions): AsyncGenerator<MeshEvent> {
  const filter = options.skill ? subjects.events('*.*', options.skill) : subjects.events('>');

  let known: StreamInfo | undefined = await eventStreamInfo(bus).catch(refuse);
  let position: Position = options.since
    ? { opt_start_time: options.since.toISOString() }
    : { opt_start_seq: (known?.state.last_seq ?? 0) + 1 };
  options.onStart?.();

  do {
    try {
      const stream = await eventStreamInfo(bus);

      // Sequences start again in a stream that was made anew.
      if (stream && known && stream.created !== known.created) position = { opt_start_seq: 1 };
      known = stream ?? known;

      for await (const message of stream
        ? messagesFrom(bus, position, filter, options.follow)
        : []) {
        if (options.until && message.time >= options.until) return;

        position = { opt_start_seq: message.seq + 1 };
        yield* eventsIn(message);
      }
    } catch (error) {
      if (!options.follow) refuse(error);
    }
  } while (options.follow && (await delay(RETRY_MS, true)));
}
