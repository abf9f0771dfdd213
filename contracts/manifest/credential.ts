import { canonicalJson } from '../../util/json.js';
import { endpointOf, textHeadersOf } from './endpoint.js';
import type { Manifest } from './manifest.js';

/** Stands for the user's token in the value of a header. */
export const TOKEN_PLACEHOLDER = /\{\{ *credential *\}\}/;

/**
 * The field in which a hosted MCP tool with a `credential` has a digest of its server's address. Such
 * a tool has no `endpoint`, so this is how the registry notices that tokens would go elsewhere.
 */
export const MCP_ADDRESS = 'x-mcp-address';

type Headers = Record<string, string>;

export const placesToken = (headers: Headers): boolean =>
  Object.values(headers).some((value) => TOKEN_PLACEHOLDER.test(value));

export const tokenInUrlFault = (field: string, url: string): string | false =>
  TOKEN_PLACEHOLDER.test(url) &&
  `${field}: a token cannot go in a URL, since URLs are logged; put {{credential}} in a header`;

/** Checks the headers of requests that carry a user's token. */
export function tokenHeaderFaults(field: string, headers: Headers): string[] {
  return Object.entries(headers).flatMap(([name, value]) => {
    if (value.split(TOKEN_PLACEHOLDER).some((rest) => rest.includes('{{'))) {
      return `${field}.${name}: the only placeholder is {{credential}}`;
    }
    return name.toLowerCase() === 'authorization' && !placesToken(headers)
      ? `${field}.${name}: the user's token goes here; remove it, or put {{credential}} in a header`
      : [];
  });
}

export function credentialFaults(manifest: Manifest): (string | false)[] {
  const { url } = endpointOf(manifest);
  const headers = textHeadersOf(endpointOf(manifest));
  // The other headers are templates, which may read the input.
  const forToken = Object.entries(headers).filter(
    ([name, value]) => name.toLowerCase() === 'authorization' || TOKEN_PLACEHOLDER.test(value),
  );

  return [
    tokenInUrlFault('endpoint', url),
    ...(manifest.credential
      ? tokenHeaderFaults('endpoint.headers', Object.fromEntries(forToken))
      : [placesToken(headers) && 'credential: missing; it names the token for {{credential}}']),
  ];
}

const destinationOf = (manifest: Manifest) =>
  canonicalJson([
    { method: 'POST', headers: {}, ...endpointOf(manifest) },
    manifest[MCP_ADDRESS] ?? null,
  ]);

/**
 * Any change counts. A version that gains a credential gets tokens that nobody meant it to have, and
 * one that loses it acts with the runner's rights in place of the user's.
 */
export function* changedCredential(before: Manifest, after: Manifest) {
  const [old, now] = [before.credential, after.credential];

  if (old !== now) {
    yield now ? `it now gets users' tokens for ${now}` : `it no longer uses the credential ${old}`;
  } else if (now && destinationOf(before) !== destinationOf(after)) {
    yield `the URL or headers with which it sends users' tokens have changed`;
  }
}
