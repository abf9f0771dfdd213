import { testSkill } from 'skillmesh/testing';
import { expect, onTestFinished, test } from 'vitest';
import { newKeyPair } from '../../dist/util/sealed-box.js';
import { skillFiles, tempFolder } from '../support/folders.js';
import { type Received, type Reply, startService } from '../support/http.js';
import { skill } from '../support/skills.js';
import { sealed, tokenRunner } from '../support/token-runner.js';
import type { Json } from '../support/wire.js';

const TOKEN = 'ya29.Zq8/xW+k$&<T>"r9~?Lm==';

const manifest = (name: string, fields: Json) => ({
  [`${name}/skill.json`]: JSON.stringify({ name, description: 'Asks a service.', ...fields }),
});

async function withService(handle: (request: Received) => Reply, token = TOKEN, fields = {}) {
  const { url, requests } = await startService(handle);
  const dir = tempFolder(manifest('ask', { endpoint: url, credential: 'crm', ...fields }));
  const tested = await testSkill(`${dir}/ask`, { token });

  onTestFinished(tested.close);
  return { ...tested, requests };
}

test('a token goes to its own skill’s service, and nothing is sent without one', async () => {
  const { url, requests } = await startService(({ body, headers }) => ({
    status: body.status,
    body: { message: `You sent ${headers.authorization}` },
  }));
  const headers = { 'X-Api-Key': 'key={{credential}}', Authorization: 'Basic app' };
  const dir = tempFolder({
    ...manifest('bearer', { endpoint: url, credential: 'crm' }),
    ...manifest('placed', { endpoint: { url, headers }, credential: 'crm' }),
    ...manifest('plain', { endpoint: url }),
  });
  const { run, lines, results } = await tokenRunner({ dirs: [dir] });

  await Promise.all([run('bearer', TOKEN, { n: 0 }), run('bearer', 'token-of-bob', { n: 1 })]);
  await run('placed', TOKEN, { n: 2 });
  await run('plain', TOKEN, { n: 3 });

  const sent = requests.toSorted((a, b) => a.body.n - b.body.n).map((it) => it.headers);
  expect(sent.map((it) => [it.authorization, it['x-api-key']])).toEqual([
    [`Bearer ${TOKEN}`, undefined],
    ['Bearer token-of-bob', undefined],
    ['Basic app', `key=${TOKEN}`],
    [undefined, undefined],
  ]);

  const refused = { started: false, error: { code: 'AUTHORIZATION_REQUIRED' } };
  for (const token of [undefined, '', ' Zq8', 'Zq8\r\nX-Admin: 1', 'Zq8é', 'Zq8'.repeat(6000)]) {
    expect(await run('bearer', token)).toMatchObject(refused);
  }
  for (const credential of [await sealed(TOKEN, newKeyPair().publicKey), TOKEN]) {
    expect(await run('bearer', undefined, {}, { credential })).toMatchObject({
      started: false,
      error: { code: 'SKILL_UNAVAILABLE' },
    });
  }
  expect((await run('bearer', TOKEN, {}, { op: 'dry_run' })).ok).toBe(true);
  expect(requests).toHaveLength(4);

  const expired = await run('bearer', TOKEN, { status: 401 }, { keep: true });
  expect(expired).toMatchObject(refused);
  expect(expired.error.message).toBe('The service answered with HTTP 401: You sent Bearer ***');
  expect((await run('bearer', TOKEN, { status: 403 })).error.code).toBe('FORBIDDEN');
  expect((await run('plain', undefined, { status: 401 })).error.code).toBe('FORBIDDEN');

  const kept = await run('bearer', undefined, {}, { op: 'status', of: expired.id, age_ms: 0 });
  expect(kept.error).toEqual(expired.error);
  expect(JSON.stringify([lines, results])).not.toMatch(/Zq8|token-of-bob/);
});

