import { afterAll, beforeAll, expect, it } from 'vitest';
import { readCases } from '../../dist/authoring/eval/cases.js';
import { runCli } from '../support/cli.js';
import { startEmbeddings } from '../support/embeddings.js';
import { collectEvents } from '../support/events.js';
import { skillFiles, tempFolder, writeFiles } from '../support/folders.js';
import { startService } from '../support/http.js';
import { startMesh, type TestMesh } from '../support/mesh.js';
import { skill } from '../support/skills.js';

const SKILLS = {
  track_parcel: 'Tracks a parcel that is on its way.',
  refund_order: 'Refunds an order or a parcel.',
  get_weather: 'Tells the weather in a city.',
};

const CASES = `
- query: Track my parcel
  expect: track_parcel
- { query: Refund the order and tell me the weather, expect: [refund_order, get_weather] }
- { query: Play the xylophone, expect: [] }
- { query: Refund this order, expect: track_parcel }
- { query: Not labelled yet, expect: null }
`;

const cwd = tempFolder(
  Object.assign(
    { 'cases.yaml': CASES, 'typo.yaml': '- {query: Track it, expect: track_parcels}' },
    ...Object.entries(SKILLS).map(([name, description]) => skillFiles(name, '', { description })),
  ),
);

let mesh: TestMesh;
beforeAll(async () => {
  const skills = Object.entries(SKILLS).map(([name, description]) => skill(name, { description }));
  mesh = await startMesh({ skills });
});
afterAll(() => mesh.close());

const run = (...args: string[]) => runCli([...args, '--server', mesh.server], { cwd });

it('fails for a miss, and prints it with the confusion', async () => {
  const { code, stdout, stderr } = await run('eval', 'cases.yaml');

  expect(code).toBe(1);
  expect(stdout).toContain(
    'case 4: Refund this order\n  expected track_parcel; found refund_order',
  );
  expect(stdout).toMatch(/^track_parcel +refund_order +1 +Refund this order$/m);
  expect(stdout).toContain('3 of 4 cases passed');
  expect(stderr).toContain('Skipped 1 case');
});

it('passes at a lower bar, on folders with no mesh', async () => {
  const args = ['eval', 'cases.yaml', '--skills', '.', '--min-pass', '75%', '--json'];
  const { code, stdout } = await runCli([...args, '--server', 'nats://127.0.0.1:0'], { cwd });

  expect(code).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject({ ok: true, cases: 4, passed: 3, unlabelled: 1 });
});

it('refuses a label that names no skill', async () => {
  expect(await run('eval', 'typo.yaml')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('did you mean "track_parcel"'),
  });
});

it('ranks folders by meaning with an embedding model, and fails if that does', async () => {
  const { options, script } = await startEmbeddings();
  const env = { SKILLMESH_EMBEDDING_URL: options.url, SKILLMESH_EMBEDDING_MODEL: options.model };
  const evaluate = () => runCli(['eval', 'rain.yaml', '--skills', '.'], { cwd, env });
  writeFiles(cwd, { 'rain.yaml': '- {query: Do I need an umbrella?, expect: get_weather}' });

  expect(await evaluate()).toMatchObject({ code: 0, stdout: expect.stringContaining('hybrid') });

  script.before = () => ({ status: 401 });
  expect(await evaluate()).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^The embedding model failed.*status 401/),
  });

  const cutOff = await startService(({ response }) => void response.destroy());
  env.SKILLMESH_EMBEDDING_URL = cutOff.url;
  expect((await evaluate()).stderr).toContain(
    `${cutOff.url}/embeddings gave no answer: other side`,
  );
});

it('exports real requests, which can be labelled and run', async () => {
  const events = await collectEvents(mesh.server);
  await mesh.client.find('Before any text is kept');
  await events.waitFor({ type: 'route.decided', agent: 'tester' });
  expect((await run('eval', '--export', '5')).stderr).toContain('keep_requests');

  writeFiles(cwd, { 'mesh.yaml': 'routing: {keep_requests: all}' });
  await run('apply');
  await run('eval', 'cases.yaml');

  const { decision_id } = (await mesh.client.find('Track a parcel')).data;
  for (const query of ['Track a parcel', 'Weather', 'Refund']) await mesh.client.find(query);
  await mesh.invoke('refund_order', {}, { decision_id });
  await mesh.client.feedback(decision_id, { skill: 'track_parcel' });
  await mesh.client.feedback(decision_id, { helpful: false });
  await events.waitFor({ type: 'route.feedback', helpful: false });
  await events.close();

  const [all, some] = await Promise.all(['5', '1'].map((size) => run('eval', '--export', size)));
  const lines = ({ stdout }) =>
    stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));

  expect([lines(all).length, lines(some).length]).toEqual([3, 1]);
  expect(lines(all)[0]).toMatchObject({
    query: 'Track a parcel',
    offered: expect.arrayContaining(['track_parcel']),
    called: ['refund_order'],
    confirmed: 'track_parcel',
  });

  writeFiles(cwd, { 'real.jsonl': all.stdout.replace('null', '"track_parcel"') });
  expect((await run('eval', 'real.jsonl')).stdout).toContain('1 of 1 case passed');
});

const read = (name: string, text: string) => readCases(`${tempFolder({ [name]: text })}/${name}`);

it.each([
  ['a.jsonl', '\uFEFF{"query": "查询 1", "expect": "a"}\r\n\r\n'],
  ['a.json', '\uFEFF[\r\n\t{"query": "查询 1", "expect": ["a", "a"], "note": 1}\r\n]'],
  ['a.yml', '# Cases\r\n- query: 查询 1\r\n  expect:\r\n    - a\r\n'],
])('reads %s as Windows saves it', async (name, text) => {
  expect((await read(name, text)).cases).toMatchObject([{ query: '查询 1', expect: ['a'] }]);
});

it.each([
  ['a.jsonl', '{"query": "a", "expect": "a"}\n{"query":', /line 2 is not one JSON object/],
  ['a.yaml', '- {query: a, expected: a}', /case 1: expect: missing/],
  ['a.yaml', '- {query: a, expect: }', /no case with an expect/],
  ['a.yaml', '- query: Order: where?\n  expect: a', /line 1.*needs quotes/],
  ['a.yaml', '', /no case/],
  ['a.csv', 'query,expect\na,b', /expected a list/],
])('refuses %s with %j', async (name, text, cause) => {
  await expect(read(name, text)).rejects.toThrow(cause);
});
