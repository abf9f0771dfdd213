import { resolve } from 'node:path';
import { type SkillContext, SkillError } from 'skillmesh';
import { readLog } from '../lib/git/log.js';
import { checkPeriod, type Period, periodOptions } from '../lib/git/period.js';
import { contains, type Deps, locate, readRoots } from '../lib/git/repository.js';

const FIELDS = { hash: '%H', author: '%an', email: '%ae', date: '%cI', subject: '%s', body: '%b' };

interface Input extends Period {
  repository: string;
  path?: string;
  author?: string;
  limit: number;
}

export const setup = readRoots;
export const check = checkPeriod;

export default async function execute(input: Input, ctx: SkillContext<Deps>) {
  const { folder, top } = await locate(input.repository, ctx.deps.roots, ctx.signal);
  if (input.path && !contains(top, resolve(folder, input.path))) {
    throw new SkillError('INPUT_OUT_OF_RANGE', `The path "${input.path}" leaves the repository.`, {
      suggestion: 'Give a path within the repository, such as src/index.ts.',
    });
  }

  const query = { fields: FIELDS, options: optionsFor(input), path: input.path };
  const commits = await readLog(folder, query, ctx.signal);

  return {
    repository: top,
    commits: commits.slice(0, input.limit).map((it) => ({ ...it, body: it.body.trimEnd() })),
    has_more: commits.length > input.limit,
  };
}

export async function dryRun(input: Input, ctx: SkillContext<Deps>) {
  const { top } = await locate(input.repository, ctx.deps.roots, ctx.signal);
  return { summary: `Would list up to ${input.limit} commits of ${top}.`, repository: top };
}

function optionsFor(input: Input): string[] {
  return [
    // One more than asked for tells whether there are more.
    `--max-count=${input.limit + 1}`,
    ...periodOptions(input),
    ...(input.author
      ? ['--fixed-strings', '--regexp-ignore-case', `--author=${input.author}`]
      : []),
  ];
}
