import type { MeshError } from '../../contracts/answer.js';

/** The page at which the error asks its user to connect an account. `ownLinks` has checked it. */
export const linkIn = ({ code, details }: MeshError): string | undefined =>
  code === 'AUTHORIZATION_REQUIRED' && typeof details?.url === 'string' ? details.url : undefined;

/** Masks all of a message but the link, since some clients show their user only the message. */
export const maskAround = (
  link: string | undefined,
  message: string,
  mask: (text: string) => string,
): string => (link ? message.split(link).map(mask).join(link) : mask(message));
