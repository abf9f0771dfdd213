import { describe, expect, test } from 'vitest';
import * as pagesExtract from '../../skills/web_pages_extract/execute.js';
import {
  expectExamplesToHoldOffline,
  hang,
  mesh,
  page,
  port,
  requests,
  serve,
  variant,
  withSite,
} from './site.js';

withSite([
  variant('web_pages_extract', pagesExtract, 'web_pages_extract'),
  variant('web_pages_extract', pagesExtract, 'impatient', { request_timeout_ms: '1500' }),
]);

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

test('the examples of web_pages_extract hold offline', () =>
  expectExamplesToHoldOffline('web_pages_extract'));
