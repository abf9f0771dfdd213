import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, type RequestListener } from 'node:http';
import { brotliCompressSync, gzipSync } from 'node:zlib';
import { defineSkill } from 'skillmesh';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import * as httpGet from '../../skills/http_get/execute.js';
import { WebClient } from '../../skills/lib/web-client.js';
import * as pagesExtract from '../../skills/web_pages_extract/execute.js';
import { startMesh, type TestMesh } from '../support/mesh.js';

// Every name resolves to 127.0.0.1 and every URL that could be dialled has the port of the server
// below, so even a broken guard reaches nothing else.
const MAX_BYTES = 50_000;
const CONFIG = { allow: 'site.test', max_bytes: `${MAX_BYTES}`, request_timeout_ms: '30000' };

let mesh: TestMesh;
let port: number;
let requests: string[];
let lookups: string[];
let hanging = 0;
const routes = new Map<string, RequestListener>();

const server = createServer((request, response) => {
  requests.push(request.url);
  routes.get(request.url)(request, response);
});

async function resolver(host: string) {
  lookups.push(host);
  if (host === 'unknown.test')
    throw Object.assign(new Error('no such name'), { code: 'ENOTFOUND' });
  return [{ address: '127.0.0.1', family: 4 }];
}

function route(handler: RequestListener, host = 'site.test', path = `/${routes.size}`) {
  routes.set(path, handler);
  return `http://${host}:${port}${path}`;
}
const serve = (body, headers = {}, status = 200, host = undefined) =>
  route((_, response) => response.writeHead(status, headers).end(body), host);
const redirect = (location: string) => serve('', { location }, 302);
const page = (html: string) => serve(html, { 'content-type': 'text/html' });
const hang = () =>
  route((_, response) => {
    hanging++;
    response.on('close', () => hanging--).write('a start');
  });

const manifest = (name: string) => parse(readFileSync(`skills/${name}/skill.yaml`, 'utf8'));

function variant(folder: string, { default: execute, dryRun, teardown }, name, config = {}) {
  const setup = () => ({ web: new WebClient({ ...CONFIG, ...config }, resolver) });
  return defineSkill({ ...manifest(folder), name, execute, dryRun, setup, teardown });
}

beforeAll(async () => {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  port = server.address().port;
  mesh = await startMesh({
    skills: [
      variant('http_get', httpGet, 'http_get'),
      variant('http_get', httpGet, 'get_range', { allow: '127.0.0.0/8' }),
      variant('web_pages_extract', pagesExtract, 'web_pages_extract'),
      variant('web_pages_extract', pagesExtract, 'impatient', { request_timeout_ms: '1500' }),
    ],
  });
});

beforeEach(() => {
  requests = [];
  lookups = [];
});

afterAll(async () => {
  await mesh?.close();
  server.closeAllConnections();
  server.close();
});

const get = (url: string, rest = {}) => mesh.invoke('http_get', { url, ...rest });
const errorOf = async (url: string) => (await get(url)).error;

