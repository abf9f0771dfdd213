import { cpSync, existsSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runCli } from '../../support/cli.js';
import { writeFiles } from '../../support/folders.js';
import { stage } from '../../support/stage.js';
import type { Json } from '../../support/wire.js';
import { api, query, workspace } from './documents.js';

const LIST = 'shop.list_orders';
const GET = 'shop.get_order';

function shop(list: Json = {}, paths: Json = {}) {
  const parameters = [query('state', { type: 'string', enum: ['new', 'paid'] }), query('limit')];
  return api({
    '/orders': {
      get: {
        operationId: 'listOrders',
        summary: 'Lists orders.',
        tags: ['list'],
        parameters,
        ...list,
      },
    },
    '/orders/{id}': { get: { operationId: 'getOrder' } },
    ...paths,
  });
}

const withParameter = (parameter: Json) =>
  shop({ parameters: [...shop().paths['/orders'].get.parameters, parameter] });

async function imported() {
  const space = workspace();
  await space.import(shop());
  return space;
}

function trimLimit(space: Awaited<ReturnType<typeof imported>>) {
  space.edit(LIST, /^ +limit: .*\n/gm, '');
}

test('the same document changes nothing, whatever was edited', async () => {
  const space = await imported();
  space.edit(LIST, 'Lists orders.', '   "Finds orders."   # mine');
  const before = space.text(LIST);

  expect((await space.import(shop())).statuses).toEqual({
    [LIST]: 'unchanged',
    [GET]: 'unchanged',
  });
  expect(space.text(LIST)).toBe(before);
});

test("edits, comments and trimmed fields stay, and the document's changes come in", async () => {
  const space = await imported();
  space.edit(
    LIST,
    'description: Lists orders.',
    '# Support asked for this.\ndescription: Finds orders. # short\nnot_for: [refunds]',
  );
  space.edit(LIST, '[ new, paid ]', '[ paid ]');
  trimLimit(space);

  const state = query('state', { type: 'string', enum: ['new', 'paid', 'sent'] });
  const next = shop({ parameters: [state, query('limit'), query('page')] });
  const { skills } = await space.import(next);

  expect(skills[0]).toMatchObject({
    status: 'updated',
    version: '1.1.0',
    conflicts: [],
    staged: [],
  });
  expect(skills[0]?.changes).toEqual([
    { kind: 'added', field: 'endpoint.query.page' },
    { kind: 'changed', field: 'input_schema.properties.state.enum' },
    { kind: 'added', field: 'input_schema.properties.page' },
  ]);
  expect(space.text(LIST)).toContain(
    '# Support asked for this.\ndescription: Finds orders. # short\nnot_for:',
  );
  expect(space.manifest(LIST).input_schema.properties).toEqual({
    state: { type: 'string', enum: ['paid', 'sent'] },
    page: { type: 'string' },
  });
  expect((await space.import(next)).statuses[LIST]).toBe('unchanged');
});

test('a conflict keeps both sides, is named once, and fails the command', async () => {
  const space = await imported();
  space.edit(LIST, 'Lists orders.', 'Finds orders.');
  const next = shop({ summary: 'Lists\nall orders.' });
  writeFiles(space.dir, { 'api.yaml': JSON.stringify(next) });

  const { code, stdout } = await runCli(['import', 'openapi', 'api.yaml', '--out', 'skills'], {
    cwd: space.dir,
  });
  expect(code).toBe(1);
  expect(stdout).toContain(
    'description: kept yours ("Finds orders.") over the document\'s ("Lists\\nall orders.")',
  );
  expect(space.text(LIST)).toContain(
    '# CONFLICT: the document now has description: "Lists\\nall orders."\ndescription: Finds orders.',
  );
  expect((await space.import(next)).statuses[LIST]).toBe('unchanged');
});

test('choices that both sides have added are a conflict, and yours are not widened', async () => {
  const space = await imported();
  space.edit(LIST, 'limit: { type: string }', 'limit: { type: string, enum: [few] }');

  const limit = query('limit', { type: 'string', enum: ['few', 'all'] });
  const [state] = shop().paths['/orders'].get.parameters;
  expect((await space.import(shop({ parameters: [state, limit] }))).statuses[LIST]).toBe(
    'conflict',
  );
  expect(space.manifest(LIST).input_schema.properties.limit.enum).toEqual(['few']);
});

test("a description cannot pose as another skill's mark", async () => {
  const space = workspace();
  const document = shop({ summary: `Lists.\n"x-openapi": ${GET}` });
  await space.import(document);

  expect((await space.import(document)).skills.map((it) => it.status)).toEqual([
    'unchanged',
    'unchanged',
  ]);
});

test('a field that was trimmed and has become required is a conflict', async () => {
  const space = await imported();
  trimLimit(space);

  const [state] = shop().paths['/orders'].get.parameters;
  const { skills } = await space.import(
    shop({ parameters: [state, { ...query('limit'), required: true }] }),
  );
  expect(skills[0]?.conflicts).toMatchObject([{ field: 'input_schema.properties.limit' }]);
});

test('a file that cannot be merged stays as it is, and is merged once it is mended', async () => {
  const space = await imported();
  space.edit(LIST, 'read_only: true', 'read_only: true\ninput_rules: { limit: { truncate: 3 } }');
  const [before, next] = [space.text(LIST), shop({ parameters: [] })];

  expect((await space.import(next)).skills[0]).toMatchObject({
    status: 'failed',
    cause: expect.stringContaining('input_rules.limit'),
  });
  expect(space.text(LIST)).toBe(before);

  space.edit(LIST, /input_rules.*/, 'tags: a: b');
  expect((await space.import(next)).skills[0]?.cause).toMatch(/its manifest is invalid/);

  space.edit(LIST, 'tags: a: b', '');
  expect((await space.import(next)).statuses[LIST]).toBe('updated');
});

