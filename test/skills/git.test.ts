import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { parse } from 'yaml';
import { startMesh, type TestMesh } from '../support/mesh.js';

const home = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'skillmesh-git-')));
const at = (path: string) => join(home, path);
const ODD = 'Fix "a|b" %H \x1e\x1f 日本 😀';

function git(folder: string, args: string[], env = {}, input = '') {
  const identity = ['-c', 'user.name=Ada', '-c', 'user.email=ada@example.com'];
  return execFileSync('git', ['-C', at(folder), ...identity, ...args], {
    env: { PATH: process.env.PATH, HOME: home, ...env },
    input,
    encoding: 'utf8',
    stdio: 'pipe',
  }).trim();
}

function init(folder: string) {
  git('.', ['init', folder]);
  return folder;
}

function commit(folder, file, message, date = '2025-01-01T12:00:00Z', author = 'Ada') {
  fs.mkdirSync(dirname(at(`${folder}/${file}`)), { recursive: true });
  fs.writeFileSync(at(`${folder}/${file}`), message);
  git(folder, ['add', '-A']);
  git(folder, ['commit', '-m', message], { GIT_COMMITTER_DATE: date, GIT_AUTHOR_NAME: author });
}

let mesh: TestMesh;
beforeAll(async () => {
  init('project');
  commit('project', 'src/a.txt', 'First', '2025-03-01T00:00:00Z');
  commit('project', '--all', `${ODD}\n\nOne\n\nTwo`, '2025-03-02T23:59:59Z', 'Émile [bot]');
  commit('project', 'src/b.txt', 'Third', '2025-03-03T10:00:00+02:00');
  commit(init('more-private'), 'inner/secret.txt', 'Secret');
  fs.mkdirSync(at('more/plain'), { recursive: true });

  const roots = ['project', 'more', 'more-private/inner'];
  vi.stubEnv('SKILLMESH_GIT_ROOTS', roots.map(at).join(delimiter));
  // As when the runner is started from a git hook.
  vi.stubEnv('GIT_DIR', at('more-private/.git'));
  mesh = await startMesh({ dirs: ['skills'] });
});

afterAll(async () => {
  await mesh?.close();
  vi.unstubAllEnvs();
  fs.rmSync(home, { recursive: true });
});

const log = (input: object, options = {}) => mesh.invoke('git_commit_log', input, options);
const subjects = async (input: object) => {
  const { data, error } = await log(input);
  return data?.commits.map(({ subject }) => subject) ?? error.code;
};
const subjectsAt = (path: string) => subjects({ repository: at(path) });

test('lists the commits of the first root, newest first', async () => {
  const { data } = await log({});
  expect(data).toMatchObject({ repository: at('project'), has_more: false });
  expect(data.commits.map(({ subject }) => subject)).toEqual(['Third', ODD, 'First']);
  expect(data.commits[0].date).toBe('2025-03-03T10:00:00+02:00');
  expect(data.commits[1]).toMatchObject({
    hash: git('project', ['rev-parse', 'HEAD~']),
    author: 'Émile [bot]',
    email: 'ada@example.com',
    body: 'One\n\nTwo',
  });
});

test('says whether the limit left commits out', async () => {
  expect((await log({ limit: 2 })).data).toMatchObject({ commits: [{}, {}], has_more: true });
  expect((await log({ limit: 3 })).data.has_more).toBe(false);
});

test.each([
  [{ since: '2025-03-02' }, ['Third', ODD]],
  [{ until: '2025-03-02' }, [ODD, 'First']],
  [{ since: '2025-03-01', until: '2025-03-01' }, ['First']],
  [{ since: '2025-03-03T09:00:00+01:00' }, ['Third']],
  [{ since: '2025-03-03T08:00:01Z' }, []],
  [{ since: '1900-01-01', until: '9999-12-31' }, ['Third', ODD, 'First']],
  [{ since: 'last week' }, 'INPUT_INVALID_FORMAT'],
  [{ since: '2025-02-30' }, 'INPUT_INVALID_FORMAT'],
  [{ author: 'émile [BOT]' }, [ODD]],
  [{ author: '.*' }, []],
  [{ path: 'src' }, ['Third', 'First']],
  [{ repository: 'src', path: 'a.txt' }, ['First']],
  [{ path: '../more' }, 'INPUT_OUT_OF_RANGE'],
])('filters by %j', async (input, expected) => {
  expect(await subjects(input)).toEqual(expected);
});

