import type { Outcome } from '../../contracts/answer.js';
import type { RenewedCredential } from '../../contracts/messages/runner.js';
import { Attachment } from '../pipeline/attachment.js';
import { ancestryOf, type Call, type History } from '../pipeline/call.js';
import type { UsableGrant } from './grant.js';
import type { NamedUpstream } from './upstreams.js';

/** What a call knows of its credential. Its copies share one, so all see a renewal. */
export interface CredentialUse {
  readonly upstream: NamedUpstream;
  grant: UsableGrant;
  /** When `grant` was read from the store, on the `performance.now()` clock. */
  readAt: number;
  wasRejected?: true;
  /** When its runner last had it renewed, or tried to, on the same clock as `readAt`. */
  renewedAt?: number;
  /** Replaces a token that was refused after the call had begun, and seals the new one to this key. */
  renew(call: Call, publicKey: string): Promise<Outcome<RenewedCredential>>;
}

export const CREDENTIAL_USE = new Attachment<CredentialUse>();

const aboveCredential = new WeakSet<History>();

/** Marks the calls that led to this one, whose results may now hold what the credential fetched. */
export function markCallers({ parent }: Call): void {
  if (parent) for (const { history } of ancestryOf(parent)) aboveCredential.add(history);
}

/** The cache could not tell when such a call's result stops being the user's to see. */
export const hasNestedCredential = ({ history }: Call): boolean => aboveCredential.has(history);
