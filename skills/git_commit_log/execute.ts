import { realpath } from 'node:fs/promises';
import { delimiter, resolve } from 'node:path';
import { type FieldProblem, type SkillContext, SkillError } from 'skillmesh';
import { git } from './git.js';
import { contains, locate } from './repository.js';

// NUL separates the fields, since it is the one character that a message cannot hold.
const FIELDS = ['%H', '%an', '%ae', '%cI', '%s', '%b'];

interface Input {
  repository: string;
  path?: string;
  author?: string;
  since?: string;
  until?: string;
  limit: number;
}

interface Deps {
  roots: string[];
}

export async function setup(config: { roots: string }): Promise<Deps> {
  const roots = config.roots.split(delimiter).filter(Boolean);
  return { roots: await Promise.all(roots.map((root) => realpath(root))) };
}

export function check(input: Input): FieldProblem[] {
  const { since, until } = period(input);
  const problems = Object.entries({ since, until })
    .filter(([, seconds]) => Number.isNaN(seconds))
    .map(([field]) => ({ field, expected: 'a time such as 2025-03-01T09:00:00+01:00' }));

  if (since !== undefined && until !== undefined && since > until) {
    problems.push({ field: 'until', expected: 'a date that is not before since' });
  }
  return problems;
}

export default async function execute(input: Input, ctx: SkillContext<Deps>) {
  const { folder, top } = await locate(input.repository, ctx.deps.roots, ctx.signal);
  if (input.path && !contains(top, resolve(folder, input.path))) {
    throw new SkillError('INPUT_OUT_OF_RANGE', `The path "${input.path}" leaves the repository.`, {
      suggestion: 'Give a path within the repository, such as src/index.ts.',
    });
  }

  const commits = parseLog(await git(folder, logArguments(input), ctx.signal));
  return {
    repository: top,
    commits: commits.slice(0, input.limit),
    has_more: commits.length > input.limit,
  };
}

export async function dryRun(input: Input, ctx: SkillContext<Deps>) {
  const { top } = await locate(input.repository, ctx.deps.roots, ctx.signal);
  return { summary: `Would list up to ${input.limit} commits of ${top}.`, repository: top };
}

/** Input stands only after an option's "=" or after "--", so it can never be an option itself. */
function logArguments(input: Input): string[] {
  const { since, until } = period(input);
  return [
    'log',
    '-z',
    `--format=${FIELDS.join('%x00')}`,
    '--encoding=UTF-8',
    '--no-mailmap',
    // One more than asked for tells whether there are more.
    `--max-count=${input.limit + 1}`,
    ...(since === undefined ? [] : [`--since=@${since} +0000`]),
    ...(until === undefined ? [] : [`--until=@${until} +0000`]),
    ...(input.author
      ? ['--fixed-strings', '--regexp-ignore-case', `--author=${input.author}`]
      : []),
    // A repository with no commits has no HEAD yet.
    '--ignore-missing',
    'HEAD',
    '--',
    ...(input.path ? [input.path] : []),
  ];
}

/** In Unix seconds, because git would fill a bare date in with the present time of day. */
function period({ since, until }: Input): { since?: number; until?: number } {
  const seconds = (text: string | undefined, timeOfDay: string) => {
    if (text === undefined) return undefined;
    const moment = text.includes(':') ? text : `${text}T${timeOfDay}Z`;
    return Math.max(Math.floor(Date.parse(moment) / 1000), 0);
  };
  return { since: seconds(since, '00:00:00'), until: seconds(until, '23:59:59') };
}

function parseLog(log: string) {
  const values = log.split('\0');
  return Array.from({ length: Math.floor(values.length / FIELDS.length) }, (_, index) => {
    const start = index * FIELDS.length;
    const [hash, author, email, date, subject, body] = values.slice(start, start + FIELDS.length);
    return { hash, author, email, date, subject, body: body?.trimEnd() };
  });
}
