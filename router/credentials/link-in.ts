import type { MeshError } from '../../contracts/answer.js';

/**
 * The page at which the error asks its user to connect an account. `withoutOtherLink` has checked it. Masks
 * spare it in the message too, which is all that some clients show.
 */
export const linkIn = ({ code, details }: MeshError): string | undefined =>
  code === 'AUTHORIZATION_REQUIRED' && typeof details?.url === 'string' ? details.url : undefined;
