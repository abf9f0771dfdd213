import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll } from 'vitest';

type Files = Record<string, string | Uint8Array>;

const made: string[] = [];
afterAll(() => {
  for (const dir of made) rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
});

export function writeFiles(dir: string, files: Files): void {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), content);
  }
}

/** A folder outside the checkout, which lasts as long as the test file. */
export function tempFolder(files: Files = {}): string {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'skillmesh-test-')));
  made.push(dir);
  writeFiles(dir, files);
  return dir;
}

/** The files of one skill's folder. */
export const skillFiles = (
  name: string,
  code: string,
  fields = {},
  file = 'execute.mjs',
): Files => ({
  [`${name}/skill.json`]: JSON.stringify({ name, description: `The ${name} skill.`, ...fields }),
  [`${name}/${file}`]: code,
});
