// How clients name a hosted server's resources and prompts. A URI stays as it is if no other server
// uses its scheme, and a prompt's name if no other server has it. The rest are qualified with their
// server. So the way back to a server never rests on a guess, or on which servers are up.

import { claimOf, type Offering, schemeOf } from '../../../contracts/manifest/relays.js';
import type { Directory } from './directory.js';

const QUALIFIED_URI = /^skillmesh:\/\/([^/]+)\/(.+)$/s;
const QUALIFIED_NAME = /^([^:]+):(.+)$/s;

/** The gateway's own: qualified URIs, and the files of Agent Skills. */
const RESERVED_SCHEMES = ['skillmesh', 'skill'];
/** Any tool may link to a web page, so no server has these to itself. */
const WEB_SCHEMES = ['http', 'https'];

/** A URI or a prompt's name as its server knows it. */
export interface Address {
  server: string;
  own: string;
}

export const qualified = (offering: Offering, { server, own }: Address): string =>
  offering === 'prompts' ? `${server}:${own}` : `skillmesh://${server}/${own}`;

/** The servers that may be meant by a URI or name that is not qualified. */
function claimants(directory: Directory, offering: Offering, own: string): string[] {
  const claimed = offering === 'prompts' ? own : schemeOf(own);
  const isReserved =
    offering === 'prompts'
      ? QUALIFIED_NAME.test(own)
      : [...RESERVED_SCHEMES, ...WEB_SCHEMES].includes(claimed ?? '');

  return claimed && !isReserved ? directory.claimants(offering, claimOf(claimed)) : [];
}

/** What a client is shown for a server's URI, URI template or prompt name. */
export function shown(directory: Directory, offering: Offering, address: Address): string {
  const [first, second] = claimants(directory, offering, address.own);
  return first === address.server && !second ? address.own : qualified(offering, address);
}

/** The addresses that a client may mean. More than one is ambiguous. */
export function meantBy(directory: Directory, offering: Offering, given: string): Address[] {
  const [, server, own] =
    (offering === 'prompts' ? QUALIFIED_NAME : QUALIFIED_URI).exec(given) ?? [];

  if (server && own) return directory.has(server, `${offering}.list`) ? [{ server, own }] : [];
  return claimants(directory, offering, given).map((it) => ({ server: it, own: given }));
}

/**
 * What a client is shown for a URI in a server's content. It is qualified if it would otherwise lead
 * to another server, or if it is a link that only its own server can read.
 */
export function shownInContent(directory: Directory, address: Address, isLink: boolean): string {
  const { server, own } = address;
  const scheme = schemeOf(own) ?? '';

  const isOwn = directory.claimants('resources', claimOf(scheme)).includes(server);
  const isTaken =
    RESERVED_SCHEMES.includes(scheme) || claimants(directory, 'resources', own).length > 0;
  const isReadable =
    isLink && !WEB_SCHEMES.includes(scheme) && directory.has(server, 'resources.read');

  return isOwn || isTaken || isReadable ? shown(directory, 'resources', address) : own;
}
