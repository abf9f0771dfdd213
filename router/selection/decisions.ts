import type { Bus } from '../../bus/connection/connection.js';
import { keyOf } from '../../bus/jetstream/bucket.js';
import { NEW, Store } from '../../bus/jetstream/store.js';
import type { Principal } from '../../contracts/messages/user.js';
import { sha256 } from '../../util/json.js';

/** If this many writes are pending, a further call is not recorded. */
const MOST_UNWRITTEN = 1000;

export interface Decision {
  trace_id?: string;
  /** Left out where mesh.yaml says to keep none. */
  request?: string;
  /** The skill that was last called with this decision's id. */
  called?: string;
}

const keyFor = ({ agent, user }: Principal, id: string) =>
  user ? keyOf(agent, sha256(user.id), id) : keyOf(agent, id);

/** What feedback needs to know of a `find`, whichever router gets it. Each agent and user has their own. */
export class Decisions {
  readonly store: Store<Decision>;
  readonly #unwritten = new Map<string, Promise<unknown>>();

  constructor(bus: Bus) {
    this.store = new Store(bus, { name: 'skillmesh_decisions' });
  }

  add(who: Principal, id: string, decision: Decision): Promise<unknown> {
    return this.store.write(keyFor(who, id), () => decision, { agent: who.agent, guess: NEW });
  }

  async noteCall(who: Principal, id: string, called: string): Promise<void> {
    const key = keyFor(who, id);
    if (this.#unwritten.size >= MOST_UNWRITTEN) return;

    const writing = this.store.update(key, (it) =>
      it && it.called !== called ? { ...it, called } : undefined,
    );
    this.#unwritten.set(key, writing);

    await writing;
    if (this.#unwritten.get(key) === writing) this.#unwritten.delete(key);
  }

  /** Undefined if the store cannot be reached. */
  async get(who: Principal, id: string) {
    const key = keyFor(who, id);
    await this.#unwritten.get(key);
    return this.store.get(key);
  }
}
