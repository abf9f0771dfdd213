import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import type { Json } from '../../support/wire.js';
import { type RawRequest, type Rig, startRig, variable } from './rig.js';

let rig: Rig;

beforeAll(async () => {
  rig = await startRig();
});
afterAll(() => rig.close());

const V = '{{input.v}}';

function expectRefused({ error, requests }: Json, field: string, code = 'INPUT_INVALID_FORMAT') {
  expect(error).toMatchObject({ code, retryable: false, details: { fields: [{ field }] } });
  expect(requests).toEqual([]);
}

describe('a path', () => {
  test('keeps every value inside its segment', async () => {
    const call = await rig.host({ method: 'GET', url: `/orders/${V}/notes` }, ['v']);
    vi.stubEnv('SECRET', 'hunter2');

    const texts = ['../x', 'a/b', '..\\x', 'a?b=c#d', '%2e%2e', '..;', 'a\r\nb', '订单 😀', '//b'];
    for (const v of [...texts, '...', '{{input.v}}', variable('SECRET'), "$&$'"]) {
      const { sent } = await call({ v });
      const { pathname, search } = new URL(sent.url, rig.service.url);

      expect(pathname.split('/').map(decodeURIComponent)).toEqual(['', 'orders', v, 'notes']);
      expect([search, sent.text, sent.headers['content-type']]).toEqual(['', '', undefined]);
    }

    for (const v of ['..', '.', '', [], ['..'], '\ud800']) expectRefused(await call({ v }), 'v');
    expectRefused(await call({ v: '..' }, { dry_run: true }), 'v');
    expectRefused(await call({}), 'v', 'INPUT_MISSING_FIELD');
  });

  test('refuses values that make a dot segment together', async () => {
    const call = await rig.host({ url: '/a/{{input.v}}{{input.w}}/b' }, ['v', 'w']);

    expectRefused(await call({ v: '.', w: '.' }), 'v');
    expect((await call({ v: '.', w: 'x' })).sent.url).toBe('/a/.x/b');
  });

  test('keeps the slashes of segments, and nothing that climbs', async () => {
    const path = { file: { value: V, style: 'segments' } };
    const call = await rig.host({ method: 'GET', url: '/files/{file}', path }, ['v']);

    expect((await call({ v: 'a b/c?.md' })).sent.url).toBe('/files/a%20b/c%3F.md');
    for (const v of ['../x', 'a/../b', 'a/.', '/a', 'a//b']) expectRefused(await call({ v }), 'v');
  });

  test('is not offered if its variables would let the input choose the host', async () => {
    vi.stubEnv('EMPTY', '');
    const call = await rig.host({ url: `http://${variable('EMPTY')}/${V}` }, ['v']);

    expect(rig.mesh.logged('skill_start_failed').at(-1)?.cause).toContain('only in the path');
    expect((await call({ v: `127.0.0.1:${rig.service.port}` })).requests).toEqual([]);
  });
});

// The values and results are those of the table of style examples in OpenAPI 3.1.1.
const COLORS = ['blue', ['blue', 'black'], { R: 100, G: 200 }];

test.for([
  ['simple', false, 'blue', 'blue,black', 'R,100,G,200'],
  ['simple', true, 'blue', 'blue,black', 'R=100,G=200'],
  ['label', false, '.blue', '.blue,black', '.R,100,G,200'],
  ['label', true, '.blue', '.blue.black', '.R=100.G=200'],
  ['matrix', false, ';c=blue', ';c=blue,black', ';c=R,100,G,200'],
  ['matrix', true, ';c=blue', ';c=blue;c=black', ';R=100;G=200'],
] as const)('a path in the style %s, exploded: %s', async ([style, explode, ...texts]) => {
  const call = await rig.host({ url: '/{c}', path: { c: { value: V, style, explode } } }, ['v']);

  for (const [at, v] of COLORS.entries())
    expect((await call({ v })).sent.url).toBe(`/${texts[at]}`);
});

