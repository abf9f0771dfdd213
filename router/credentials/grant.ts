import { keyOf } from '../../bus/jetstream/bucket.js';
import type { PrincipalNames } from '../../contracts/messages/user.js';
import { sha256 } from '../../util/json.js';
import { toJson } from '../../util/json-text.js';

/** Whose credential it is. Without a user, it is the agent's own. */
export type Holder = PrincipalNames;

/** A pasted key is an access token that never expires. */
export interface Tokens {
  access: string;
  refresh?: string;
  expires_at?: number;
  /** A little before it expires, so that it does not do so on its way to the upstream. */
  renew_at?: number;
}

/** A holder's tokens for one upstream. The token of client credentials has no holder. */
export interface Grant extends Partial<Holder> {
  /** It stays the same across renewals, and is new each time that the user connects. */
  id: string;
  credential: string;
  /** The upstream's `grantHash` when it was made. */
  hash: string;
  granted_at: string;
  tokens?: Tokens;
  /** Differs after each renewal, even if the provider gave the same access token again. */
  renewals: number;
  /** Held by the router that is renewing the tokens. */
  lease?: { id: string; at: number };
}

export type UsableGrant = Grant & { tokens: Tokens };

/** Names a holder's place for one credential, without showing who that is. */
export const slotOf = (credential: string, { agent, user }: Holder): string =>
  sha256(toJson([credential, agent, user ?? null]));

export const grantKey = (credential: string, holder: Holder): string =>
  keyOf('grant', slotOf(credential, holder));

export const clientTokenKey = (credential: string): string => keyOf('client_token', credential);
