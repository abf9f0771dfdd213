import { messageOf } from '../../contracts/errors.js';
import { outboundFetch } from '../../platform/outbound.js';
import { isObject, type JsonObject } from '../../util/json.js';
import { holdsLogin, httpUrl, isProtected, isSameIssuer, metadataUrls } from '../../util/urls.js';

export const PROVIDER_TIMEOUT_MS = 5000;

export type IssuerMetadata = JsonObject & { issuer: string; jwks_uri: string };

/** Whether nobody on the network can change what this URL serves. */
export function isSecureUrl(text: string): boolean {
  const url = httpUrl(text);
  return !!url && !holdsLogin(url) && isProtected(url);
}

async function metadataAt(url: string, expected: string): Promise<IssuerMetadata> {
  const signal = AbortSignal.timeout(PROVIDER_TIMEOUT_MS);
  const response = await outboundFetch(url, { signal, redirect: 'manual' });
  const metadata: unknown = await response.json().catch(() => undefined);

  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  if (!isObject(metadata)) throw new Error('it is not JSON');

  const { issuer, jwks_uri } = metadata;
  if (!isSameIssuer(expected, issuer)) {
    throw new Error(`it names the issuer ${JSON.stringify(issuer)}`);
  }
  if (typeof jwks_uri !== 'string' || !isSecureUrl(jwks_uri)) {
    throw new Error('it has no jwks_uri with https');
  }
  return { ...metadata, issuer, jwks_uri };
}

/** Fetches a provider's metadata. If it throws, the message says what was wrong at each address. */
export async function discover(issuer: string): Promise<IssuerMetadata> {
  const faults: string[] = [];

  for (const url of metadataUrls(issuer)) {
    try {
      return await metadataAt(url, issuer);
    } catch (error) {
      faults.push(`${url}: ${messageOf((error as Error).cause ?? error)}`);
    }
  }
  throw new Error(faults.join('; '));
}
