import type { Outcome } from '../contracts/answer.js';
import { failure } from '../contracts/errors.js';
import type {
  CredentialList,
  CredentialStatus,
  Flow,
  GatewayAddress,
  Link,
  Revoked,
  SealingKey,
} from '../contracts/messages/credential.js';
import { isUsableSecret, UNUSABLE_SECRET } from '../contracts/secret-text.js';
import { seal } from '../util/sealed-box.js';

/** A router may have to ask a provider twice before it answers. */
export const CREDENTIAL_TIMEOUT_MS = 30_000;

type Request = <Data>(body: object) => Promise<Outcome<Data>>;

/** The accounts that the client's user has at upstreams or, without a user, the agent's own. */
export interface Credentials {
  /** Each credential of mesh.yaml that users connect, and whether this one has. */
  list(): Promise<Outcome<CredentialList>>;

  /** A URL at which this user, and no other, can connect an account. */
  link(credential: string): Promise<Outcome<Link>>;

  /** Stores an API key. It is encrypted before it leaves this process. */
  set(credential: string, key: string): Promise<Outcome<CredentialStatus>>;

  revoke(credential: string): Promise<Outcome<Revoked>>;

  /** Only for the gateway that serves the pages under `/connect`. */
  readonly pages: {
    address(): Promise<Outcome<GatewayAddress>>;
    begin(request: {
      link: string;
      browser: string;
      signed_in: string | false;
    }): Promise<Outcome<Flow>>;
    /** `secret` is the provider's code, or the pasted key. */
    finish(
      request: { flow: string; browser: string; credential: string; iss?: string },
      secret: string,
    ): Promise<Outcome<CredentialStatus>>;
  };
}

/** Sends a request with a secret that only the routers can read. */
export async function sendSealed<Data>(
  request: Request,
  body: { op: string; credential: string },
  secret: string,
): Promise<Outcome<Data>> {
  if (!isUsableSecret(secret)) return failure('REQUEST_INVALID', UNUSABLE_SECRET);

  const key = await request<SealingKey>({ op: 'sealing_key', credential: body.credential });
  if (!key.ok) return key;

  return request({ ...body, sealed: await seal(key.data.label + secret, key.data.public_key) });
}

export const credentialsOver = (request: Request): Credentials => ({
  list: () => request({ op: 'list' }),
  link: (credential) => request({ op: 'link', credential }),
  set: (credential, key) => sendSealed(request, { op: 'set', credential }, key),
  revoke: (credential) => request({ op: 'revoke', credential }),

  pages: {
    address: () => request({ op: 'gateway' }),
    begin: (body) => request({ ...body, op: 'begin' }),
    finish: (body, secret) => sendSealed(request, { ...body, op: 'finish' }, secret),
  },
});
