import type { Warning } from '../../contracts/answer.js';
import { newId } from '../../contracts/ids.js';
import type { JsonObject } from '../../contracts/json.js';
import { valueAt } from '../../contracts/schema/walk.js';
import type { Place, Zone, ZoneRecord } from './zone.js';
import { PATIENCE_MS } from './zones.js';

/** One call's dealings with its task. */
export class Visit {
  /** The keys that it may read, as they were when it began. */
  readonly task: JsonObject;
  /** What it leaves in its skill zone. */
  notes: JsonObject | undefined;
  readonly #stamp = newId();
  #writes = 0;

  constructor(
    private readonly zone: Zone,
    readonly place: Place,
    readonly seen: ZoneRecord,
    reads: readonly string[],
    private readonly by: { writer: string; trace_id: string; call_id: string },
  ) {
    const present = reads.filter((key) => Object.hasOwn(seen.values, key));
    this.task = Object.fromEntries(present.map((key) => [key, seen.values[key]]));
  }

  /** Writes nothing, and says so, if the task has ended or anyone else has changed a `guarded` key. */
  async write(values: JsonObject, guarded = Object.keys(values)): Promise<Warning | undefined> {
    const { zone, place, seen, by } = this;

    const isChanged = ({ epoch, stamps }: ZoneRecord, key: string) => {
      const stamp = valueAt(stamps, [key]);
      const isKnown = stamp === valueAt(seen.stamps, [key]) || `${stamp}`.startsWith(this.#stamp);
      return epoch !== seen.epoch || !isKnown;
    };

    const stamp = `${this.#stamp}.${++this.#writes}`;
    const conflicts = (record: ZoneRecord) => guarded.filter((key) => isChanged(record, key));
    const deadline = performance.now() + PATIENCE_MS;

    const written = await zone.write(place, { values, stamp, by, conflicts }, deadline);
    if (written.ok) return undefined;

    const { code, message } = written.error;
    return { code: code === 'CONTEXT_CONFLICT' ? code : 'CONTEXT_NOT_WRITTEN', message };
  }
}
