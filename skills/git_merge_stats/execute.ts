import type { SkillContext } from 'skillmesh';
import { readLog } from '../lib/git/log.js';
import { checkPeriod, type Period, periodOptions } from '../lib/git/period.js';
import { type Deps, locate, readRoots } from '../lib/git/repository.js';

const FIELDS = { parents: '%P', author: '%an', seconds: '%ct', subject: '%s' };

type Commit = Record<keyof typeof FIELDS, string>;
type Input = Period & { repository: string };

export const setup = readRoots;
export const check = checkPeriod;

export default async function execute(input: Input, ctx: SkillContext<Deps>) {
  const { folder } = await locate(input.repository, ctx.deps.roots, ctx.signal);
  const log = await readLog(folder, { fields: FIELDS, options: periodOptions(input) }, ctx.signal);

  const authors = groups(log, ({ author }) => author).map(([name, its]) => ({
    name,
    ...tally(its),
  }));
  const days = groups(log, dayOf).map(([day, its]) => ({ day, ...tally(its) }));

  return {
    ...tally(log),
    authors: authors.sort((a, b) => b.commits - a.commits),
    days: days.sort((a, b) => a.day.localeCompare(b.day)),
  };
}

export async function dryRun(input: Input, ctx: SkillContext<Deps>) {
  const { top } = await locate(input.repository, ctx.deps.roots, ctx.signal);
  return { summary: `Would count the commits and merges of ${top}.` };
}

const dayOf = ({ seconds }: Commit) => new Date(Number(seconds) * 1000).toISOString().slice(0, 10);

const tally = (commits: Commit[]) => ({
  commits: commits.length,
  merges: commits.filter(({ parents }) => parents.includes(' ')).length,
  reverts: commits.filter(({ subject }) => subject.startsWith('Revert "')).length,
});

function groups(commits: Commit[], keyOf: (commit: Commit) => string): [string, Commit[]][] {
  const found = new Map<string, Commit[]>();

  for (const commit of commits) {
    const key = keyOf(commit);
    const group = found.get(key) ?? [];

    group.push(commit);
    found.set(key, group);
  }
  return [...found];
}
