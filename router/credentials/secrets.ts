import { createPrivateKey, type JsonWebKey } from 'node:crypto';
import type { Bus } from '../../bus/connection/connection.js';
import { keyOf } from '../../bus/jetstream/bucket.js';
import { Store } from '../../bus/jetstream/store.js';
import type { Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import type { SealingKey } from '../../contracts/messages/credential.js';
import { isUsableSecret, UNUSABLE_SECRET } from '../../contracts/secret-text.js';
import { sha256 } from '../../util/json.js';
import { newKeyPair, unseal } from '../../util/sealed-box.js';
import { notSetUp, storeAway } from './failures.js';
import { type Holder, slotOf } from './grant.js';
import type { NamedUpstream } from './upstreams.js';

const STORE = { name: 'skillmesh_credentials' } as const;
const KEY_PAIR = 'key_pair';

interface StoredKeyPair {
  publicKey: string;
  privateKey: JsonWebKey;
}

function newStoredKeyPair(): StoredKeyPair {
  const { publicKey, privateKey } = newKeyPair();
  return { publicKey, privateKey: privateKey.export({ format: 'jwk' }) };
}

/**
 * What a sealed secret starts with. It ties the secret to its purpose, so a box that was overheard
 * cannot be sent again for another user, or for a client whose URLs have changed.
 */
export const labelOf = (upstream: NamedUpstream, holder?: Holder): string =>
  sha256(`${holder ? slotOf(upstream.name, holder) : upstream.name} ${upstream.clientHash}`);

/** The routers' own secrets: the key pair to which others seal theirs, and the client secrets. */
export class Secrets {
  readonly #keyPairs: Store<StoredKeyPair>;
  readonly #clients: Store<{ hash: string; secret: string }>;

  constructor(bus: Bus) {
    this.#keyPairs = new Store(bus, STORE);
    this.#clients = new Store(bus, STORE);
  }

  /** The first router that needs the pair makes it. */
  async #keyPair(deadline: number): Promise<Outcome<StoredKeyPair>> {
    const create = (known?: StoredKeyPair) => (known ? undefined : newStoredKeyPair());
    const stored = await this.#keyPairs.write(KEY_PAIR, create, { deadline });
    if (!stored?.ok) return stored ?? storeAway();

    return stored.data.value ? { ok: true, data: stored.data.value } : storeAway();
  }

  async sealingKey(label: string, deadline: number): Promise<Outcome<SealingKey>> {
    const pair = await this.#keyPair(deadline);
    return pair.ok ? { ok: true, data: { public_key: pair.data.publicKey, label } } : pair;
  }

  async open(sealed: string, label: string, deadline: number): Promise<Outcome<string>> {
    const pair = await this.#keyPair(deadline);
    if (!pair.ok) return pair;

    const privateKey = createPrivateKey({ format: 'jwk', key: pair.data.privateKey });
    const text = await unseal(sealed, privateKey).catch(() => undefined);
    if (!text?.startsWith(label))
      return failure('REQUEST_INVALID', 'sealed: not made with the answer to sealing_key.');

    const data = text.slice(label.length);
    return isUsableSecret(data) ? { ok: true, data } : failure('REQUEST_INVALID', UNUSABLE_SECRET);
  }

  /** Undefined for a public client. */
  async clientSecret(upstream: NamedUpstream, deadline: number) {
    const { name, client_auth, clientHash } = upstream;
    if (client_auth === 'none') return { ok: true, data: undefined } as const;

    const stored = await this.#clients.get(keyOf('client', name), deadline);
    if (!stored) return storeAway();
    if (stored.value?.hash === clientHash) return { ok: true, data: stored.value.secret } as const;

    const lack = stored.value ? 'was set for another client or other URLs' : 'is not set';
    return notSetUp(
      `The client secret of ${name} ${lack}. Set it with "skillmesh credential secret ${name}".`,
    );
  }

  async setClientSecret({ name, clientHash }: NamedUpstream, secret: string, deadline: number) {
    const value = { hash: clientHash, secret };
    const stored = await this.#clients.write(keyOf('client', name), () => value, { deadline });
    return stored?.ok
      ? ({ ok: true, data: { credential: name } } as const)
      : (stored ?? storeAway());
  }
}
