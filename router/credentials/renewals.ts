import { type Store, until } from '../../bus/jetstream/store.js';
import type { Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import type { Emit } from '../../contracts/messages/events.js';
import type { Logger } from '../../platform/logger.js';
import { distanceFromNow, steadyNow } from '../../util/clock.js';
import { randomHex } from '../../util/ids.js';
import { waitAtMost } from '../../util/wait-at-most.js';
import { storeAway } from './failures.js';
import type { Grant, Tokens } from './grant.js';
import type { OAuthClient, OpenClient } from './oauth-client.js';
import { PROVIDER_TIMEOUT_MS } from './provider-http.js';
import type { NamedUpstream } from './upstreams.js';

/** A lease that is this old was left by a router that has died. */
const LEASE_MS = 30_000;
/** After NATS was away, an old lease may have a holder that is about to store its tokens. */
const GRACE_MS = 2000;
/** A rotated refresh token exists only in this router until it is stored, so it keeps trying. */
const STORING_MS = 10 * 60_000;

/** The grant as it is after a renewal. Undefined if it has been revoked. */
type Renewed = Outcome<Grant | undefined>;

const isSameTokens = (grant: Grant | undefined, seen: Grant): grant is Grant =>
  grant?.id === seen.id && grant.renewals === seen.renewals;

/**
 * Renews a grant's tokens once, however many calls need that. The calls of one router share a
 * promise, and routers take a lease in the grant itself. A renewal outlives the call that began it.
 */
export class Renewals {
  readonly #running = new Map<string, Promise<Renewed>>();

  constructor(
    private readonly store: Store<Grant>,
    private readonly needs: { openClient: OpenClient; emit: Emit; log: Logger },
  ) {}

  /** Replaces the tokens of `seen`, unless somebody already has. */
  renew(key: string, seen: Grant, upstream: NamedUpstream): Promise<Renewed> {
    const id = `${seen.id} ${seen.renewals}`;
    const renewal =
      this.#running.get(id) ??
      this.#renew(key, seen, upstream).finally(() => this.#running.delete(id));

    this.#running.set(id, renewal);
    return renewal;
  }

  /** A router that stops waits for these, or a rotated refresh token would go with it. */
  async settled(): Promise<void> {
    await waitAtMost(Promise.allSettled(this.#running.values()), 2 * PROVIDER_TIMEOUT_MS);
  }

  async #renew(key: string, seen: Grant, upstream: NamedUpstream): Promise<Renewed> {
    const deadline = performance.now() + LEASE_MS + 2 * GRACE_MS;
    const client = await this.needs.openClient(upstream, deadline);
    if (!client.ok) return client;

    const leaseId = randomHex();
    const leased = await this.#lease(key, seen, leaseId, deadline);
    if (!leased.ok || leased.data?.lease?.id !== leaseId) return leased;

    const tokens = await this.#ask(client.data, upstream, leased.data);
    if (tokens.ok) return this.#keep(key, seen, tokens.data, client.data);

    const { code, message } = tokens.error;
    if (code === 'AUTHORIZATION_REQUIRED') return this.#drop(key, seen);

    this.needs.log.warn({ credential: upstream.name, cause: message }, 'token_not_renewed');
    const release = (it?: Grant) =>
      it?.lease?.id === leaseId ? { ...it, lease: undefined } : undefined;
    await this.store.update(key, release, deadline);
    return tokens;
  }

  /** Waits until this router has the lease, or the tokens are no longer those that it saw. */
  async #lease(key: string, seen: Grant, id: string, deadline: number): Promise<Renewed> {
    let oldSince: number | undefined;

    function isAbandoned({ at }: { at: number }): boolean {
      oldSince = distanceFromNow(at) > LEASE_MS ? (oldSince ?? performance.now()) : undefined;
      return oldSince !== undefined && performance.now() - oldSince > GRACE_MS;
    }

    const take = (it?: Grant) =>
      isSameTokens(it, seen) && (!it.lease || isAbandoned(it.lease))
        ? { ...it, lease: { id, at: steadyNow() } }
        : undefined;

    const ended = await until<Renewed>(deadline, async () => {
      const stored = await this.store.write(key, take);
      if (!stored) oldSince = undefined;
      if (!stored?.ok) return stored;

      const data = stored.data.value;
      return !isSameTokens(data, seen) || data.lease?.id === id ? { ok: true, data } : undefined;
    });
    return ended ?? storeAway();
  }

  async #ask(
    client: OAuthClient,
    { name, kind }: NamedUpstream,
    grant: Grant,
  ): Promise<Outcome<Tokens>> {
    // A router that was frozen may have lost its lease, and another may have used the refresh token.
    if (distanceFromNow(grant.lease?.at ?? 0) > LEASE_MS - 2 * PROVIDER_TIMEOUT_MS)
      return failure('SKILL_UNAVAILABLE', `The router was held up while it renewed ${name}.`);

    if (kind === 'client_credentials') return client.clientToken();

    const refresh = grant.tokens?.refresh;
    return refresh ? client.refresh(refresh) : failure('AUTHORIZATION_REQUIRED', 'It has expired.');
  }

  /** Whoever has the lease by now, these are the only tokens that still work. */
  async #keep(key: string, seen: Grant, tokens: Tokens, client: OAuthClient): Promise<Renewed> {
    const replace = (it?: Grant) =>
      isSameTokens(it, seen)
        ? { ...it, tokens, renewals: it.renewals + 1, lease: undefined }
        : undefined;

    const stored = await until(performance.now() + STORING_MS, () =>
      this.store.update(key, replace),
    );
    if (!stored) return storeAway();

    // It was revoked meanwhile, and the provider was told only of the old tokens.
    if (!stored.value) await client.revoke(tokens);
    return { ok: true, data: stored.value };
  }

  async #drop(key: string, seen: Grant): Promise<Renewed> {
    const remove = (it?: Grant) => (isSameTokens(it, seen) ? null : undefined);
    const stored = await this.store.update(key, remove, performance.now() + LEASE_MS);
    if (!stored) return storeAway();

    const { credential, agent, user } = seen;
    if (stored.written && agent)
      this.needs.emit({ type: 'credential.revoked', credential, agent, user, by: 'provider' });
    return { ok: true, data: stored.value };
  }
}
