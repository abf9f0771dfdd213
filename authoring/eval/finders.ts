import { setTimeout as delay } from 'node:timers/promises';
import type { Client } from '../../agents/client.js';
import { SetupError } from '../../contracts/errors.js';
import { randomHex } from '../../contracts/ids.js';
import { type Selection, selectorOf } from '../../selection/index.js';
import { readFolders } from '../lint/read-folders.js';

/** How the traces of an evaluation begin, so that its requests are not taken for real ones. */
export const EVAL_TRACE = 'eval-';

const INDEXING_WAIT_MS = 10 * 60_000;

export interface Finder {
  skills: Set<string>;
  find(query: string, topK: number): Promise<Selection>;
}

export async function folderFinder(roots: string[]): Promise<Finder> {
  const { files, refusals } = await readFolders(roots);
  const manifests = files.map(({ manifest }) => manifest);

  // A skill that silently went missing would make the others easier to find.
  const unread = refusals.find(({ file }) => !files.some((it) => it.file.startsWith(file)));
  if (unread) throw new SetupError(`${unread.file}: ${unread.cause}`);

  const selector = await selectorOf(manifests);
  return {
    skills: new Set(manifests.map(({ name }) => name)),
    find: (query, topK) => selector.find(query, { topK }),
  };
}

/** It waits for a router that is still indexing, whose ranking is not yet its usual one. */
export function meshFinder(
  client: Pick<Client, 'find'>,
  skills: string[],
  onWait: () => void,
): Finder {
  const trace_id = EVAL_TRACE + randomHex();
  let patientUntil: number | undefined;

  async function find(query: string, top_k: number): Promise<Selection> {
    for (;;) {
      const found = await client.find(query, { top_k, trace_id });
      if (!found.ok) throw new SetupError(`${found.error.code}: ${found.error.message}`);
      if (found.data.mode !== 'indexing') return found.data;

      if (!patientUntil) onWait();
      patientUntil ??= Date.now() + INDEXING_WAIT_MS;
      if (Date.now() > patientUntil) return found.data;
      await delay(1000);
    }
  }
  return { skills: new Set(skills), find };
}
