import { git } from './git.js';

interface Query<Field extends string> {
  /** A placeholder of `git log --format` for each field. */
  fields: Record<Field, string>;
  /** Input may stand only after an option's "=", so that it can never be an option itself. */
  options: string[];
  path?: string;
}

/** The commits of the current branch, newest first. */
export async function readLog<Field extends string>(
  folder: string,
  { fields, options, path }: Query<Field>,
  signal: AbortSignal,
): Promise<Record<Field, string>[]> {
  const args = [
    'log',
    // NUL separates the fields, since it is the one character that a message cannot hold.
    '-z',
    `--format=${Object.values(fields).join('%x00')}`,
    '--encoding=UTF-8',
    '--no-mailmap',
    ...options,
    // A repository with no commits has no HEAD yet.
    '--ignore-missing',
    'HEAD',
    '--',
    ...(path ? [path] : []),
  ];

  const names = Object.keys(fields);
  const values = (await git(folder, args, signal)).split('\0');

  return Array.from({ length: Math.floor(values.length / names.length) }, (_, index) =>
    Object.fromEntries(names.map((name, at) => [name, values[index * names.length + at]])),
  ) as Record<Field, string>[];
}
