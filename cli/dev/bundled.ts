import { basename } from 'node:path';
import { fileURLToPath } from 'node:url';
import { findSkillPaths } from '../../runners/folders/scan.js';
import { fromPath, sourcesIn } from '../../runners/hosting/read-path.js';
import { waitAtMost } from '../../util/wait-at-most.js';

const BUNDLED = fileURLToPath(new URL('../../../skills', import.meta.url));

/** A file that hangs while it loads does not hold up the start for longer than this. */
const READ_MS = 10_000;

/** The folders of the bundled skills, but for those whose name a user's own skill has. */
export async function bundledSkillsExcept(ownPaths: string[]): Promise<string[]> {
  const taken = new Set<string>();

  async function note(path: string): Promise<void> {
    const reading = new AbortController();
    const read = await waitAtMost(
      fromPath(path, { reloadable: true, signal: reading.signal }),
      READ_MS,
    );
    reading.abort();

    for (const source of read ? sourcesIn(read) : [])
      if (source.ok) taken.add(source.data.manifest.name);
  }
  for (const path of ownPaths) await note(path);

  return (await findSkillPaths([BUNDLED])).filter((dir) => !taken.has(basename(dir)));
}
