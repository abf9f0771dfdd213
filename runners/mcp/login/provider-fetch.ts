import type { FetchLike } from '@modelcontextprotocol/client';
import { outboundFetch } from '../../../platform/outbound.js';
import { isLoopbackUrl, isProtected } from '../../../util/urls.js';

const PROVIDER_TIMEOUT_MS = 8000;

/**
 * A server names its own provider. One on the internet must not have secrets sent in the clear, nor
 * point us at a port of this machine.
 */
export function checkProviderUrl(url: URL, server: URL): void {
  if (isProtected(url) && (isLoopbackUrl(server) || !isLoopbackUrl(url))) return;

  throw new Error(`its provider's address ${url.origin} is not a public one with https`);
}

/** Makes the requests to a server's provider. It follows no redirect, which would take secrets along. */
export const providerFetch =
  (server: URL): FetchLike =>
  async (url, init) => {
    checkProviderUrl(new URL(url), server);

    const signal = AbortSignal.timeout(PROVIDER_TIMEOUT_MS);
    return outboundFetch(url, { ...init, redirect: 'manual', signal });
  };
