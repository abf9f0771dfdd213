import { execFileSync } from 'node:child_process';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { firstCall } from '../../dist/cli/dev/demo.js';
import { tempFolder } from '../support/folders.js';
import { startMesh, type TestMesh } from '../support/mesh.js';

const root = tempFolder();

function git(day: string, author: string, ...args: string[]) {
  const identity = ['-c', `user.name=${author}`, '-c', 'user.email=dev@example.com'];
  const env = { PATH: process.env.PATH, HOME: root, GIT_COMMITTER_DATE: `${day}T23:30:00Z` };
  execFileSync('git', ['-C', root, ...identity, ...args], { env, stdio: 'pipe' });
}

const commit = (day: string, author: string, message: string) =>
  git(day, author, 'commit', '--allow-empty', '-m', message);

let mesh: TestMesh;
beforeAll(async () => {
  git('2025-02-01', 'Ada', 'init', '-b', 'main');
  git('2025-02-01', 'Ada', 'init', 'empty');
  commit('2025-02-20', 'Ada', 'Too early');
  git('2025-02-01', 'Ada', 'checkout', '-b', 'cache');
  commit('2025-03-03', 'Kim | ops', 'Cache {{input.since}}');
  git('2025-02-01', 'Ada', 'checkout', 'main');
  git('2025-03-05', 'Ada', 'merge', '--no-ff', 'cache', '-m', 'Merge the *cache*');
  commit('2025-03-09', 'Ada', 'Revert "Cache"');

  vi.stubEnv('SKILLMESH_GIT_ROOTS', root);
  const names = ['generate_weekly_report', 'git_commit_log', 'git_merge_stats', 'format_markdown'];
  mesh = await startMesh({ dirs: names.map((name) => `skills/${name}`) });
  await vi.waitUntil(async () => (await mesh.client.describe(names[0])).ok, 20_000);
});

afterAll(async () => {
  await mesh?.close();
  vi.unstubAllEnvs();
});

const WEEK = { since: '2025-03-03', until: '2025-03-09' };

async function report(input: object) {
  const { data, error } = await mesh.invoke('generate_weekly_report', { ...WEEK, ...input });
  return data?.markdown.replace(/^- \w{7} /gm, '- HASH ') ?? error;
}

test("the engineering report says who did what, and a commit's text stays text", async () => {
  expect(await report({})).toBe(`# Weekly engineering report, 2025-03-03 to 2025-03-09

Commits: 3. Merges: 1. Reverts: 1.

## Authors

| Author | Commits | Merges |
| --- | --- | --- |
| Ada | 2 | 1 |
| Kim \\| ops | 1 | 0 |

## Commits

- HASH Revert "Cache"
- HASH Merge the \\*cache\\*
- HASH Cache {{input.since}}
`);
  expect(await report({ limit: 1 })).toMatch(/Commits: 3\..*## Latest commits\n\n- [^\n]*\n$/s);
});

test('the operations report counts by day', async () => {
  expect(await report({ template_id: 'operations' })).toContain(`| --- | --- | --- | --- |
| 2025-03-03 | 1 | 0 | 0 |
| 2025-03-05 | 1 | 1 | 0 |
| 2025-03-09 | 1 | 0 | 1 |

## Last change

2025-03-09T23:30:00`);
});

test.each([
  { repository: 'empty', template_id: 'engineering' },
  { since: '2025-03-10', until: undefined, template_id: 'operations' },
])('a week without commits has a report too: %j', async (input) => {
  expect(await report(input)).toMatch(/^# Weekly .*\n\nCommits: 0\. Merges: 0\. Reverts: 0\.\n$/);
});

test('a wrong period or folder gets the error of the step that met it', async () => {
  expect(await report({ until: '2025-03-01' })).toMatchObject({ code: 'INPUT_INVALID_FORMAT' });
  expect(await report({ repository: '..' })).toMatchObject({
    code: 'REPOSITORY_NOT_ALLOWED',
    details: { step: expect.stringMatching(/^(log|stats)$/) },
  });
});

test.each([
  ['.', '# Weekly engineering report, 2025-03-03 to 2025-03-09\n\nCommits: 3.'],
  ['empty', 'Commits: 0.'],
  ['..', '# Hello from the mesh'],
])("npm start's first call, with the repository %s, prints %j", async (repository, shown) => {
  const invoke = (skill, input) =>
    mesh.invoke(skill, skill === 'format_markdown' ? input : { ...input, repository });
  const [stdout] = [process.stdout, process.stderr].map((stream) =>
    vi.spyOn(stream, 'write').mockReturnValue(true),
  );

  await firstCall({ describe: mesh.client.describe, invoke });
  const printed = stdout.mock.calls.join('');
  vi.restoreAllMocks();

  expect(printed).toContain(shown);
});
