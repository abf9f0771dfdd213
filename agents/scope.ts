import { LRUCache } from 'lru-cache';
import type { Bus } from '../bus/connection/connection.js';
import { subscribe } from '../bus/messaging/messages.js';
import { subjects } from '../bus/subjects.js';
import type { Outcome } from '../contracts/answer.js';
import type { SkillSummary } from '../contracts/messages/agent.js';
import type { User } from '../contracts/messages/user.js';
import { jsonSize } from '../util/json.js';

/** The cache also expires, since changes of health are not announced and a notice can be lost. */
const LONGEST_KEPT_MS = 60_000;
/** For all sets of groups together, as JSON. In a large company, few people have the same set. */
const MOST_BYTES = 64 * 2 ** 20;
/** About what an entry takes besides its text. */
const ENTRY_BYTES = 512;

type Skills = Outcome<readonly SkillSummary[]>;
export type ListSkills = (user: User | undefined) => Promise<Skills>;

/** The skills that an agent can call now for a user, fetched again only after the mesh has changed. */
export function cachedScope(bus: Bus, listAll: ListSkills): ListSkills {
  const kept = new LRUCache<string, Promise<Skills>>({ maxSize: MOST_BYTES, ttl: LONGEST_KEPT_MS });
  let listening: Promise<void> | undefined;

  const drop = () => kept.clear();

  function listen(): Promise<void> {
    subscribe(bus, subjects.changed, drop);
    bus.onConnectionChange(drop);
    return bus.flush();
  }

  async function fetchScope(user: User | undefined): Promise<Skills> {
    // Subscribe before listing, so that a change between the two is not missed.
    listening ??= listen();
    await listening;

    const all = await listAll(user);
    const isUsable = (it: SkillSummary) => it.state === 'active' && it.runners > 0;
    return all.ok ? { ok: true, data: all.data.filter(isUsable) } : all;
  }

  return async (user) => {
    // Only their groups decide what users may list, so those with the same groups share an entry.
    const key = user ? JSON.stringify([...(user.groups ?? [])].sort()) : 'no user';
    const known = kept.get(key);
    if (known) return known;

    const fetching = fetchScope(user);
    const size = ENTRY_BYTES + key.length;
    kept.set(key, fetching, { size });

    const skills = await fetching;
    // Only now is its size known. If a change has dropped it meanwhile, it must not come back.
    if (kept.peek(key) === fetching) {
      kept.delete(key);
      if (skills.ok) kept.set(key, fetching, { size: size + jsonSize(skills.data) });
    }
    return skills;
  };
}
