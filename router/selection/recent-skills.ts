import type { Bus } from '../../bus/connection/connection.js';
import { keyOf } from '../../bus/jetstream/bucket.js';
import { Store } from '../../bus/jetstream/store.js';
import type { Principal } from '../../contracts/messages/user.js';
import { sha256 } from '../../util/json.js';

const MOST_SKILLS = 8;
/** A busy session is written no more often than this. */
const GATHER_MS = 100;
/** If this many sessions wait to be written, a use in a further session is not recorded. */
const MOST_UNWRITTEN = 1000;

const latestFirst = (...lists: string[][]) => [...new Set(lists.flat())].slice(0, MOST_SKILLS);

const keyFor = ({ agent, user }: Principal, session: string) =>
  user ? keyOf(agent, sha256(user.id), sha256(session)) : keyOf(agent, sha256(session));

/** The skills that each session has used lately, shared by all routers. */
export class RecentSkills {
  readonly store: Store<string[]>;
  readonly #unwritten = new Map<string, string[]>();

  constructor(bus: Bus) {
    this.store = new Store(bus, { name: 'skillmesh_recent_skills' });
  }

  /** Never waits. */
  note(who: Principal, session: string, skill: string): void {
    const key = keyFor(who, session);
    const waiting = this.#unwritten.get(key);
    if (!waiting && this.#unwritten.size >= MOST_UNWRITTEN) return;

    this.#unwritten.set(key, latestFirst([skill], waiting ?? []));
    if (!waiting) this.#writeSoon(who.agent, key);
  }

  /** The latest first. */
  async of(who: Principal, session: string): Promise<string[]> {
    const key = keyFor(who, session);
    const waiting = this.#unwritten.get(key) ?? [];
    return latestFirst(waiting, (await this.store.get(key))?.value ?? []);
  }

  #writeSoon(agent: string, key: string): void {
    setTimeout(async () => {
      const skills = this.#unwritten.get(key) ?? [];
      await this.store.write(key, (before = []) => latestFirst(skills, before), { agent });

      if (this.#unwritten.get(key) === skills) this.#unwritten.delete(key);
      else this.#writeSoon(agent, key);
    }, GATHER_MS).unref();
  }
}
