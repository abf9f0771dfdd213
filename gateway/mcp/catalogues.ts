import { setTimeout as delay } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import type { User } from '../../contracts/messages/user.js';
import { clientFor, type MeshLink } from '../parts.js';
import { Catalogue, type ListName } from './catalogue.js';

/** Besides those of users who are listening for changes. One that is dropped is fetched again. */
const MOST_KEPT = 1000;
/**
 * How often to check for changes. It sends no message, since the client caches its scope until the
 * mesh changes.
 */
const POLL_MS = 500;

type Listener = (list: ListName) => void;

/** Two tokens of one user may have different groups, and so different tools. */
const keyOf = (user: User | undefined) => JSON.stringify(user ?? null);

/** Each user's catalogue, kept in step with the mesh while one of their clients listens. */
export class Catalogues {
  readonly #kept = new LRUCache<string, Catalogue>({ max: MOST_KEPT });
  readonly #watched = new Map<string, { catalogue: Catalogue; listeners: Set<Listener> }>();
  readonly #stop = new AbortController();

  constructor(
    private readonly link: MeshLink,
    private readonly maxTools: number,
  ) {
    void this.#watch();
  }

  of(user: User | undefined): Catalogue {
    const key = keyOf(user);
    const known = this.#watched.get(key)?.catalogue ?? this.#kept.get(key);
    if (known) return known;

    const announce = (list: ListName) => {
      for (const listener of this.#watched.get(key)?.listeners ?? []) listener(list);
    };
    const catalogue = new Catalogue(() => clientFor(this.link, user), this.maxTools, announce);

    this.#kept.set(key, catalogue);
    return catalogue;
  }

  /** Tells when one of a user's lists changes. Returns the way to stop listening. */
  onChange(user: User | undefined, listener: Listener): () => void {
    const key = keyOf(user);
    const watched = this.#watched.get(key) ?? { catalogue: this.of(user), listeners: new Set() };

    this.#watched.set(key, watched);
    watched.listeners.add(listener);
    // The mesh may have changed while nobody listened.
    watched.catalogue.isCurrent = false;

    return () => {
      if (watched.listeners.delete(listener) && watched.listeners.size === 0) {
        this.#watched.delete(key);
      }
    };
  }

  close(): void {
    this.#stop.abort();
  }

  async #watch(): Promise<void> {
    const { signal } = this.#stop;
    let seen: unknown;

    while (!signal.aborted) {
      // The agent's own scope is a new object after any change, so one look serves all users.
      const scope = this.#watched.size > 0 ? await this.link.mesh?.scope() : undefined;

      if (scope?.ok) {
        for (const { catalogue } of [...this.#watched.values()]) {
          if (!signal.aborted && (scope !== seen || !catalogue.isCurrent))
            await catalogue.refresh();
        }
        seen = scope;
      } else if (scope) {
        for (const { catalogue } of this.#watched.values()) catalogue.noteOutage();
        seen = undefined;
      }
      await delay(POLL_MS, undefined, { signal }).catch(() => {});
    }
  }
}
