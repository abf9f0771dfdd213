import type { Manifest } from '../../contracts/manifest/manifest.js';
import { toJson } from '../../util/json-text.js';
import { wholeSpellings } from '../../util/spellings.js';
import { variableValues } from '../config/config.js';
import { exactMask } from '../config/exact-mask.js';
import { maskJson } from '../config/secrets.js';

/** Other variables hold what a caller needs from the output, such as a URL or an account's id. */
const SECRET_VARIABLE = /\$\{\w*(KEY|TOKEN|SECRET|PASSWORD|AUTHORIZATION)\b[^}]*\}/g;

/** A shorter value may be a word that the output has by chance. */
const LONG_WORDS = /\S{16,}/g;

/**
 * Makes the function that hides an endpoint's secrets in its output, such as the API key in a link to
 * the next page. It is for external schemas, which cannot drop such a field.
 */
export function secretHider({ endpoint, external_schemas }: Manifest): (data: unknown) => unknown {
  const variables = (external_schemas && toJson(endpoint).match(SECRET_VARIABLE)) || [];
  const secrets = variableValues(variables).flatMap((it) => it.match(LONG_WORDS) ?? []);
  if (secrets.length === 0) return (data) => data;

  const mask = exactMask(secrets.flatMap(wholeSpellings));
  return (data) => maskJson(data, mask);
}