test('a deleted folder stays deleted until it is restored', async () => {
  const space = await imported();
  rmSync(join(space.out, LIST), { recursive: true });

  expect((await space.import(shop({ summary: 'New.' }))).statuses[LIST]).toBe('deleted');
  expect(existsSync(join(space.out, LIST))).toBe(false);
  expect((await space.import(shop(), { restore: true })).statuses).toEqual({
    [LIST]: 'added',
    [GET]: 'unchanged',
  });
});

test('a skill is followed when it is moved, renamed or copied, and when its operation is', async () => {
  const space = await imported();
  space.edit(LIST, `name: ${LIST}`, 'name: find_orders');
  cpSync(join(space.out, LIST), join(space.out, 'team/copy'), { recursive: true });
  renameSync(join(space.out, LIST), join(space.out, 'mine'));

  await space.import(shop({ operationId: 'searchOrders', summary: 'Searches.' }));
  const moved = shop({ operationId: 'searchOrders', summary: 'Searches.' });
  await space.import(api({ '/v2/orders': moved.paths['/orders'], '/orders/{order}': { get: {} } }));

  expect(readdirSync(space.out)).toEqual(['.openapi', 'mine', GET, 'team']);
  for (const folder of ['mine', 'team/copy']) {
    expect(space.manifest(folder)).toMatchObject({
      name: 'find_orders',
      description: 'Searches.',
      endpoint: { url: expect.stringMatching(/v2\/orders$/) },
    });
  }
});

test('an operation that is gone loses its folder only if nobody has touched it', async () => {
  const space = workspace();
  await space.import(shop({}, { '/a': { get: {} }, '/b': { get: {} } }));
  space.edit(LIST, /$/, '# mine\n');
  writeFiles(space.out, { 'shop.get_a/notes.md': 'Mine.' });

  const { statuses } = await space.import(api({ '/b': { $ref: '#/broken' } }));
  expect(statuses).toEqual({
    '/b': 'failed',
    [LIST]: 'orphaned',
    [GET]: 'removed',
    'shop.get_a': 'orphaned',
  });
  expect(readdirSync(space.out)).toEqual(['.openapi', 'shop.get_a', 'shop.get_b', LIST]);

  await space.import(shop({}, { '/orders/{id}': { get: { parameters: [query('full')] } } }));
  expect(space.manifest(GET).version).toBe('1.1.0');
});

test('other filters leave the other skills alone, and the base URL is remembered', async () => {
  const space = workspace();
  await space.import(shop(), { tag: ['list'], baseUrl: 'http://127.0.0.1:7' });
  const before = space.text(LIST);

  expect(
    (await space.import(shop({ summary: 'New.' }), { operation: ['getOrder'] })).statuses,
  ).toEqual({ [GET]: 'added' });
  expect(space.text(LIST)).toBe(before);
  expect(space.manifest(GET).endpoint.url).toContain('127.0.0.1:7');
});

test('two documents share a folder, also if they have the same title', async () => {
  const space = await imported();
  const other = api({ '/users': { get: {} } });

  await expect(space.import(other, { file: 'b.json' })).rejects.toThrow(
    'belongs to another document',
  );
  await space.import(other, { file: 'b.json', prefix: 'users' });

  expect((await space.import(other, { file: 'b.json' })).statuses).toEqual({
    'users.get_users': 'unchanged',
  });
  expect((await space.import({ ...shop(), info: { title: 'Store' } })).statuses).toEqual({
    [LIST]: 'unchanged',
    [GET]: 'unchanged',
  });
});

test('a folder that the import did not write is never changed, and a dry run writes nothing', async () => {
  const space = workspace({ [`skills/${LIST}/skill.yaml`]: 'name: mine' });

  expect((await space.import(shop(), { dryRun: true })).statuses).toEqual({
    [LIST]: 'failed',
    [GET]: 'added',
  });
  expect(readdirSync(space.out)).toEqual([LIST]);

  expect((await space.import(shop())).skills[0]?.cause).toMatch(/is in its way/);
  expect(space.text(LIST)).toBe('name: mine');
});

test('without the record, an edit is a conflict and is kept', async () => {
  const space = await imported();
  space.edit(LIST, 'Lists orders.', 'Finds orders.');
  rmSync(join(space.out, '.openapi'), { recursive: true });

  expect((await space.import(shop())).statuses).toEqual({ [LIST]: 'conflict', [GET]: 'unchanged' });
  expect(space.manifest(LIST).description).toBe('Finds orders.');
});

test('a registry takes each version that an import yields', async () => {
  const [space, mesh] = await Promise.all([imported(), stage()]);
  await mesh.router();
  const client = await mesh.client();
  await mesh.runner({ dirs: [space.out] });

  for (const [document, version] of [
    [shop({ summary: 'Only the text.' }), '1.0.0'],
    [withParameter(query('page')), '1.1.0'],
    [withParameter({ ...query('page'), required: true }), '2.0.0'],
  ]) {
    const { skills } = await space.import(document);
    await mesh.runner({ dirs: [space.out] });

    expect(skills[0]).toMatchObject({
      version,
      staged: version === '2.0.0' ? ['input page is now required'] : [],
    });
    expect(await client.describe(LIST, { version })).toMatchObject({
      data: { description: space.manifest(LIST).description },
    });
  }
  expect(mesh.logged('skill_rejected')).toEqual([]);
});
