import { type Static, Type } from '@sinclair/typebox';
import { EVENT_TYPES, ID_FIELDS, type MeshEvent } from '../../../contracts/messages/events.js';
import type { JsonObject } from '../../../util/json.js';

const KEPT = 10_000;
const MOST_SENT = 200;

const KNOWN_TYPES = new Set(EVENT_TYPES);
const SEARCHED = [
  'type',
  'skill',
  'version',
  'agent',
  'user',
  'error_code',
  'runner_id',
  ...ID_FIELDS,
];

export const FeedRequest = Type.Partial(
  Type.Object({
    /** A type such as `call.failed`, or a group such as `runner`. */
    type: Type.String({ maxLength: 64 }),
    skill: Type.String({ maxLength: 256 }),
    /** Each word must be part of a name, a code or an id. */
    text: Type.String({ maxLength: 512 }),
    /** The `cursor` of an earlier page, to get only what came since. */
    after: Type.Number(),
  }),
);
export type FeedRequest = Static<typeof FeedRequest>;

export interface FeedPage {
  /** The newest first. */
  events: MeshEvent[];
  /** More matched than are sent. */
  more: boolean;
  cursor: number;
}

interface Entry {
  place: number;
  event: MeshEvent;
}

function matcher({ type, skill, text = '' }: FeedRequest) {
  const words = text.toLowerCase().match(/\S+/g) ?? [];

  return (event: MeshEvent & JsonObject) => {
    if (type && !`${event.type}.`.startsWith(`${type}.`)) return false;
    if (skill && event.skill !== skill) return false;
    if (words.length === 0) return true;

    const names = SEARCHED.map((field) => event[field]).join(' ');
    return words.every((word) => names.toLowerCase().includes(word));
  };
}

/**
 * The latest events. Each type has its own limit, so a flood of one type does not push out the
 * others.
 */
export class Feed {
  readonly #kinds = new Map<string, Entry[]>();
  #place: number;

  /**
   * Positions start from `since`, so they are higher than those of an earlier feed or an earlier
   * console process.
   */
  constructor(since: Date) {
    this.#place = since.getTime() * 1000;
  }

  add(event: MeshEvent): void {
    const kind = KNOWN_TYPES.has(event.type) ? event.type : 'other';
    const entries = this.#kinds.get(kind) ?? [];
    this.#kinds.set(kind, entries);

    // Captured inputs and outputs are not kept here, since they can be large. The trace view still
    // shows them.
    const hasValues = 'input' in event || 'output' in event;
    const kept = hasValues ? { ...event, input: undefined, output: undefined } : event;

    if (entries.push({ place: ++this.#place, event: kept }) > KEPT * 1.1) {
      entries.splice(0, entries.length - KEPT);
    }
  }

  prepend(earlier: Feed): void {
    for (const [kind, entries] of earlier.#kinds) {
      this.#kinds.set(kind, entries.concat(this.#kinds.get(kind) ?? []).slice(-KEPT));
    }
  }

  page(request: FeedRequest): FeedPage {
    const { after = 0 } = request;
    const matches = matcher(request);

    function latestIn(entries: Entry[]): Entry[] {
      const found: Entry[] = [];

      for (const entry of entries.toReversed()) {
        if (entry.place <= after || found.length > MOST_SENT) break;
        if (matches(entry.event)) found.push(entry);
      }
      return found;
    }

    const found = [...this.#kinds.values()].flatMap(latestIn).sort((a, b) => b.place - a.place);
    return {
      events: found.slice(0, MOST_SENT).map(({ event }) => event),
      more: found.length > MOST_SENT,
      cursor: this.#place,
    };
  }
}
