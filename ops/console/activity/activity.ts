import { LRUCache } from 'lru-cache';
import type { Bus } from '../../../bus/connection.js';
import { readEvents } from '../../../bus/event-reader.js';
import { type CallEvent, isCallEvent, type MeshEvent } from '../../../contracts/events.js';
import { Feed } from './feed.js';
import { Recent } from './recent.js';
import { HISTORY_MS, Series } from './series.js';

const MOST_CHARTED_SKILLS = 64;

interface SkillSeries {
  series: Series;
  /** Earlier calls are read from the stream, and later ones are added as they come. */
  since: number;
  filled: Promise<void>;
}

/** All that the console knows from the events. */
export class Activity {
  readonly feed = new Feed();
  readonly recent = new Recent();
  readonly #series = new Series();
  readonly #ofSkills = new LRUCache<string, SkillSeries>({ max: MOST_CHARTED_SKILLS });
  #latest = { time: 0, readAt: 0 };

  constructor(private readonly bus: Bus) {}

  add(event: MeshEvent): void {
    const now = Date.now();
    // A router's clock may be ahead of this one.
    const time = Math.min(Date.parse(event.time), now);
    if (Number.isNaN(time)) return;

    this.#latest = { time, readAt: now };
    this.feed.add(event);
    this.recent.add(event, time, now);
    if (isCallEvent(event)) this.#chart(event, time);
  }

  /** How old the events are that it is reading just now. */
  get behindMs(): number {
    const { time, readAt } = this.#latest;
    return Date.now() - readAt < 250 ? readAt - time : 0;
  }

  /** That of the whole mesh, or of one skill. */
  async series(skill?: string): Promise<Series> {
    if (!skill) return this.#series;

    const charted = this.#ofSkills.get(skill) ?? this.#beginCharting(skill);
    await charted.filled;
    return charted.series;
  }

  #chart(call: CallEvent, time: number): void {
    this.#series.add(call, time);

    const charted = this.#ofSkills.peek(call.skill ?? '');
    if (charted && time >= charted.since) charted.series.add(call, time);
  }

  #beginCharting(skill: string): SkillSeries {
    const [series, since] = [new Series(), Date.now()];
    const past = readEvents(this.bus, {
      skill,
      since: new Date(since - HISTORY_MS),
      follow: false,
    });

    async function fill() {
      for await (const event of past) {
        const time = Date.parse(event.time);
        if (isCallEvent(event) && time < since) series.add(event, time);
      }
    }

    const charted = { series, since, filled: fill() };
    this.#ofSkills.set(skill, charted);
    charted.filled.catch(() => this.#ofSkills.delete(skill));
    return charted;
  }
}
