import type { Context } from 'hono';
import { deleteCookie, getCookie, setCookie } from 'hono/cookie';

/** As long as a link lasts. */
const LIFETIME_S = 30 * 60;

/**
 * A cookie of the pages at `baseUrl`. With https it has the prefix `__Host-`, so that no other host
 * of the domain can plant one. It is Lax, so it comes along when a provider sends the browser back.
 */
export function pageCookie(c: Context, baseUrl: string, name: string) {
  const prefix = baseUrl.startsWith('https:') ? 'host' : undefined;
  const options = { prefix, path: '/', httpOnly: true, sameSite: 'Lax' } as const;

  return {
    value: getCookie(c, name, prefix),
    set: (value: string) => setCookie(c, name, value, { ...options, maxAge: LIFETIME_S }),
    clear: () => void deleteCookie(c, name, options),
  };
}
