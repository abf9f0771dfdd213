import type { Bus } from '../../bus/connection/connection.js';
import { Store } from '../../bus/jetstream/store.js';
import type { Outcome } from '../../contracts/answer.js';
import type { Revoked } from '../../contracts/messages/credential.js';
import type { Emit } from '../../contracts/messages/events.js';
import { steadyNow } from '../../util/clock.js';
import { randomHex } from '../../util/ids.js';
import { storeAway } from './failures.js';
import { type Grant, grantKey, type Holder, type Tokens } from './grant.js';
import type { OpenClient } from './oauth-client.js';
import type { NamedUpstream, Upstreams } from './upstreams.js';

export const newGrant = ({ name, grantHash }: NamedUpstream): Grant => ({
  id: randomHex(),
  credential: name,
  hash: grantHash,
  granted_at: new Date(steadyNow()).toISOString(),
  renewals: 0,
});

/** Whether it gives a token, now or after a renewal, and mesh.yaml still says what it was made for. */
function isInForce(grant: Grant | undefined, upstream: NamedUpstream): grant is Grant {
  if (grant?.hash !== upstream.grantHash) return false;

  const { refresh, expires_at = Infinity } = grant.tokens ?? {};
  return refresh !== undefined || steadyNow() < expires_at;
}

/** What users and agents have granted: at most one entry for each of them and each credential. */
export class Grants {
  readonly store: Store<Grant>;

  constructor(
    bus: Bus,
    private readonly needs: { upstreams: Upstreams; openClient: OpenClient; emit: Emit },
  ) {
    this.store = new Store(bus, { name: 'skillmesh_credentials' });
  }

  /** Undefined if the holder has none that is in force. */
  async find(
    upstream: NamedUpstream,
    holder: Holder,
    deadline: number,
  ): Promise<Outcome<Grant | undefined>> {
    const stored = await this.store.get(grantKey(upstream.name, holder), deadline);
    if (!stored) return storeAway();

    return { ok: true, data: isInForce(stored.value, upstream) ? stored.value : undefined };
  }

  /** The provider is not told of a grant that this replaces, since some would end the new one too. */
  async add(
    upstream: NamedUpstream,
    holder: Holder,
    tokens: Tokens,
    deadline: number,
  ): Promise<Outcome<Grant>> {
    const grant = { ...newGrant(upstream), ...holder, tokens };
    const stored = await this.store.write(grantKey(upstream.name, holder), () => grant, {
      agent: holder.agent,
      deadline,
    });
    if (!stored?.ok) return stored ?? storeAway();

    this.needs.emit({ type: 'credential.granted', credential: upstream.name, ...holder });
    return { ok: true, data: grant };
  }

  /** The mesh forgets the tokens first, so a provider that is down cannot keep them in use. */
  async revoke(
    credential: string,
    holder: Holder,
    by: 'holder' | 'operator',
    deadline: number,
  ): Promise<Outcome<Revoked>> {
    let removed: Grant | undefined;

    function remove(grant: Grant | undefined) {
      removed = grant ?? removed;
      return grant && null;
    }

    if (!(await this.store.update(grantKey(credential, holder), remove, deadline)))
      return storeAway();
    if (!removed) return { ok: true, data: { revoked: 0, revoked_at_provider: 0 } };

    this.needs.emit({ type: 'credential.revoked', credential, ...holder, by });
    const isConfirmed = await this.#tellProvider(removed, deadline);
    return { ok: true, data: { revoked: 1, revoked_at_provider: Number(isConfirmed) } };
  }

  /** The tokens of an outdated grant go nowhere, since the URLs may be another provider's by now. */
  async #tellProvider({ credential, hash, tokens }: Grant, deadline: number): Promise<boolean> {
    const upstream = this.needs.upstreams.find(credential);
    if (!upstream.ok || upstream.data.kind !== 'oauth' || upstream.data.grantHash !== hash)
      return false;

    const client = await this.needs.openClient(upstream.data, deadline);
    return client.ok && tokens !== undefined && client.data.revoke(tokens);
  }

  /** The store's other entries have no agent. */
  async *all(): AsyncGenerator<Grant & Holder> {
    for await (const entry of this.store.values())
      if (entry.agent) yield { ...entry, agent: entry.agent };
  }
}
