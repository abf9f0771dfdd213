import type { Stored } from '../../bus/jetstream/bucket.js';
import type { Store } from '../../bus/jetstream/store.js';
import { distanceFromNow, steadyNow } from '../../util/clock.js';
import { HOLD_MS, type KeyRecord, type Sent } from './key-record.js';
import { isAsPlanned } from './planned-request.js';

/** A caller waits this long for its result to be stored. After that, the runner still has it. */
const FINISH_MS = 5000;

const RENEW_MS = HOLD_MS / 3;

type Start = Pick<KeyRecord, 'sent' | 'run' | 'audit' | 'policies'>;

/** One call's lease on a key. Every write is refused once another call has taken the key over. */
export class KeyLease {
  /** Whether another call has taken it over. */
  lost = false;
  /** Whether its latest write was refused for want of room. */
  foundNoRoom = false;
  /** How far the key's last holder had got. */
  readonly earlier: Start;
  readonly #holder: string | undefined;
  readonly #timer: NodeJS.Timeout;
  #planned: Sent | undefined;
  #last: Stored<KeyRecord> | undefined;
  #writing: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly store: Store<KeyRecord>,
    private readonly id: string,
    stored: Stored<KeyRecord>,
    planned: Sent | undefined,
  ) {
    const { holder, sent, run, audit, policies } = stored.value ?? {};

    this.#planned = sent?.id === planned?.id ? planned : undefined;
    this.earlier = { sent: this.#planned ? undefined : sent, run, audit, policies };
    this.#holder = holder;
    this.#last = stored;
    this.#timer = setInterval(() => this.#write(this.#dropPlan(), 0), RENEW_MS);
  }

  /**
   * The id under which this request is on record already, if it is. That holds for one request, and
   * only while the lease is so new that no other call can have taken it over.
   */
  takePlannedId(sent: Sent): string | undefined {
    const planned = this.#planned;
    this.#planned = undefined;

    const isValid = planned && !this.lost && distanceFromNow(planned.at) < RENEW_MS;
    return isValid && isAsPlanned(planned, sent) ? planned.id : undefined;
  }

  /** Only if this gives true may the request leave, or the workflow begin. */
  recordStart(start: Start, deadline: number): Promise<boolean> {
    return this.#write(start, deadline);
  }

  finish(done: KeyRecord['done'], policies = this.earlier.policies): Promise<boolean> {
    return this.#end({ holder: undefined, sent: undefined, done, policies });
  }

  /** Keeps what was sent on record, so that a repeat looks for its outcome. */
  leave(): Promise<boolean> {
    return this.#end({ holder: undefined, ...this.#dropPlan() });
  }

  free(): Promise<boolean> {
    return this.#end(null);
  }

  /** Takes a request off the record that was planned and has not left. */
  #dropPlan(): Partial<KeyRecord> {
    const planned = this.#planned;
    this.#planned = undefined;
    return planned ? { sent: undefined } : {};
  }

  #end(fields: Partial<KeyRecord> | null): Promise<boolean> {
    clearInterval(this.#timer);
    return this.#write(fields, performance.now() + FINISH_MS);
  }

  /** Sets these fields and renews the lease, or with null deletes the record. */
  #write(fields: Partial<KeyRecord> | null, deadline: number): Promise<boolean> {
    const ifHeld = (record: KeyRecord | undefined) =>
      record && record.holder === this.#holder
        ? fields && { ...record, at: steadyNow(), ...fields }
        : undefined;

    const written = this.#writing.then(async () => {
      const stored = await this.store.write(this.id, ifHeld, { deadline, guess: this.#last });
      const result = stored?.ok ? stored.data : undefined;
      this.foundNoRoom = stored?.ok === false;
      this.#last = result;
      this.lost ||= result?.written === false;
      return result?.written === true;
    });

    this.#writing = written;
    return written;
  }
}
