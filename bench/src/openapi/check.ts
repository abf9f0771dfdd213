// Compares a request with what the document says that it should be. Each check throws if it differs.

import { deepStrictEqual, ok, strictEqual } from 'node:assert';
import { type Call, isForm, isJson } from './call.js';
import type { Operation, Part } from './document.js';
import type { Received } from './mock.js';
import { FILE, FILE_TEXT } from './sample.js';

type Pair = [string, string];

export const BASE_PATH = '/base';
/** The value of every secret starts with this. */
export const SECRET = 'secret-';

const DELIMITERS: Record<string, string> = {
  spaceDelimited: ' ',
  pipeDelimited: '|',
  tabDelimited: '\t',
};

const isNested = (value: unknown): value is object => typeof value === 'object' && value !== null;
const textOf = (value: unknown) => (typeof value === 'string' ? value : JSON.stringify(value));
const entriesOf = (value: object) => Object.entries(value).filter(([, it]) => it !== null);
const isJsonContent = ({ content = {}, contentType }: Partial<Part>) =>
  /json/.test(`${Object.keys(content)} ${contentType}`);

function pairsOf(name: string, value: unknown, how: Partial<Part> = {}): Pair[] {
  const { style = 'form', explode = style === 'form' } = how;

  if (value === null) return [];
  if (how.content && isJsonContent(how)) return [[name, JSON.stringify(value)]];
  if (!isNested(value) || (isJsonContent(how) && !how.style)) return [[name, textOf(value)]];

  const entries: [string, unknown][] = entriesOf(value);
  if (style === 'deepObject')
    return entries.flatMap(([key, it]) => pairsOf(`${name}[${key}]`, it, how));
  if (explode) return entries.map(([key, it]) => [Array.isArray(value) ? name : key, textOf(it)]);

  const items = Array.isArray(value) ? entries.map(([, it]) => it) : entries.flat();
  return items.length > 0 ? [[name, items.map(textOf).join(DELIMITERS[`${style}`] ?? ',')]] : [];
}

/** A value in a path or a header. */
function styled(value: unknown, how: Part): string {
  const { name, style } = how;
  const explode = how.explode === true;

  if (isJsonContent(how)) return JSON.stringify(value);
  if (style === 'matrix')
    return pairsOf(name, value, { explode })
      .map((it) => `;${it.join('=')}`)
      .join('');

  const start = style === 'label' ? '.' : '';
  if (!isNested(value)) return start + textOf(value);

  const items = Array.isArray(value)
    ? value.map(textOf)
    : entriesOf(value).map(([key, it]) => [key, textOf(it)].join(explode ? '=' : ','));
  return start + items.join((explode && start) || (DELIMITERS[`${style}`] ?? ','));
}

const sorted = (pairs: Iterable<Pair>) => [...pairs].sort(([a], [b]) => a.localeCompare(b));
const isOurs = ([, value]: Pair) => !value.startsWith(SECRET);

const cookiesOf = ({ headers }: Received): Pair[] =>
  (headers.cookie?.split('; ') ?? []).map(
    (it) => it.split(/=(.*)/, 2).map(decodeURIComponent) as Pair,
  );

const queryOf = ({ url }: Received) => new URLSearchParams(url.replace(/^[^?]*/, ''));

function checkParameters({ path }: Operation, { parameters }: Call, request: Received): void {
  const at = (place: string) => [...parameters].filter(([it]) => it.in === place);
  const [route = '', fixedQuery = ''] = path
    .replace(/#.*/, '')
    .replace(/^(?!\/)/, '/')
    .split('?');

  // A slash in a value stays within its segment, unless the document says that it spans several.
  const filled = (template: string) =>
    template.replace(/\{(\+?)([^}]+?)([+*]?)\}/g, (_, plus, name, star) => {
      const [how, value] = at('path').find(([it]) => it.name === name) as [Part, unknown];
      const spans =
        plus ||
        star ||
        how['x-multi-segment'] ||
        how['x-ms-skip-url-encoding'] ||
        how.allowReserved;
      return spans ? styled(value, how) : styled(value, how).replaceAll('/', '\0');
    });
  const restored = (text: string) => text.replaceAll('\0', '/');

  deepStrictEqual(
    request.url.replace(/\?.*/, '').split('/').map(decodeURIComponent),
    filled(BASE_PATH + decodeURI(route))
      .split('/')
      .map(restored),
    'the path',
  );

  const pairsAt = (place: string) =>
    at(place).flatMap(([it, value]) => pairsOf(it.name, value, it));
  const fixed = [...new URLSearchParams(fixedQuery)].map(
    (it) => it.map(filled).map(restored) as Pair,
  );
  deepStrictEqual(
    sorted(queryOf(request)).filter(isOurs),
    sorted([...fixed, ...pairsAt('query')]),
    'the query',
  );

  if (!at('header').some(([it]) => /^cookie$/i.test(it.name))) {
    deepStrictEqual(
      sorted(cookiesOf(request)).filter(isOurs),
      sorted(pairsAt('cookie')),
      'the cookies',
    );
  }
  for (const [it, value] of at('header')) {
    strictEqual(request.headers[it.name.toLowerCase()], styled(value, it), `the header ${it.name}`);
  }
}

