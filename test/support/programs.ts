import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

/** A program that `.ci/programs` installs. Without it a test fails, since a skipped one says nothing. */
export function program(name: 'prometheus' | 'promtool' | 'docker-compose'): string {
  const folders = process.env.PATH?.split(delimiter) ?? [];
  const file = folders.map((folder) => join(folder, name)).find(existsSync);

  if (!file)
    throw new Error(`${name} is missing. Run ".ci/programs DIR", and put DIR/bin on PATH.`);
  return file;
}
