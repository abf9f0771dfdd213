import type { MeshError } from '../../contracts/answer.js';

/** Whether an error asks its user to connect an account. A workflow that may have left effects has its own code. */
export const asksToConnect = ({ code, details }: MeshError): boolean =>
  code === 'AUTHORIZATION_REQUIRED' ||
  (code === 'WORKFLOW_FAILED' && details?.credential !== undefined);

/**
 * The page at which the error asks its user to connect an account. `withoutOtherLink` has checked it. Masks
 * spare it in the message too, which is all that some clients show.
 */
export const linkIn = (error: MeshError): string | undefined =>
  asksToConnect(error) && typeof error.details?.url === 'string' ? error.details.url : undefined;
