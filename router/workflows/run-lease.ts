import type { Stored } from '../../bus/jetstream/bucket.js';
import { NEW } from '../../bus/jetstream/store.js';
import { steadyNow } from '../../util/clock.js';
import { jsonSize } from '../../util/json.js';
import type { Effect } from '../../workflows/effects.js';
import type { SnapshotState } from '../context/snapshot.js';
import type { WithQuotes } from '../secrets/quotes.js';
import {
  type EffectRecord,
  effectKey,
  effectsOf,
  RENEW_MS,
  type RunRecord,
  runKey,
  STORING_MS,
  snapshotKey,
} from './run-record.js';
import type { RunStore } from './run-store.js';

/** Room for a message's subject and headers. */
const ENVELOPE_BYTES = 1024;

const soon = () => performance.now() + STORING_MS;

/** An undo that does not fit the store would not fit a message to its runner either. */
function withinLimit(effect: WithQuotes<Effect>, room: number): WithQuotes<Effect> {
  if (jsonSize(effect) <= room) return effect;

  const { sent, undo } = effect;
  return {
    ...effect,
    quotes: undefined,
    sent: sent && { ...sent, draft: undefined },
    undo: undo && { skill: undo.skill },
    error: { code: 'PAYLOAD_TOO_LARGE', message: 'The input of its undo is too large to store.' },
  };
}

/** One router's hold on a run. Every write is refused once another has taken the run over. */
export class RunLease {
  isLost = false;
  record: RunRecord;
  #last: (Stored<RunRecord> & { written?: boolean }) | undefined;
  #writing: Promise<unknown> = Promise.resolve();
  #isRenewing = false;
  #snapshot: SnapshotState | undefined;
  readonly #unsaved = new Map<string, Effect>();
  readonly #timer = setInterval(() => this.#renew(), RENEW_MS).unref();

  constructor(
    private readonly store: RunStore,
    record: RunRecord,
    stored: Stored<RunRecord>,
  ) {
    this.record = record;
    this.#last = stored;
  }

  /** Stops renewing. Unless the run has ended, a router then takes it over. */
  release(): void {
    clearInterval(this.#timer);
  }

  /** Goes to the store with the next renewal. */
  note(fields: Partial<RunRecord>): void {
    this.record = { ...this.record, ...fields };
  }

  /** False if the run is lost, or the store is away. */
  write(fields: Partial<RunRecord> = {}, deadline = soon()): Promise<boolean> {
    const written = this.#writing.then(async () => {
      const next = { ...this.record, ...fields, at: steadyNow() };
      const ifHeld = (it?: RunRecord) => (it?.holder === next.holder ? next : undefined);

      this.#last = await this.store.runs.update(runKey(next.run_id), ifHeld, deadline, this.#last);
      this.isLost ||= this.#last?.written === false;

      if (this.#last?.written) this.note(fields);
      return this.#last?.written === true;
    });

    this.#writing = written;
    return written;
  }

  /** Asks the store, since a router that was frozen cannot tell by itself. */
  async isHeld(): Promise<boolean> {
    const { run_id, holder } = this.record;
    const stored = await this.store.runs.get(runKey(run_id), soon());

    this.isLost ||= stored !== undefined && stored.value?.holder !== holder;
    return stored !== undefined && !this.isLost;
  }

  /**
   * Only if this gives true may the step be sent. The effect is written before the run is read, and
   * whoever takes over writes the run before reading its effects, so one of the two sees the other.
   */
  async announce(effect: Effect): Promise<boolean> {
    return (await this.#put(effect, NEW)) && this.isHeld();
  }

  /** Stores it unless it is the one that was stored last. */
  async keepSnapshot(state: SnapshotState | undefined): Promise<boolean> {
    if (!state || state === this.#snapshot) return true;
    if (this.isLost) return false;

    const { run_id, agent } = this.record;
    const options = { agent, isUnderWay: true, deadline: soon() };
    const stored = await this.store.snapshots.write(snapshotKey(run_id), () => state, options);

    if (stored?.ok) this.#snapshot = state;
    return stored?.ok === true;
  }

  /** What cannot be stored now is tried again by `flush`. */
  async save(effect: Effect): Promise<void> {
    // One failure is enough: with the store away, each further wait would hold up an undo.
    const isSaved = await this.#put(effect, undefined, this.#unsaved.size > 0 ? 0 : soon());

    if (isSaved) this.#unsaved.delete(effect.label);
    else this.#unsaved.set(effect.label, effect);
  }

  async flush(): Promise<boolean> {
    for (const effect of this.#unsaved.values()) if (!(await this.#put(effect))) return false;

    this.#unsaved.clear();
    return true;
  }

  async #put(effect: Effect, guess?: Stored<EffectRecord>, deadline = soon()): Promise<boolean> {
    if (this.isLost) return false;

    const { run_id, generation, agent } = this.record;
    const room = this.store.bus.maxPayload - ENVELOPE_BYTES;
    const record = { ...withinLimit(effect, room), generation };
    let isFirst = false;

    function unlessLater(known: EffectRecord | undefined) {
      isFirst = known === undefined;
      return known && known.generation > generation ? undefined : record;
    }

    const key = effectKey(run_id, effect.label);
    const options = { agent, isUnderWay: true, deadline, guess };
    const written = await this.store.effects.write(key, unlessLater, options);
    const stored = written?.ok ? written.data : undefined;
    this.isLost ||= stored?.written === false;

    // A result with nothing before it may have come after another router purged the run.
    if (isFirst && effect.state !== 'sent') await this.isHeld();
    return stored?.written === true;
  }

  /** After a loss: removes what this holder wrote for a run that another has already purged. */
  async tidy(): Promise<void> {
    const { run_id } = this.record;
    const stored = await this.store.runs.get(runKey(run_id));
    if (!stored || stored.value) return;

    await this.store.effects.purge(effectsOf(run_id));
    await this.store.snapshots.purge(snapshotKey(run_id));
  }

  async #renew(): Promise<void> {
    if (this.#isRenewing || this.isLost) return;

    this.#isRenewing = true;
    await this.write({}, 0);
    this.#isRenewing = false;
  }
}