async function partsOf({ body, headers }: Received): Promise<Pair[]> {
  const form = await new Response(new Uint8Array(body), {
    headers: { 'content-type': `${headers['content-type']}` },
  }).formData();
  const parts: Pair[] = [];

  for (const [name, it] of form) {
    parts.push([
      name,
      typeof it === 'string'
        ? it
        : `file ${Buffer.from(await it.arrayBuffer()).toString('base64')}`,
    ]);
  }
  return parts;
}

function expectedParts(name: string, value: unknown, how: Partial<Part> = {}): Pair[] {
  const items = [value].flat().filter((it) => it !== null);
  if (items[0] === FILE_TEXT) return items.map(() => [name, `file ${FILE_TEXT}`]);

  const isStyled = how.style || how.explode !== undefined;
  return isStyled ? pairsOf(name, value, how) : items.map((it) => [name, textOf(it)]);
}

async function checkBody({ body }: Call, request: Received): Promise<void> {
  const text = request.body.toString();
  const isBlank = (value: unknown) => value === undefined || JSON.stringify(value) === '{}';

  // An optional body with no field may be sent or left out.
  if (isBlank(body?.value) && /^(\{\}|--[\w-]+--\r\n)?$/.test(text)) return;
  ok(body, 'a body was sent unasked');

  const { type, media, value } = body;
  const bare = (it = '') => it.replace(/;.*/, '').trim().toLowerCase();
  if (!type.includes('*'))
    strictEqual(bare(request.headers['content-type']), bare(type), 'the content type');

  if (isForm(type) && isNested(value)) {
    const isMultipart = type.includes('multipart');
    const expected = Object.entries(value).flatMap(([name, it]) =>
      (isMultipart ? expectedParts : pairsOf)(name, it, media.encoding?.[name]),
    );
    const sent = isMultipart ? await partsOf(request) : new URLSearchParams(text);
    deepStrictEqual(sorted(sent), sorted(expected), 'the form');
  } else if (isJson(type) && value !== FILE_TEXT) {
    deepStrictEqual(JSON.parse(text), value, 'the body');
  } else {
    // The same input is a file's base64 for a binary type, and the text itself for a text type.
    ok(
      request.body.equals(FILE) || (text === value && !/octet|image|pdf|zip/.test(type)),
      'the raw body',
    );
  }
}

function isSatisfied(scheme: Part, request: Received): boolean {
  const { authorization = '' } = request.headers;

  if (scheme.type === 'apiKey') {
    const places: Record<string, unknown> = {
      header: request.headers[scheme.name.toLowerCase()],
      query: queryOf(request).get(scheme.name),
      cookie: new Map(cookiesOf(request)).get(scheme.name),
    };
    return `${places[scheme.in]}`.startsWith(SECRET);
  }
  if (scheme.type === 'basic' || /^basic$/i.test(`${scheme.scheme}`)) {
    const login = authorization.startsWith('Basic ') ? atob(authorization.slice(6)) : '';
    return new RegExp(`^${SECRET}\\w*USER:${SECRET}\\w*PASSWORD$`).test(login);
  }
  return authorization.startsWith(`Bearer ${SECRET}`) && !/digest/i.test(`${scheme.scheme}`);
}

function checkSecurity({ security, parameters }: Operation, request: Received): void {
  if (!security || parameters.some((it) => /^authorization$/i.test(it.name))) return;

  const demanded = security.filter((it) => it.length > 0);
  if (demanded.length > 0) {
    ok(
      demanded.some((all) => all.every((it) => isSatisfied(it, request))),
      'the authentication',
    );
  } else {
    const sent = `${request.url} ${JSON.stringify(request.headers)}`;
    ok(!sent.includes(SECRET) && !request.headers.authorization, 'a secret was sent unasked');
  }
}

export async function checkRequest(
  operation: Operation,
  call: Call,
  request: Received,
): Promise<void> {
  strictEqual(request.method, operation.method, 'the method');
  checkParameters(operation, call, request);
  await checkBody(call, request);
  checkSecurity(operation, request);
}