test.for([
  [{}, 'c=blue', 'c=blue&c=black', 'R=100&G=200'],
  [{ explode: false }, 'c=blue', 'c=blue,black', 'c=R,100,G,200'],
  [{ style: 'spaceDelimited' }, 'c=blue', 'c=blue%20black', 'c=R%20100%20G%20200'],
  [{ style: 'pipeDelimited' }, 'c=blue', 'c=blue%7Cblack', 'c=R%7C100%7CG%7C200'],
  [{ style: 'tabDelimited' }, 'c=blue', 'c=blue%09black', 'c=R%09100%09G%09200'],
  [{ style: 'deepObject' }, 'c=blue', 'c%5B0%5D=blue&c%5B1%5D=black', 'c%5BR%5D=100&c%5BG%5D=200'],
  [{ style: 'json' }, ...COLORS.map((it) => `c=${encodeURIComponent(JSON.stringify(it))}`)],
] as const)('a query and a form in the style %j', async ([styling, ...texts]) => {
  const query = { c: { value: V, ...styling } };
  const form = { body_format: 'form', body: { c: V }, encoding: { c: styling } };
  const call = await rig.host({ query, ...form }, ['v']);

  for (const [at, v] of COLORS.entries()) {
    expect((await call({ v })).sent).toMatchObject({ url: `/?${texts[at]}`, text: texts[at] });
  }
  expect((await call({})).sent).toMatchObject({ url: '/', text: '' });
});

describe('a query', () => {
  const pairsIn = ({ url }: RawRequest) => [...new URL(url, rig.service.url).searchParams];

  test('takes any name and any text, and leaves out only what has no value', async () => {
    const names = ['DateSent<', 'filter[a]', '$top', 'a&b=c', 'constructor'];
    const query = Object.fromEntries(names.map((name) => [name, `{{input['${name}']}}`]));
    const call = await rig.host({ method: 'GET', url: `/?n=1&v=${V}`, query }, [...names, 'v']);

    const input = { v: 'a&b=c#d+e %41\n订', 'DateSent<': '', $top: 0, 'a&b=c': false };
    expect(pairsIn((await call({ ...input, 'filter[a]': null })).sent)).toEqual([
      ['n', '1'],
      ...Object.entries(input).map(([name, value]) => [name, `${value}`]),
    ]);
    expect((await call({})).sent.url).toBe('/?n=1');
  });

  test('has the remaining fields of a request with no body', async () => {
    const call = await rig.host({ method: 'DELETE', url: `/${V}` }, ['v', 'force', 'why']);

    expect((await call({ v: 1, force: true })).sent).toMatchObject({
      method: 'DELETE',
      url: '/1?force=true',
      text: '',
    });
  });

  test('refuses what the service would read as another parameter or item', async () => {
    const query = {
      tenant: 'ours',
      v: V,
      deep: { value: '{{input.deep}}', style: 'deepObject' },
      piped: { value: '{{input.piped}}', style: 'pipeDelimited' },
    };
    const call = await rig.host({ method: 'get', url: '/?key=k', query }, ['v', 'deep', 'piped']);

    for (const key of ['tenant', 'KEY', 'key[]'])
      expectRefused(await call({ v: { [key]: 1 } }), 'v');
    expectRefused(await call({ deep: { 'a][b': 1 } }), 'deep');
    expectRefused(await call({ piped: ['a|b'] }), 'piped');
  });
});

test('headers and cookies hold one value each', async () => {
  const headers = { 'X-Id': V, 'X-Json': { value: '{{input.json}}', style: 'json' }, 'X-N': 2 };
  const cookies = { lang: '{{input.lang}}' };
  const call = await rig.host({ headers, cookies }, ['v', 'json', 'lang']);

  const { sent } = await call({ v: ['a', 1], json: { n: 'é' }, lang: 'a=b; admin=1\r\né' });
  expect(sent.text).toBe('{}');
  expect(sent.headers).toMatchObject({
    'x-id': 'a,1',
    'x-json': '{"n":"\\u00e9"}',
    'x-n': '2',
    cookie: 'lang=a=b%3B%20admin=1%0D%0A%C3%A9',
  });

  expect(Object.keys((await call()).sent.headers).join()).not.toMatch(/x-id|x-json|cookie/);
  for (const v of ['a\r\nX-Admin: 1', '订单', 'a\0', ['a,b']])
    expectRefused(await call({ v }), 'v');
});

