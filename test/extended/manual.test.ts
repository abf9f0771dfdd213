// Checks every example of the README and docs/, in order, on one mesh. manual/rules.ts has the
// rule for each language, and manual/notes.ts the exceptions.
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from 'vitest';
import { complaintAbout } from './manual/command-lines.js';
import { NOTES } from './manual/notes.js';
import { BLOCKS, type Block, brokenLinks, PAGES, readPage } from './manual/pages.js';
import { compile } from './manual/programs.js';
import { openProject, type Project } from './manual/project.js';
import { checkExample, partsOf } from './manual/rules.js';

const MISTAKES = [
  ['sh', 'npx skillmesh lst', /unknown command/],
  ['sh', 'skillmesh router --nkey a.nk --replica 3', /unknown option/],
  ['sh', 'npm run benchmark', /no script/],
  ['sh', `skillmesh call json_parse '{"txt": "1"}'`, /INPUT_MISSING_FIELD/],
  ['sh', 'make install', /No rule covers/],
  ['ts', "await mesh.invoke('echo', {}, { timeout: 5 });", /'timeout' does not exist/],
  ['ts', "await mesh.invoke('get_order', { id: 'A1' });", /INPUT_MISSING_FIELD/],
  ['yaml', 'retry: { attempts: 3 }', /attempts/],
  ['yaml', 'routing: { treshold: 0.2 }', /treshold/],
  ['yaml', '- { question: Where is it?, expect: get_order }', /query/],
  ['json', '{"mcpServers": {"a": {"command": "a", "arg": []}}}', /ignore arg/],
  ['python', 'print(1)', /No rule covers/],
  ['', 'Some output.', /No rule covers/],
].map(([language, code, complaint], index) => ({
  page: 'mistakes.md',
  place: `mistakes.md:${index}`,
  language,
  code,
  complaint,
}));

let project: Project;
let typeErrors: (place: string) => string[];

beforeAll(async () => {
  project = await openProject();
  expect(await project.start('skillmesh types > skill-types.ts').ended).toMatchObject({ code: 0 });

  const sources: Record<string, string> = {};
  for (const block of [...BLOCKS, ...MISTAKES].filter(({ language }) => language === 'ts')) {
    const [[code, { exempt, prepare }]] = partsOf(block);
    if (!exempt) sources[block.place] = (await prepare?.(code, project, '')) ?? code;
  }
  typeErrors = await compile(project.cwd, sources);
}, 300_000);

afterAll(() => project?.close());
afterEach(() => void vi.unstubAllGlobals().unstubAllEnvs().restoreAllMocks());

async function check(block: Block) {
  const errors = typeErrors(block.place);
  if (errors.length > 0) throw new Error(errors.join('\n'));

  await checkExample(block, project);
}

test.for(BLOCKS.map((block) => [block.place, block]))(
  'the example at %s',
  ([, block], { onTestFailed }) => {
    onTestFailed(() => console.error(project.devLog()));
    return check(block);
  },
);

test('links and anchors lead somewhere', () => {
  expect(PAGES.flatMap((it) => brokenLinks(it).map((link) => `${it.page}: ${link}`))).toEqual([]);
});

test('the commands that sentences name exist, with their flags', () => {
  const named = PAGES.flatMap(({ spans }) => spans).filter((it) => !it.includes('COMMAND'));
  expect(named.flatMap((span) => complaintAbout(span, { whole: false }) ?? [])).toEqual([]);
});

test('each note belongs to one block', () => {
  const astray = Object.entries(NOTES).flatMap(([page, notes]) =>
    Object.keys(notes)
      .filter(
        (key) => BLOCKS.filter((it) => it.page === page && it.code.includes(key)).length !== 1,
      )
      .map((key) => `${page}: ${key}`),
  );
  expect(astray).toEqual([]);
});

describe('a mistake is caught', () => {
  test.for(MISTAKES.map((block) => [block.code, block]))('%s', async ([, block]) => {
    const error = await check(block).then(
      () => expect.fail('It passed.'),
      (it) => it,
    );
    expect(`${error.message} ${error.actual}`).toMatch(block.complaint);
  });

  test('a link to nowhere', () => {
    const page = readPage('docs/new.md', '[a](mcp.md#http) [b](mcp.md#htp) [c](mpc.md)');
    expect(brokenLinks(page)).toEqual(['mcp.md#htp', 'mpc.md']);
  });
});