describe('http_get', () => {
  test('returns the body and sends the Accept header', async () => {
    const url = route((request, response) =>
      response.setHeader('content-type', 'application/ld+json').end(request.headers.accept),
    );
    expect((await get(url, { accept: 'application/json' })).data).toEqual({
      url,
      status: 200,
      content_type: 'application/ld+json',
      body: 'application/json',
      truncated: false,
    });
    expect((await get(serve('', {}, 204))).data).toMatchObject({ status: 204, body: '' });
  });

  test.each([
    ['text/plain', Buffer.from('\uFEFFcafé'), 'café'],
    ['text/plain; charset="ISO-8859-1"', Buffer.from([0xe9, 0x80]), 'é€'],
    ['TEXT/CSV;charset=shift_jis', Buffer.from([0x93, 0xfa, 0x96, 0x7b]), '日本'],
  ])('decodes %s', async (type, bytes, body) => {
    expect((await get(serve(bytes, { 'content-type': type }))).data.body).toBe(body);
  });

  test('cuts a long body between characters', async () => {
    const { data } = await get(serve('ab😀'), { max_chars: 3 });
    expect(data).toMatchObject({ body: 'ab', truncated: true });
  });

  test.each(['image/png', 'text/plain; charset=klingon', 'nonsense'])(
    'refuses %s',
    async (type) => {
      expect((await errorOf(serve('x', { 'content-type': type }))).code).toBe(
        'CONTENT_UNSUPPORTED',
      );
    },
  );

  test.each([
    ['identity', (text) => text],
    ['gzip', gzipSync],
    ['br', brotliCompressSync],
  ])('caps the size of a body in %s', async (encoding, pack) => {
    const sized = (bytes) => serve(pack('a'.repeat(bytes)), { 'content-encoding': encoding });
    expect((await get(sized(MAX_BYTES))).data.body).toHaveLength(MAX_BYTES);
    expect((await errorOf(sized(MAX_BYTES + 1))).code).toBe('RESPONSE_TOO_LARGE');
  });

  test('follows five redirects and no more', async () => {
    const end = serve('end');
    let url = end;
    for (let hop = 0; hop < 5; hop++) url = redirect(new URL(url).pathname);

    expect((await get(url)).data).toMatchObject({ url: end, body: 'end' });
    expect((await errorOf(redirect(url))).code).toBe('TOO_MANY_REDIRECTS');
  });

  test('follows a location in UTF-8', async () => {
    const url = route((_, response) => response.end('found'), 'site.test', '/caf%C3%A9');
    const { data } = await get(redirect(Buffer.from('/café').toString('latin1')));
    expect(data).toMatchObject({ url, body: 'found' });
  });

  test('says which failures are worth another try', async () => {
    expect(await errorOf(serve('', {}, 404))).toMatchObject({
      code: 'UPSTREAM_STATUS',
      retryable: false,
      details: { status: 404 },
    });
    expect(await errorOf(serve('', { 'retry-after': '7' }, 429))).toMatchObject({
      retryable: true,
      retry_after_ms: 7000,
    });
    expect(await errorOf(route((request) => request.socket.destroy()))).toMatchObject({
      code: 'UPSTREAM_UNREACHABLE',
      retryable: true,
    });
    expect(await errorOf(serve('', {}, 200, 'unknown.test'))).toMatchObject({
      code: 'UPSTREAM_UNREACHABLE',
      message: expect.stringContaining('ENOTFOUND'),
      retryable: false,
    });
    const corrupt = serve('not gzip', { 'content-encoding': 'gzip' });
    expect((await errorOf(corrupt)).code).toBe('UPSTREAM_UNREACHABLE');
  });

  test('hangs up at the deadline', async () => {
    const { error } = await mesh.invoke('http_get', { url: hang() }, { timeout_ms: 1000 });
    expect(error.code).toBe('EXECUTION_TIMEOUT');
    expect(requests).toHaveLength(1);
    await expect.poll(() => hanging).toBe(0);
  });

  test('a dry run neither resolves nor dials', async () => {
    const url = serve('', {}, 200, 'fresh.test');
    const { data } = await mesh.invoke('http_get', { url }, { dry_run: true });
    expect(data.summary).toBe(`Would send GET ${url}`);
    expect([...lookups, ...requests]).toEqual([]);
  });
});

describe('the address guard', () => {
  test.each([
    ...['127.0.0.1', '127.1', '2130706433', '0x7f.1', '0177.0.0.1', '[::ffff:127.0.0.1]'],
    ...['internal.test', 'site.test.internal.test'],
  ])('refuses %s, also after a redirect, unless its range is allowed', async (host) => {
    const url = serve('secret', {}, 200, host);
    expect((await errorOf(url)).code).toBe('ADDRESS_NOT_ALLOWED');
    expect(requests).toEqual([]);

    expect((await errorOf(redirect(url))).code).toBe('ADDRESS_NOT_ALLOWED');
    expect(requests).toHaveLength(1);

    // Not every machine can open an IPv6 socket.
    const answer = await mesh.invoke('get_range', { url }, { dry_run: host.startsWith('[') });
    expect(answer.ok).toBe(true);
  });

  test('dials the answer that it checked, with no second look-up', async () => {
    const url = serve('here', {}, 200, 'once.test');
    expect((await mesh.invoke('get_range', { url })).data.body).toBe('here');
    expect(lookups).toEqual(['once.test']);
  });

  test('takes only plain http and https URLs', async () => {
    const host = `site.test:${port}`;
    for (const url of [`ftp://${host}/`, `http://ada:pw@${host}/`, 'data:,text', 'http://']) {
      expect((await errorOf(url)).code).toBe('URL_INVALID');
      expect((await errorOf(redirect(url))).code).toBe('URL_INVALID');
    }
  });

  test('a wrong setting stops the set-up', () => {
    expect(() => httpGet.setup({ ...CONFIG, max_bytes: '5MB' })).toThrow(/max_bytes.*"5MB"/);
  });
});

