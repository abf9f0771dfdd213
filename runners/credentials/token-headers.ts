import { placesToken, TOKEN_PLACEHOLDER } from '../../contracts/manifest/credential.js';

type Headers = Record<string, string>;

/** Puts the token where the headers say, or else sends it as a bearer token. */
export function withToken(headers: Headers, token: string): Headers {
  if (!placesToken(headers)) return { ...headers, authorization: `Bearer ${token}` };

  // `replace` would read a `$` in the token as a pattern.
  const fill = (value: string) => value.split(TOKEN_PLACEHOLDER).join(token);
  return Object.fromEntries(Object.entries(headers).map(([name, value]) => [name, fill(value)]));
}
