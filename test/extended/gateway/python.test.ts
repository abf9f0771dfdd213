import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { runCli, startCli } from '../../support/cli.js';
import { tempFolder } from '../../support/folders.js';
import { startGateway } from '../../support/gateway.js';
import { startMesh } from '../../support/mesh.js';
import { reservePort } from '../../support/ports.js';
import { pythonBin } from '../../support/python.js';
import { skill } from '../../support/skills.js';
import type { Json } from '../../support/wire.js';
import { startUsersShop } from './shop.js';

const PACKAGES = { old: ['mcp==1.30.0'], new: ['mcp==2.4.1', 'openapi-spec-validator==0.9.0'] };

const dir = tempFolder();
/** `-S` hides the interpreter's own packages, so that it has only those of the era. */
const python = (era: string, file: string) => ({
  program: [join(pythonBin(), 'python'), '-S', join(import.meta.dirname, file)],
  env: { PYTHONPATH: join(dir, era) },
});

const [shop, { port, release }] = await Promise.all([startUsersShop(), reservePort()]);
const gateway = await shop.gatewayAt(`http://127.0.0.1:${port}`, ['--port', `${port}`]);
afterAll(() => shop.close().then(release));

beforeAll(async () => {
  const run = promisify(execFile);
  const install = ['pip', 'install', '--python', join(pythonBin(), 'python'), '--target'];
  const installs = Object.entries(PACKAGES).map(([era, packages]) =>
    run(join(pythonBin(), 'uv'), [...install, join(dir, era), ...packages]),
  );
  await Promise.all(installs);
}, 300_000);

test.each(Object.keys(PACKAGES))(
  'two users sign in with the %s Python client, whose session outlives an oversized call',
  async (era) => {
    const seen = ['ada', 'bob'].map(async (user) => {
      const client = startCli([gateway.mcpUrl.href], python(era, 'client.py'));
      const url = (await client.waitFor('Sign in at')).replace('Sign in at ', '');
      client.child.stdin.end(`${await shop.provider.signIn(url, user)}\n`);

      const { code, stdout, stderr } = await client.ended;
      expect(code, stderr).toBe(0);
      return JSON.parse(stdout.split('\n')[1]);
    });

    const oversized = {
      error: { code: 'PAYLOAD_TOO_LARGE', message: expect.stringContaining('4 MiB') },
    };
    expect(await Promise.all(seen)).toMatchObject([
      { tools: ['calendar', 'charge', 'tickets', 'whoami'], oversized, after: { user: 'ada' } },
      { tools: ['calendar', 'charge', 'refund', 'whoami'], oversized, after: { user: 'bob' } },
    ]);
  },
);

const object = (properties: Json, more = {}) => ({ type: 'object', properties, ...more });
const count = { type: 'integer' };

/** A skill's input schema, an input that fits it, and inputs that do not. */
const SCHEMAS: Record<string, [Json, Json, ...Json[]]> = {
  'shop.defs': [
    object({ n: { $ref: '#/$defs/a~1b%20c' } }, { $defs: { 'a/b c': count } }),
    { n: 1 },
    { n: {} },
  ],
  tree: [object({ n: count, child: { $ref: '#' } }), { child: { n: 1 } }, { child: { n: {} } }],
  anchored: [
    object(
      { n: { $ref: '#it' } },
      { $id: 'urn:shop:same', $defs: { it: { $anchor: 'it', ...count } } },
    ),
    { n: 1 },
    { n: {} },
  ],
  same_anchor: [
    object(
      { n: { $ref: '#it' } },
      { $id: 'urn:shop:same', $defs: { it: object({}, { $anchor: 'it' }) } },
    ),
    { n: {} },
    { n: 1 },
  ],
  draft_7: [
    object(
      {
        pair: { type: 'array', items: [count], additionalItems: false },
        n: { $ref: '#/properties/pair/items/0' },
      },
      { $schema: 'http://json-schema.org/draft-07/schema#', dependencies: { pair: ['n'] } },
    ),
    { pair: [1], n: 1 },
    { pair: [1, 2], n: 1 },
    { pair: [1] },
    { n: {} },
  ],
  nullable: [object({ n: { ...count, nullable: true } }), { n: null }, { n: {} }],
  skillmesh_find: [object({ $ref: count }), { $ref: 1 }, { $ref: {} }],
};

test('the document is valid OpenAPI 3.1, and its schemas take what the mesh takes', async () => {
  const skills = Object.entries(SCHEMAS).map(([name, [schema]]) =>
    skill(name, { input_schema: schema, output_schema: schema }),
  );
  const mesh = await startMesh({ skills: [...skills, skill('job', { async: true, tags: ['a'] })] });
  onTestFinished(mesh.close);

  const { ask } = await startGateway(['--server', mesh.server]);
  const cases = Object.entries(SCHEMAS).flatMap(([name, [, ...inputs]]) =>
    inputs.map((input, at) => [name, input, at === 0] as const),
  );

  const input = JSON.stringify([
    (await ask('/openapi.json')).json,
    cases.map((it) => it.slice(0, 2)),
  ]);
  const { stdout, stderr } = await runCli([], { ...python('new', 'check_document.py'), input });
  const answers = await Promise.all(
    cases.map(([name, body]) => ask(`/v1/skills/${name}`, { body })),
  );

  expect(stderr).toBe('');
  expect(JSON.parse(stdout)).toEqual(cases.map(([, , fits]) => fits));
  expect(answers.map(({ status }) => status)).toEqual(
    cases.map(([, , fits]) => (fits ? 200 : 422)),
  );

  const { paths } = (await ask('/openapi.json?tag=a')).json;
  expect(Object.keys(paths).filter((it) => /skills\/\w/.test(it))).toEqual(['/v1/skills/job']);
});