test('a long number keeps its digits everywhere', async () => {
  const everywhere = { url: `/${V}`, query: { v: V }, headers: { v: V }, cookies: { v: V } };
  const call = await rig.host({ ...everywhere, body: [V] }, ['v']);
  const v = 9007199254740993n;

  expect((await call({ v })).sent).toMatchObject({
    url: `/${v}?v=${v}`,
    headers: { v: `${v}`, cookie: `v=${v}` },
    text: `[${v}]`,
  });
});

test('secrets reach the service from each place, and no answer or log', async () => {
  const secrets = {
    KEY: 'k&e=y {{input.v}}',
    SESSION: 's%3Aabc==',
    PASSWORD: 'pä:ss',
    FORM: 'f&orm',
  };
  for (const [name, value] of Object.entries(secrets)) vi.stubEnv(name, `${value}\n`);
  vi.stubEnv('BASE', `${rig.service.url}/v1/`);

  const endpoint = {
    url: `${variable('BASE')}/${V}`,
    query: { key: variable('KEY') },
    cookies: { session: variable('SESSION') },
    basic_auth: { user: 'shop', password: variable('PASSWORD') },
    body_format: 'form',
    body: { secret: variable('FORM') },
    response_headers: ['Link'],
  };
  const call = await rig.host(endpoint, ['v']);
  const { url, text, headers } = (await call({ v: 'a' })).sent;

  expect([url, text]).toEqual([`/v1/a?key=${encodeURIComponent(secrets.KEY)}`, 'secret=f%26orm']);
  expect(headers.cookie).toBe('session=s%3Aabc==');
  expect(headers.authorization).toBe(`Basic ${Buffer.from('shop:pä:ss').toString('base64')}`);

  const errors = [url, text, headers.cookie, headers.authorization];
  rig.service.replies.push({ status: 400, body: { errors } }, { headers: { link: `<${url}>` } });

  expect((await call({ v: 'a' })).error.message).toContain(
    '["/v1/a?key=***","secret=***","session=***","Basic ***"]',
  );
  expect((await call({ v: 'a' })).data.headers).toEqual({ link: '</v1/a?key=***>' });
  expect(JSON.stringify(rig.mesh.lines)).not.toMatch(/key=|s%3Aabc/);
});

test('an optional secret is sent only if it is set', async () => {
  const key = variable('OPTIONAL:-');
  const headers = { 'X-Token': `Bearer ${key}` };
  const endpoint = { query: { key }, cookies: { key }, headers, basic_auth: { user: key } };

  const { sent } = await (await rig.host(endpoint))();
  expect(sent.url).toBe('/');
  expect(Object.keys(sent.headers).join()).not.toMatch(/x-token|cookie|authorization/);

  vi.stubEnv('OPTIONAL', 'k');
  expect((await (await rig.host(endpoint))()).sent).toMatchObject({
    url: '/?key=k',
    headers: { 'x-token': 'Bearer k', cookie: 'key=k', authorization: `Basic ${btoa('k:')}` },
  });
});