test.each([
  [{ path: '--all' }, [ODD]],
  [{ path: ':(exclude)src' }, []],
  [{ path: 'src/*' }, []],
  [{ author: '--all' }, []],
  [{ author: 'x\nAda' }, 'INPUT_INVALID_FORMAT'],
  [{ path: 'a\0b' }, 'INPUT_INVALID_FORMAT'],
  [{ repository: '--version' }, 'REPOSITORY_NOT_FOUND'],
])('takes %j as text', async (input, expected) => {
  expect(await subjects(input)).toEqual(expected);
});

test('reads empty and bare repositories and linked worktrees', async () => {
  expect(await subjectsAt(init('more/empty'))).toEqual([]);
  git('.', ['clone', '--bare', 'project', 'more/bare.git']);
  expect(await subjectsAt('more/bare.git')).toHaveLength(3);
  git('more-private', ['worktree', 'add', at('more/worktree')]);
  expect(await subjectsAt('more/worktree')).toEqual(['Secret']);
});

test.each(['more/plain', 'more/missing', 'project/src/a.txt'])('%s is not found', async (path) => {
  expect(await subjectsAt(path)).toBe('REPOSITORY_NOT_FOUND');
});

test('its examples hold, and a dry run names the repository', async () => {
  const { examples } = parse(fs.readFileSync('skills/git_commit_log/skill.yaml', 'utf8'));
  for (const { input, error, dry_run } of examples) {
    expect((await log(input, { dry_run })).error?.code).toBe(error);
  }
  const { data } = await log({ repository: 'src' }, { dry_run: true });
  expect(data.summary).toBe(`Would list up to 10 commits of ${at('project')}.`);
});

describe('the roots', () => {
  beforeAll(() => {
    const secret = at('more-private/.git');
    fs.symlinkSync(at('more-private'), at('more/link'));
    for (const name of ['git-link', 'git-file']) fs.mkdirSync(at(`more/${name}`));
    fs.symlinkSync(secret, at('more/git-link/.git'));
    fs.writeFileSync(at('more/git-file/.git'), `gitdir: ${secret}\n`);
    fs.writeFileSync(at(`${init('more/common')}/.git/commondir`), `${secret}\n`);
  });

  test.each([
    ...['../more-private', '../missing', '../more-private/inner', '../more/link'],
    ...['../more/link/missing', '../more/git-link', '../more/git-file', '../more/common'],
  ])('keep out %s', async (repository) => {
    expect(await subjects({ repository })).toBe('REPOSITORY_NOT_ALLOWED');
    expect((await log({ repository }, { dry_run: true })).error.code).toBe(
      'REPOSITORY_NOT_ALLOWED',
    );
  });
});

describe("a repository's config runs no program", () => {
  /** Points the settings at a script, and returns a function that says whether it has run. */
  function watch(folder: string, settings: string[]) {
    const script = at(`${folder}.sh`);
    fs.writeFileSync(script, '#!/bin/sh\ntouch "$0.ran"\nexit 1\n', { mode: 0o755 });
    for (const setting of settings) git(folder, ['config', setting, script]);
    return () => fs.existsSync(`${script}.ran`);
  }

  test('to check a signature', async () => {
    const folder = init('more/signed');
    commit(folder, 'a', 'Signed');
    const signature = 'gpgsig -----BEGIN PGP SIGNATURE-----\n x\n -----END PGP SIGNATURE-----';
    const signed = git(folder, ['cat-file', 'commit', 'HEAD']).replace(
      '\n\n',
      `\n${signature}\n\n`,
    );
    const hash = git(folder, ['hash-object', '-w', '-t', 'commit', '--stdin'], {}, signed);
    git(folder, ['update-ref', 'HEAD', hash]);
    git(folder, ['config', 'log.showSignature', 'true']);
    const ran = watch(folder, ['gpg.program', 'core.pager', 'core.fsmonitor', 'diff.external']);

    expect(await subjects({ repository: at(folder), path: 'a' })).toEqual(['Signed']);
    expect(ran()).toBe(false);
    git(folder, ['log']);
    expect(ran()).toBe(true);
  });

  test('to fetch a missing object', async () => {
    const folder = init('more/partial');
    commit(folder, 'a', 'Partial');
    const tree = git(folder, ['rev-parse', 'HEAD^{tree}']);
    fs.rmSync(at(`${folder}/.git/objects/${tree.slice(0, 2)}/${tree.slice(2)}`));
    git(folder, ['config', 'remote.origin.url', at('project')]);
    git(folder, ['config', 'remote.origin.promisor', 'true']);
    const ran = watch(folder, ['remote.origin.uploadpack']);

    expect(await subjects({ repository: at(folder), path: 'a' })).toBe('GIT_FAILED');
    expect(ran()).toBe(false);
    expect(() => git(folder, ['log', '--', 'a'])).toThrow();
    expect(ran()).toBe(true);
  });
});