test('a runner announces no key if it needs none, and refuses code with a credential', async () => {
  const dir = tempFolder(
    skillFiles('coded', 'export const execute = () => 1', { credential: 'a' }),
  );
  const { announcements, logged } = await tokenRunner({ dirs: [dir], skills: [skill('echo')] });

  expect(announcements.map(({ body }) => body.public_key)).toEqual([undefined]);
  expect(logged('skill_rejected')[0]?.cause).toContain("code never gets a user's token");
  await expect(testSkill(skill('coded', { credential: 'a' }))).rejects.toThrow('code never gets');
});

const base64 = (text: string) => Buffer.from(text).toString('base64');
const json = JSON.stringify(TOKEN).slice(1, -1);

const ECHOES = [
  TOKEN,
  json,
  json.replace('/', '\\/'),
  json.replace('&<T>', '\\u0026\\u003cT\\u003e'),
  encodeURIComponent(TOKEN),
  encodeURIComponent(TOKEN).replace(/%../g, (it) => it.toLowerCase()),
  new URLSearchParams({ t: TOKEN }).toString().slice(2),
  base64(TOKEN),
  base64(`Bearer ${TOKEN}`),
  base64(`x:${TOKEN}:y`),
  encodeURIComponent(base64(TOKEN)),
  Buffer.from(TOKEN).toString('base64url'),
];

test('an echo of the token is masked in a success and in a failure', async () => {
  const details = { echoes: ECHOES, [TOKEN]: 1 };
  const { invoke } = await withService(
    ({ body }) => ({ status: body.status, body: { code: 'ECHO', message: TOKEN, details } }),
    TOKEN,
    { errors: ['ECHO'] },
  );
  const [success, failed]: Json[] = [await invoke(), await invoke({ status: 409 })];

  for (const { message, details } of [success.data, failed.error]) {
    expect([message, details['***']]).toEqual(['***', 1]);
    expect(details.echoes).toHaveLength(ECHOES.length);
    for (const echo of details.echoes) expect(echo).toMatch(/^.{0,10}\*\*\*.{0,8}$/);
  }
});

test('a token is masked before a long message is cut', async () => {
  const body = `${'x'.repeat(285)} ${TOKEN} and more`;
  const { invoke } = await withService(() => ({ status: 500, body: { message: body } }));

  expect(await invoke()).toMatchObject({ error: { message: expect.stringMatching(/x \*\*\* /) } });
});

test('output that only shares a part with the token stays as it is', async () => {
  const body = { other: 'eyJhbGciOiJIUzI1NiJ9.b3RoZXI.c2lnbmVk', id: 'EYJHBGCIOIJIUZI1NIJ9.ADA' };
  const { invoke } = await withService(() => ({ body }), 'eyJhbGciOiJIUzI1NiJ9.ada');

  expect(await invoke()).toMatchObject({ data: body });
});

test('a redirect does not take the token elsewhere', async () => {
  const other = await startService(() => ({ body: {} }));
  const { invoke } = await withService(() => ({ status: 307, headers: { location: other.url } }));

  expect((await invoke()).ok).toBe(false);
  expect(other.requests).toEqual([]);
});

const url = 'https://crm.test/notes';

test.for([
  [{ endpoint: `${url}?key={{credential}}` }, 'a token cannot go in a URL'],
  [{ endpoint: { url, headers: { 'X-Key': '{{token}}' } } }, 'or is {{credential}}'],
  [{ endpoint: { url, headers: { Authorization: 'Bearer app' } } }, "the user's token goes here"],
  [{ endpoint: 'https://app:pass@crm.test' }, 'cannot both go in Authorization'],
  [{ endpoint: { url, headers: { A: '{{credential}}' } }, credential: undefined }, 'missing'],
  [{ workflow: { steps: [{ id: 'a', skill: 'b' }] } }, 'credential: a workflow has none'],
] as const)('%j is refused', async ([fields, cause]) => {
  const dir = tempFolder(manifest('ask', { credential: 'crm', ...fields }));
  await expect(testSkill(`${dir}/ask`)).rejects.toThrow(cause);
});
