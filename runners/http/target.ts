import querystring from 'node:querystring';
import { SetupError } from '../../contracts/errors.js';
import { RESERVED_HEADERS } from '../../contracts/manifest/endpoint.js';
import { holdsLogin, httpUrl } from '../../util/urls.js';
import { resolveVariables, type VariableOptions } from '../config/config.js';
import { HEADER_VALUE } from './request/unsendable.js';

const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const HEADER_EXPECTED = 'expected a name such as X-Api-Key, and one line of ASCII as its value';

/**
 * Percent-encodes a value in a URL's query or login, so that an `&` or `@` in a secret cannot
 * change the request or its host.
 */
function encodeInUrl(value: string, before: string, after: string): string {
  const inQuery = /[?&]/.test(before);
  const inLogin = /:\/\/[^/]*$/.test(before) && /^[^/?]*@/.test(after);

  if (inQuery || inLogin) return encodeURIComponent(value.trim());
  // A base URL is often copied with a slash at its end.
  return after.startsWith('/') ? value.replace(/(?<=[^:/])\/\s*$/, '') : value;
}

function readUrl(text: string, field: string): URL {
  const url = httpUrl(text);

  if (!url) {
    throw new SetupError(`${field}: expected a URL that starts with http:// or https://`);
  }
  if (url.hash) throw new SetupError(`${field}: what follows a # is never sent; write it as %23`);
  return url;
}

/** The name in lower case. Throws a `SetupError` if a manifest cannot set this header. */
export function headerName(written: string, field: string): string {
  const name = written.toLowerCase();

  if (RESERVED_HEADERS.includes(name)) {
    throw new SetupError(`${field}.${written}: the runner sets this header; remove it`);
  }
  if (!HEADER_NAME.test(name)) throw new SetupError(`${field}.${written}: ${HEADER_EXPECTED}`);
  return name;
}

function readHeader([written, text]: [string, string], field: string): [string, string] {
  // A secret that was read from a file often ends in a line break.
  const [name, value] = [headerName(written, field), text.trim()];

  if (!HEADER_VALUE.test(value)) throw new SetupError(`${field}.${written}: ${HEADER_EXPECTED}`);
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
