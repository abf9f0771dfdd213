import { LRUCache } from 'lru-cache';
import type { Bus } from '../bus/connection/connection.js';
import { subscribe } from '../bus/messaging/messages.js';
import { subjects } from '../bus/subjects.js';
import type { Outcome } from '../contracts/answer.js';
import type { SkillSummary } from '../contracts/messages/agent.js';
import type { User } from '../contracts/messages/user.js';

/** The cache also expires, since changes of health are not announced and a notice can be lost. */
const LONGEST_KEPT_MS = 60_000;
/** How many sets of groups have their skills kept. */
const MOST_KEPT = 100;

type Skills = Outcome<readonly SkillSummary[]>;
export type ListSkills = (user: User | undefined) => Promise<Skills>;

/** The skills that an agent can call now for a user, fetched again only after the mesh has changed. */
export function cachedScope(bus: Bus, listAll: ListSkills): ListSkills {
  const kept = new LRUCache<string, Promise<Skills>>({ max: MOST_KEPT, ttl: LONGEST_KEPT_MS });
  let listening: Promise<void> | undefined;

  const drop = () => kept.clear();

  function listen(): Promise<void> {
    subscribe(bus, subjects.changed, drop);
    bus.onConnectionChange(drop);
    return bus.flush();
  }

  async function fetchScope(user: User | undefined, key: string): Promise<Skills> {
    // Subscribe before listing, so that a change between the two is not missed.
    listening ??= listen();
    await listening;

    const all = await listAll(user);
    if (!all.ok) kept.delete(key);

    const isUsable = (it: SkillSummary) => it.state === 'active' && it.runners > 0;
    return all.ok ? { ok: true, data: all.data.filter(isUsable) } : all;
  }

  return (user) => {
    // Only their groups decide what users may list, so those with the same groups share an entry.
    const key = user ? JSON.stringify(user.groups ?? []) : 'no user';
    const known = kept.get(key);
    if (known) return known;

    const skills = fetchScope(user, key);
    kept.set(key, skills);
    return skills;
  };
}
