import type { JWTVerifyResult } from 'jose';

/** An ID token has the first three, and a logout token the last. */
const NOT_IN_ACCESS_TOKENS = ['nonce', 'at_hash', 'c_hash', 'events'];

/** A provider signs ID, refresh and logout tokens with the same keys. This tells them apart where it can. */
export function isAccessToken({ protectedHeader, payload }: JWTVerifyResult): boolean {
  const type = `${protectedHeader.typ ?? 'jwt'}`.toLowerCase().replace(/^application\//, '');
  // RFC 9068 gives access tokens a type of their own.
  if (type === 'at+jwt') return true;
  if (type.endsWith('+jwt')) return false;

  // Keycloak and Cognito each name the kind in a claim.
  const kind = payload.typ ?? payload.token_use;
  if (typeof kind === 'string') return /^(bearer|access)/i.test(kind);

  return !NOT_IN_ACCESS_TOKENS.some((claim) => claim in payload);
}
