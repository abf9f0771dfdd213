import { setTimeout as delay } from 'node:timers/promises';
import type { Bus } from '../../../bus/connection.js';
import { readEvents } from '../../../bus/event-reader.js';
import type { MeshEvent } from '../../../contracts/events.js';
import { Activity } from './activity.js';
import { HISTORY_MS } from './series.js';

const IDLE_MS = 10 * 60_000;
/** Enough to read a quiet mesh's history, so that a first answer is not empty. */
const HEAD_START_MS = 400;

/** Follows the events only while a page asks, so a console that nobody looks at costs nothing. */
export class Watch {
  #current: Promise<Activity> | undefined;
  #askedAt = 0;
  #isOpen = true;
  readonly #listeners: ((event: MeshEvent) => void)[] = [];

  constructor(private readonly bus: Bus) {}

  /** Rejects if the events cannot be read, and tries again when it is next asked. */
  activity(): Promise<Activity> {
    this.#askedAt = Date.now();

    if (!this.#current) {
      const activity = new Activity(this.bus);
      const ended = this.#follow(activity).finally(() => (this.#current = undefined));
      this.#current = Promise.race([ended, delay(HEAD_START_MS)]).then(() => activity);
    }
    return this.#current;
  }

  onEvent(listener: (event: MeshEvent) => void): void {
    this.#listeners.push(listener);
  }

  close(): void {
    this.#isOpen = false;
  }

  async #follow(activity: Activity): Promise<void> {
    const isOpen = () => this.#isOpen;
    const events = readEvents(this.bus, {
      since: new Date(Date.now() - HISTORY_MS),
      // A follower waits for a closed connection for as long as this is true.
      get follow() {
        return isOpen();
      },
    });

    for await (const event of events) {
      if (Date.now() - this.#askedAt > IDLE_MS) return;
      if (typeof event.type !== 'string') continue;

      activity.add(event);
      for (const listener of this.#listeners) listener(event);
    }
  }
}