describe('a body', () => {
  const PATCH = { 'Content-Type': 'application/merge-patch+json' };
  const BYTES = Buffer.from([0, 255, 13, 10, 45, 45]);

  test.for([
    [{ method: 'PUT', url: `/${V}` }, { v: 1, w: null }, 'application/json', '{"w":null}'],
    [{ url: '/{{input.v.id}}' }, { v: { id: 1 } }, 'application/json', '{"v":{"id":1}}'],
    [{ method: 'DELETE', body: V }, { v: [1] }, 'application/json', '[1]'],
    [{ method: 'PATCH', headers: PATCH, body: V }, { v: 'a' }, PATCH['Content-Type'], '"a"'],
    [{ method: 'PATCH', headers: PATCH, body: V }, {}, undefined, ''],
    [
      { url: `/${V}`, body: { v: '{{input.w}}' } },
      { v: 1, w: V },
      'application/json',
      `{"v":"${V}"}`,
    ],
    [{ body_format: 'none' }, {}, undefined, ''],
    [{ body_format: 'text', body: V }, { v: 'é\n' }, 'text/plain; charset=utf-8', 'é\n'],
    [{ body_format: 'binary', body: V }, { v: { base64: 'aGk', type: 'a/b' } }, 'a/b', 'hi'],
  ] as const)('%j with %j', async ([endpoint, input, type, text]) => {
    const { sent } = await (await rig.host(endpoint, ['v', 'w']))(input);

    expect([sent.method, sent.headers['content-type'], sent.text]).toEqual([
      'method' in endpoint ? endpoint.method : 'POST',
      type,
      text,
    ]);
  });

  test.for([
    { body_format: 'form' },
    { body_format: 'multipart', encoding: { v: { explode: true } } },
    { body_format: 'form', body: '{{input}}' },
  ])('lets no value pose as a declared field that is left out: %j', async (endpoint) => {
    const call = await rig.host(endpoint, ['v', 'amount']);

    expectRefused(await call({ v: { amount: 9 } }), 'v');
    expectRefused(await call({ Amount: 9 }), 'Amount');
    expect(await call({ 'amount[]': 9 })).toMatchObject({ ok: false, requests: [] });
    expect((await call({ v: { note: 'a' }, other: 1 })).ok).toBe(true);
  });

  test('nests in a form', async () => {
    const encoding = { items: { style: 'deepObject' } };
    const call = await rig.host({ body_format: 'form', encoding }, ['items', 'note']);
    const { sent } = await call({ items: [{ price: 5, tags: ['a b'] }], note: 'x&y' });

    expect(sent.headers['content-type']).toBe('application/x-www-form-urlencoded');
    expect([...new URLSearchParams(sent.text)]).toEqual([
      ['items[0][price]', '5'],
      ['items[0][tags][0]', 'a b'],
      ['note', 'x&y'],
    ]);
  });

  test('is the bytes of its base64, or is refused', async () => {
    const call = await rig.host({ method: 'PUT', body_format: 'binary', body: V }, ['v']);

    for (const v of [`${BYTES.toString('base64')}\n`, BYTES.toString('base64url')]) {
      expect((await call({ v })).sent.bytes).toEqual(BYTES);
    }
    for (const v of ['some plain text', 'data:a/b;base64,aGk=', 'aGk=aGk=', 'a', 5]) {
      expectRefused(await call({ v }), 'v');
    }
  });

  test('has a part for each field and file', async () => {
    const encoding = {
      photos: { file: true, filename: '{{input.as}}', content_type: 'image/png' },
    };
    const odd = 'a"\r\nb: 订';
    const call = await rig.host({ body_format: 'multipart', encoding }, ['photos', 'as', odd, 'v']);

    const base64 = BYTES.toString('base64');
    const photos = [base64, { base64, name: `${odd}.txt`, type: 'text/csv' }];
    const { sent } = await call({ photos, as: 'a.png', [odd]: 'one\ntwo', v: [1, { a: 2 }] });

    const headers = { 'content-type': sent.headers['content-type'] };
    const form = await new Response(sent.bytes, { headers }).formData();
    const files = form.getAll('photos') as File[];

    expect(files).toMatchObject([
      { name: 'a.png', type: 'image/png' },
      { name: `${odd}.txt`, type: 'text/csv' },
    ]);
    for (const file of files) expect(Buffer.from(await file.arrayBuffer())).toEqual(BYTES);
    expect([...form].slice(2)).toEqual([
      [odd, 'one\ntwo'],
      ['v', '1'],
      ['v', '{"a":2}'],
    ]);
    expect(sent.text).toContain('name="v"\r\nContent-Type: application/json\r\n\r\n{"a":2}');

    expectRefused(await call({ photos: { base64, type: 'a/b\r\nX: 1' } }), 'photos');
  });
});
