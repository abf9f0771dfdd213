import { expect, test } from 'vitest';
import { checkManifest } from '../../../dist/contracts/manifest/check.js';
import { runCli } from '../../support/cli.js';
import { tempFolder } from '../../support/folders.js';
import { variable } from './rig.js';

const url = 'https://shop.test/orders';
const ID = '{{input.id}}';

const manifestWith = (endpoint: object, more = {}) => ({
  name: 'get_order',
  description: 'Gets an order.',
  endpoint: { url, ...endpoint },
  input_schema: { properties: { id: {}, buyer: { properties: { name: {} } } } },
  ...more,
});

test.for([
  [{ url: `${url}/{{input.idd}}` }, 'endpoint.url: {{input.idd}}: input_schema has no field idd'],
  [{ query: { a: "{{input['a-b']}}" } }, 'no field a-b'],
  [{ body: { a: ['{{input.buyer.nam}}'] } }, 'no field nam'],
  [{ headers: { A: '{{user.id}}' } }, 'it can read only input'],
  [{ headers: { A: '{{input.id' } }, 'has no "}}"'],
  [{ query: { key: '{{credential}}' } }, 'can go only in a header'],
  [{ url: ID }, 'cannot choose the scheme or the host'],
  [{ url: `https://${ID}.shop.test/` }, 'cannot choose'],
  [{ url: `https://shop.test${ID}` }, 'cannot choose'],
  [{ url: `${variable('SHOP:-https://shop.test/')}${ID}` }, 'cannot choose'],
  [{ url: 'https://{id}/', path: { id: ID } }, 'cannot choose'],
  [{ headers: { host: ID } }, 'cannot choose this header'],
  [{ method: 'GET', url: `${url}/{id}` }, `write ${ID}`],
  [{ path: { id: ID } }, 'the url has no {id}'],
  [{ query: { id: { value: ID, style: 'matrix' } } }, 'endpoint.query.id.style'],
  [{ basic_auth: { user: 'a' }, headers: { Authorization: 'b' } }, 'remove one of them'],
  [{ body_format: 'binary' }, 'endpoint.body: missing'],
  [{ body_format: 'form', body: `id=${ID}` }, 'expected the fields'],
  [{ body_format: 'form', encoding: { id: { file: true } } }, 'use body_format: multipart'],
  [{ body_format: 'multipart', encoding: { idd: { file: true } } }, 'no such field'],
] as const)('%j is refused', ([endpoint, cause]) => {
  expect(checkManifest(manifestWith(endpoint))).toMatchObject({
    error: { code: 'MANIFEST_INVALID', message: expect.stringContaining(cause) },
  });
});

test('lint names a field that is never sent, and a read that deletes', async () => {
  const endpoint = { method: 'DELETE', query: { id: ID } };
  const manifest = JSON.stringify(manifestWith(endpoint, { read_only: true }));
  const cwd = tempFolder({ 'a/skill.json': manifest });
  const { findings } = JSON.parse((await runCli(['lint', '.', '--json'], { cwd })).stdout);

  expect(findings.filter(({ rule }: { rule: string }) => rule === 'request')).toMatchObject([
    { cause: expect.stringContaining('buyer') },
    { cause: expect.stringContaining('DELETE') },
  ]);
});
