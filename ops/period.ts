import type { Bus } from '../bus/connection.js';
import { readEvents } from '../bus/event-reader.js';
import type { MeshEvent } from '../contracts/events.js';

/** Routers store their events side by side, so the stream is only nearly in the order of time. */
const LATE_MS = 60_000;

export interface Period {
  since: Date;
  until: Date;
}

/** Gives a reader each stored event of the period. It ends however fast new ones come. */
export async function readPeriod(
  bus: Bus,
  { since, until }: Period,
  reader: { add(event: MeshEvent): void },
): Promise<void> {
  const [first, last] = [since.toISOString(), until.toISOString()];
  const surelyPast = new Date(Math.min(until.getTime() + LATE_MS, Date.now() + 1000)).toISOString();

  for await (const event of readEvents(bus, { since, follow: false })) {
    if (event.time > surelyPast) return;
    if (event.time >= first && event.time <= last) reader.add(event);
  }
}
