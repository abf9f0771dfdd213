import { timingSafeEqual } from 'node:crypto';
import type { Bus } from '../../bus/connection/connection.js';
import { keyOf } from '../../bus/jetstream/bucket.js';
import { Store } from '../../bus/jetstream/store.js';
import type { Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import { CONNECT_ID } from '../../contracts/messages/credential.js';
import { steadyNow } from '../../util/clock.js';
import { randomHex } from '../../util/ids.js';
import { storeAway } from './failures.js';
import { type Holder, slotOf } from './grant.js';

const LIFETIME_MS = 30 * 60_000;
const SLOT_DIGITS = 24;

/** Invites one holder to connect one credential. */
export interface Ticket {
  /** Its holder's slot, by which it is found, and then a secret. */
  id: string;
  credential: string;
  holder: Holder;
  expires_at: number;
}

/** Whether an id has the form of this holder's tickets. It may never have been issued. */
export const isIdFor = (credential: string, holder: Holder, id: string): boolean =>
  CONNECT_ID.test(id) && id.startsWith(slotOf(credential, holder).slice(0, SLOT_DIGITS));

const isLive = (ticket: Ticket | undefined, id: string): boolean =>
  ticket !== undefined &&
  timingSafeEqual(Buffer.from(ticket.id), Buffer.from(id)) &&
  steadyNow() < ticket.expires_at;

const expired = () =>
  failure('REQUEST_INVALID', 'This link has expired, or has been used.', {
    suggestion: 'Ask for a new one.',
  });

/**
 * Links, or the flows that browsers have begun from them. A holder has at most one of each for a
 * credential, so calls that keep failing add nothing to the store.
 */
export class Tickets<Extra = unknown> {
  readonly store: Store<Ticket & Extra>;

  constructor(
    bus: Bus,
    private readonly kind: 'link' | 'flow',
  ) {
    this.store = new Store(bus, { name: 'skillmesh_links' });
  }

  #keyOf(id: string): string {
    return keyOf(this.kind, id.slice(0, SLOT_DIGITS));
  }

  /** A link is given out again for half of its life. A flow always replaces the one before it. */
  async issue(
    about: Pick<Ticket, 'credential' | 'holder'> & Extra,
    deadline: number,
  ): Promise<Outcome<Ticket>> {
    const id = slotOf(about.credential, about.holder).slice(0, SLOT_DIGITS) + randomHex();
    const fresh = { ...about, id, expires_at: steadyNow() + LIFETIME_MS };
    const isReusable = (it?: Ticket) =>
      this.kind === 'link' && it && it.expires_at - steadyNow() > LIFETIME_MS / 2;

    const stored = await this.store.write(
      this.#keyOf(id),
      (it) => (isReusable(it) ? undefined : fresh),
      { agent: about.holder.agent, deadline },
    );
    return stored?.ok ? { ok: true, data: stored.data.value ?? fresh } : (stored ?? storeAway());
  }

  async find(id: string, deadline: number): Promise<Outcome<Ticket & Extra>> {
    const stored = await this.store.get(this.#keyOf(id), deadline);
    if (!stored) return storeAway();

    return stored.value && isLive(stored.value, id) ? { ok: true, data: stored.value } : expired();
  }

  /** Of several that try at once, one succeeds. */
  async spend(id: string, deadline: number): Promise<Outcome<undefined>> {
    const remove = (it?: Ticket) => (isLive(it, id) ? null : undefined);
    const stored = await this.store.update(this.#keyOf(id), remove, deadline);
    if (!stored) return storeAway();

    return stored.written ? { ok: true, data: undefined } : expired();
  }

  /** Ends the holder's ticket, whichever it is. */
  async withdraw(credential: string, holder: Holder, deadline: number): Promise<void> {
    await this.store.update(this.#keyOf(slotOf(credential, holder)), (it) => it && null, deadline);
  }
}
