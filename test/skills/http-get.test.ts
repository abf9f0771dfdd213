import { brotliCompressSync, gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import * as httpGet from '../../skills/http_get/execute.js';
import {
  CONFIG,
  expectExamplesToHoldOffline,
  hang,
  hanging,
  lookups,
  MAX_BYTES,
  mesh,
  port,
  redirect,
  requests,
  route,
  serve,
  variant,
  withSite,
} from './site.js';

withSite([
  variant('http_get', httpGet, 'http_get'),
  variant('http_get', httpGet, 'get_range', { allow: '127.0.0.0/8' }),
]);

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

test('the examples of http_get hold offline', () => expectExamplesToHoldOffline('http_get'));
