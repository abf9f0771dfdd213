import type { JsonObject } from '../../../util/json.js';
import { holdsLogin, httpUrl, withoutEndSlash } from '../../../util/urls.js';
import type { Operation } from '../document/operations.js';
import { objectIn, textIn, textsIn } from '../document/values.js';
import { literalInUrl } from './text.js';
import { type Variable, variableName } from './variable.js';

/** A server's URL, with the defaults of its variables filled in. */
function addressOf({ url, variables }: JsonObject): string {
  const filled = (textIn(url) ?? '').replace(/\{([^{}]*)\}/g, (whole, name: string) => {
    const variable = objectIn(objectIn(variables)[name]);
    return variable.default === ''
      ? ''
      : (textIn(variable.default) ?? textsIn(variable.enum)[0] ?? whole);
  });
  return withoutEndSlash(filled.replace(/^\/\//, 'https://'));
}

function isComplete(address: string): boolean {
  const url = httpUrl(address);
  return url !== undefined && !holdsLogin(url) && !/[{}?#]/.test(address);
}

/** The first server that can be called, or its twin with TLS. Failing that, the first. */
function chosenAddress({ servers }: Operation): string {
  const all = servers.map(addressOf);
  const first = all.find(isComplete) ?? all[0] ?? '';
  return all.find((it) => it === first.replace(/^http:/, 'https:')) ?? first;
}

/**
 * Gives the variable that holds each operation's server. The one that most operations use is
 * `OPENAPI_PREFIX_URL`, and any other is named after its address. A `baseUrl` replaces all of them.
 */
export function serverVariables(prefix: string, operations: Operation[], baseUrl?: string) {
  const uses = new Map<string, number>();
  for (const it of operations.map(chosenAddress)) uses.set(it, (uses.get(it) ?? 0) + 1);
  const [[main] = ['']] = [...uses].sort(([, a], [, b]) => b - a);

  return (operation: Operation): Variable => {
    const address = baseUrl ?? chosenAddress(operation);
    const place = baseUrl || address === main ? '' : address.replace(/^https:/, '') || 'root';
    const name = variableName(prefix, place, 'url');

    if (isComplete(address))
      return { name, holds: "the API's address", default: literalInUrl(address) };
    return {
      name,
      holds: `the API's address, which the document ${address ? `gives as ${address}` : 'does not give'}`,
    };
  };
}
