import querystring from 'node:querystring';
import { SetupError } from '../../contracts/errors.js';
import { placesToken } from '../../contracts/manifest/credential.js';
import { endpointOf, RESERVED_HEADERS, textHeadersOf } from '../../contracts/manifest/endpoint.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { holdsLogin, httpUrl } from '../../util/urls.js';
import { resolveVariables, type VariableOptions } from '../config/config.js';
import { type Mask, maskOf } from '../config/secrets.js';

const DEFAULT_HEADERS = {
  'content-type': 'application/json',
  accept: 'application/json',
  'accept-encoding': 'identity',
  'user-agent': 'skillmesh',
};

const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const HEADER_VALUE = /^[\t -~]*$/;

/** An endpoint with its variables filled in. It holds secrets, so it is never logged. */
export interface Target {
  url: URL;
  headers: Record<string, string>;
  mask: Mask;
}

/**
 * Percent-encodes a value in a URL's query or login, so that an `&` or `@` in a secret cannot
 * change the request or its host.
 */
function encodeInUrl(value: string, before: string, after: string): string {
  const inQuery = /[?&]/.test(before);
  const inLogin = /:\/\/[^/]*$/.test(before) && /^[^/?]*@/.test(after);

  return inQuery || inLogin ? encodeURIComponent(value.trim()) : value;
}

function readUrl(text: string, field: string): URL {
  const url = httpUrl(text);

  if (!url) {
    throw new SetupError(`${field}: expected a URL that starts with http:// or https://`);
  }
  if (url.hash) throw new SetupError(`${field}: what follows a # is never sent; write it as %23`);
  return url;
}

function readHeader([written, text]: [string, string], field: string): [string, string] {
  // A secret that was read from a file often ends in a line break.
  const [name, value] = [written.toLowerCase(), text.trim()];
  const refuse = (cause: string) => new SetupError(`${field}.${written}: ${cause}`);

  if (RESERVED_HEADERS.includes(name)) throw refuse('the runner sets this header; remove it');
  if (!HEADER_NAME.test(name) || !HEADER_VALUE.test(value)) {
    throw refuse('expected a name such as X-Api-Key, and one line of ASCII as its value');
  }
  return [name, value];
}

/** Throws a `SetupError`, which quotes nothing that came from a variable. */
export function resolveEndpoint(
  written: { url: string; headers?: Record<string, string> },
  fields: Record<'whole' | 'url' | 'headers', string>,
  { editor }: VariableOptions = {},
) {
  const { resolved, values: secrets } = resolveVariables(fields.whole, written, { editor });

  const encoded = resolveVariables(fields.url, written.url, { editor, encode: encodeInUrl });
  const url = readUrl(encoded.resolved, fields.url);
  const headers: Record<string, string> = {};

  if (holdsLogin(url)) {
    const login = querystring.unescape(`${url.username}:${url.password}`);
    const token = Buffer.from(login).toString('base64');

    headers.authorization = `Basic ${token}`;
    secrets.push(url.password || url.username, token);
    url.username = url.password = '';
  }

  // Services like to quote the path and query that they did not understand.
  const sent = [url.pathname, ...url.searchParams.values()];
  secrets.push(...sent.filter((part) => secrets.some((secret) => secret.includes(part))));

  Object.assign(
    headers,
    Object.fromEntries(
      Object.entries(resolved.headers ?? {}).map((it) => readHeader(it, fields.headers)),
    ),
  );
  return { url, headers, secrets };
}

export function resolveTarget(manifest: Manifest): Target {
  const fields = { whole: 'endpoint', url: 'endpoint', headers: 'endpoint.headers' };
  const endpoint = endpointOf(manifest);
  const written = { url: endpoint.url, headers: textHeadersOf(endpoint) };
  const { url, headers, secrets } = resolveEndpoint(written, fields);

  if (manifest.credential && headers.authorization && !placesToken(headers)) {
    throw new SetupError(
      "endpoint: the URL's login and the user's token cannot both go in Authorization; remove the login, or put {{credential}} in another header",
    );
  }
  return { url, headers: { ...DEFAULT_HEADERS, ...headers }, mask: maskOf(secrets) };
}
