import { hash, randomBytes, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from 'node:http';
import { isIPv6 } from 'node:net';
import { SetupError } from '../contracts/errors.js';

/** Characters that a header can carry, and enough of them not to be guessed. */
const TOKEN = /^[!-~]{16,512}$/;
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

export interface GuardOptions {
  /** The address to listen on. */
  host: string;
  token?: string;
  /** The variable that the token comes from, for messages. */
  tokenVariable: string;
}

/** Tells whether a request may go on, and has answered it if not. It reads no body. */
type Check = (request: IncomingMessage, response: ServerResponse) => boolean;

interface Refusal {
  status: 401 | 403;
  message: string;
}

export interface HttpGuard {
  /** Why `admits` would refuse, for a server that writes its own errors. */
  refusalOf(headers: IncomingHttpHeaders): Refusal | undefined;
  /** Checks Host, Origin and the token. */
  admits: Check;
  /**
   * Checks only Host and Origin. It is for responses without mesh data, such as the page that asks
   * for the token.
   */
  admitsWithoutToken: Check;
}

/** As it stands in a URL, without a scheme or a port. */
export function hostnameOf(written: string): string {
  const host = isIPv6(written) ? `[${written}]` : written;
  const hostname = URL.parse(host.includes('://') ? host : `http://${host}`)?.hostname;

  if (!hostname || hostname.includes('*')) {
    throw new SetupError(`Expected a host name or an address, not "${written}".`);
  }
  return hostname;
}

export const isLoopback = (host: string): boolean => LOOPBACK.test(hostnameOf(host));

export const NO_TOKEN = 'Send the token as "Authorization: Bearer TOKEN".';

export const bearerIn = (authorization = ''): string | undefined =>
  /^Bearer +(\S+)$/i.exec(authorization)?.[1];

const checkOf =
  (refusalOf: HttpGuard['refusalOf']): Check =>
  ({ headers }, response) => {
    const refusal = refusalOf(headers);
    if (!refusal) return true;

    if (refusal.status === 401) response.setHeader('www-authenticate', 'Bearer');
    response
      .writeHead(refusal.status, { 'content-type': 'text/plain' })
      .end(`${refusal.message}\n`);
    return false;
  };

/**
 * A random token, for a port that acts with credentials. Without one, any process on the machine
 * could use them.
 */
export const newToken = (): string => randomBytes(24).toString('hex');

const digestOf = (text: string) => hash('sha256', text, 'buffer');

/** Keeps other machines and other sites' pages out. Throws for settings that would let them in. */
export function httpGuard({ host, token, tokenVariable }: GuardOptions): HttpGuard {
  if (!token && !isLoopback(host)) {
    throw new SetupError(
      `To be reached from other machines, set ${tokenVariable} to a secret, such as the output of "openssl rand -hex 24".`,
    );
  }
  if (token && !TOKEN.test(token)) {
    throw new SetupError(`${tokenVariable} needs 16 to 512 ASCII characters, and no spaces.`);
  }

  function wrongSite(headers: IncomingHttpHeaders): Refusal | undefined {
    // Guards against DNS rebinding: any site can point its own name at 127.0.0.1, which only Host
    // reveals. If a token is required, that gains the site nothing, so any Host is allowed.
    if (!token && !LOOPBACK.test(URL.parse(`http://${headers.host}`)?.hostname ?? '')) {
      return { status: 403, message: `Without ${tokenVariable}, Host must be localhost.` };
    }

    // Browsers send Origin with every request that lets another site change or read something.
    // Other programs send none.
    if (headers.origin === undefined) return undefined;

    const origin = URL.parse(headers.origin);
    const isOwn = origin?.host && origin.host === headers.host?.toLowerCase();
    if (isOwn) return undefined;

    return { status: 403, message: "Origin must match Host: another site's page may not ask." };
  }

  function wrongToken({ authorization }: IncomingHttpHeaders): Refusal | undefined {
    const given = bearerIn(authorization) ?? '';
    if (!token || timingSafeEqual(digestOf(given), digestOf(token))) return undefined;

    return { status: 401, message: NO_TOKEN };
  }

  const refusalOf = (headers: IncomingHttpHeaders) => wrongSite(headers) ?? wrongToken(headers);
  return { refusalOf, admits: checkOf(refusalOf), admitsWithoutToken: checkOf(wrongSite) };
}