describe('web_pages_extract', () => {
  const read = async (url: string, rest = {}) =>
    (await mesh.invoke('web_pages_extract', { urls: [url], ...rest })).data.pages[0];

  test('gives the title, text and links of a page', async () => {
    const url = page(`<!doctype html><html><head><title> Tea &amp;
      cake </title><base href="/docs/"><style>p { color: red }</style></head><body>
      <svg><title>Icon</title></svg><script>let tag = '<p>';</script><p hidden>Hidden</p>
      <h1>Me<b>nu</b></h1><p>Fresh   <a href="tea?a=1&amp;b=2">green <i>tea</i></a>.<br>Daily
      <ul><li>One<li><a href="#top">Two</a> <a href="javascript:go()">go</a></ul>
      <a href="tea?a=1&b=2">again</a><pre>a\n  b</pre>
      <table><tr><th>Name</th> <th>Note</th> <th>Price</th><tr><td>Tea <td><td>2</table>`);

    expect(await read(url)).toEqual({
      url,
      ok: true,
      final_url: url,
      title: 'Tea & cake',
      text: 'Menu\nFresh green tea.\nDaily\nOne\nTwo go\nagain\na\n  b\nName\tNote\tPrice\nTea\t\t2',
      truncated: false,
      links: [{ url: `http://site.test:${port}/docs/tea?a=1&b=2`, text: 'green tea' }],
      link_count: 1,
    });
  });

  test('says what it cut', async () => {
    const url = page('<a href="/a">first</a> <a href="/b">second</a>');
    expect(await read(url, { max_chars: 5, max_links: 1 })).toMatchObject({
      text: 'first',
      truncated: true,
      links: [{ text: 'first' }],
      link_count: 2,
    });
  });

  test('reads a long page whole', async () => {
    const { text } = await read(page('<p>a &amp; 😀b</p>'.repeat(2400)));
    expect(text.split('\n')).toEqual(Array(2400).fill('a & 😀b'));
  });

  test('leaves plain text as it is', async () => {
    expect((await read(serve('a <b>\n c'))).text).toBe('a <b>\n c');
  });

  test('one failing page does not fail the rest', async () => {
    const urls = [
      hang(),
      serve('', {}, 503),
      'no url',
      serve('secret', {}, 200, 'internal.test'),
      page('<div>'.repeat(5000)),
      page('<p>Fine'),
    ];
    const { pages } = (await mesh.invoke('impatient', { urls })).data;

    expect(pages.map(({ url }) => url)).toEqual(urls);
    expect(pages.map(({ error, text }) => text ?? [error.code, error.retryable])).toEqual([
      ['UPSTREAM_TIMEOUT', true],
      ['UPSTREAM_STATUS', true],
      ['URL_INVALID', false],
      ['ADDRESS_NOT_ALLOWED', false],
      ['CONTENT_UNSUPPORTED', false],
      'Fine',
    ]);
  });

  test('a dry run says which pages it would fetch', async () => {
    const urls = [page(''), serve('', {}, 200, '127.0.0.1')];
    const { data } = await mesh.invoke('web_pages_extract', { urls }, { dry_run: true });
    expect(data.summary).toBe('Would fetch 1 of 2 pages.');
    expect(requests).toEqual([]);
  });
});

test.each(['http_get', 'web_pages_extract'])('the examples of %s hold offline', async (name) => {
  for (const { input, output = {}, error, dry_run } of manifest(name).examples) {
    const answer = await mesh.invoke(name, input, { dry_run });
    expect(answer).toMatchObject(error ? { error: { code: error } } : { data: output });
  }
  expect(lookups).toEqual([]);
});
