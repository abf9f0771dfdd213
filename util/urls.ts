/** Undefined for any other scheme, and for what is no URL. */
export function httpUrl(text: string): URL | undefined {
  const url = URL.parse(text);
  return url && ['http:', 'https:'].includes(url.protocol) ? url : undefined;
}

export const holdsLogin = ({ username, password }: URL): boolean => Boolean(username || password);

/** An HTTP URL that a path can be added to. Undefined if it has a login, a query or a fragment. */
export function httpBaseUrl(text: string): URL | undefined {
  const url = httpUrl(text);
  return url && !holdsLogin(url) && !/[?#]/.test(text) ? url : undefined;
}

export const isLoopbackUrl = ({ hostname }: URL): boolean =>
  /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);

/** Whether nobody on a network can read what is sent there. */
export const isProtected = (url: URL): boolean =>
  url.protocol === 'https:' || (url.protocol === 'http:' && isLoopbackUrl(url));

export const withoutEndSlash = (url: string): string => url.replace(/\/+$/, '');

/** Where OpenID Connect puts an issuer's metadata, and where RFC 8414 does. */
export function metadataUrls(issuer: string): string[] {
  const { origin, pathname } = new URL(issuer);
  const path = withoutEndSlash(pathname);

  return [
    `${origin}${path}/.well-known/openid-configuration`,
    `${origin}/.well-known/oauth-authorization-server${path}`,
  ];
}

export const isSameIssuer = (issuer: string, other: unknown): other is string =>
  typeof other === 'string' && withoutEndSlash(other) === withoutEndSlash(issuer);
