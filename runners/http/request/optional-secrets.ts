import type { Endpoint } from '../../../contracts/manifest/endpoint.js';
import { withVariables } from './parameters.js';

/** `${TOKEN:-}`, alone or after a word such as `Bearer`. */
const OPTIONAL = /^(?:\w+ )?(\$\{\w+:-\})$/;

function isUnset(written: unknown): boolean {
  const [, variable] = (typeof written === 'string' && OPTIONAL.exec(written)) || [];
  return variable !== undefined && withVariables(variable) === '';
}

const setOnly = <Value>(section?: Record<string, Value>) =>
  section && Object.fromEntries(Object.entries(section).filter(([, value]) => !isUnset(value)));

/** An API that needs no key still refuses an empty one, so an optional secret that is not set is left out. */
export function withoutUnsetSecrets(endpoint: Endpoint): Endpoint {
  const { query, headers, cookies, basic_auth } = endpoint;

  return {
    ...endpoint,
    query: setOnly(query),
    headers: setOnly(headers),
    cookies: setOnly(cookies),
    basic_auth: Object.values(basic_auth ?? {}).every(isUnset) ? undefined : basic_auth,
  };
}
