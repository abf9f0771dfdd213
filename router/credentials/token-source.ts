import type { Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import { steadyNow } from '../../util/clock.js';
import { waitAtMost } from '../../util/wait-at-most.js';
import { storeAway } from './failures.js';
import { clientTokenKey, type Grant, grantKey, type Holder, type UsableGrant } from './grant.js';
import { type Grants, newGrant } from './grants.js';
import type { Renewals } from './renewals.js';
import type { NamedUpstream } from './upstreams.js';

/** Undefined if the holder must connect first. */
type Found = Outcome<UsableGrant | undefined>;

const hasTokenUntil = (time: 'renew_at' | 'expires_at', grant?: Grant): grant is UsableGrant =>
  grant?.tokens !== undefined && steadyNow() < (grant.tokens[time] ?? Infinity);

const isFresh = (grant: Grant): boolean => hasTokenUntil('renew_at', grant);

/** Gives calls an access token that works. Each asks the store, so a revocation holds at once. */
export class TokenSource {
  constructor(
    private readonly grants: Grants,
    private readonly renewals: Renewals,
  ) {}

  /** `rejected` is a grant whose token the upstream has just refused. */
  async get(
    upstream: NamedUpstream,
    holder: Holder,
    deadline: number,
    rejected?: Grant,
  ): Promise<Found> {
    const isShared = upstream.kind === 'client_credentials';
    const key = isShared ? clientTokenKey(upstream.name) : grantKey(upstream.name, holder);

    const found = isShared
      ? await this.#sharedGrant(key, upstream, deadline)
      : await this.grants.find(upstream, holder, deadline);
    if (!found.ok) return found;

    const grant = found.data;
    if (!grant) return { ok: true, data: undefined };

    const wasRejected = grant.id === rejected?.id && grant.renewals === rejected.renewals;
    const current = () => (!wasRejected && hasTokenUntil('expires_at', grant) ? grant : undefined);
    const canRenew = isShared || grant.tokens?.refresh !== undefined;
    if (!canRenew || (!wasRejected && isFresh(grant))) return { ok: true, data: current() };

    // A token that is still good is used if the renewal takes more than half of the call's time.
    const patienceMs = (deadline - performance.now()) / (current() ? 2 : 1);
    const renewed =
      (await waitAtMost(this.renewals.renew(key, grant, upstream), patienceMs)) ??
      failure('SKILL_UNAVAILABLE', `The token for ${upstream.name} is still being renewed.`);
    if (!renewed.ok) return current() ? { ok: true, data: current() } : renewed;

    const latest = renewed.data?.hash === upstream.grantHash ? renewed.data : undefined;
    return { ok: true, data: latest?.tokens && { ...latest, tokens: latest.tokens } };
  }

  /** It starts without tokens, so that the first is fetched under a lease too. */
  async #sharedGrant(key: string, upstream: NamedUpstream, deadline: number) {
    const start = (it?: Grant) =>
      it?.hash === upstream.grantHash ? undefined : newGrant(upstream);
    const stored = await this.grants.store.write(key, start, { deadline });

    return stored?.ok ? ({ ok: true, data: stored.data.value } as const) : (stored ?? storeAway());
  }
}
