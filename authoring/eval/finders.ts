import { dirname, relative } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import type { Client } from '../../agents/client.js';
import { messageOf, SetupError } from '../../contracts/errors.js';
import type { EmbeddingOptions } from '../../router/selection/models/model.js';
import { openModel } from '../../router/selection/models/open-model.js';
import { type Selection, selectorOf } from '../../selection/index.js';
import { randomHex } from '../../util/ids.js';
import { readFolders } from '../lint/read-folders.js';

/** The prefix of an evaluation's trace ids, which tells its requests from real ones. */
export const EVAL_TRACE = 'eval-';

const INDEXING_WAIT_MS = 10 * 60_000;

export interface Finder {
  skills: Set<string>;
  find(query: string, topK: number): Promise<Selection>;
}

/**
 * Gives `use` a finder that ranks as a router would. If the embedding model fails, it throws and
 * does not fall back to keywords.
 */
export async function withFolderFinder<Result>(
  roots: string[],
  embeddings: EmbeddingOptions | undefined,
  use: (finder: Finder) => Promise<Result>,
): Promise<Result> {
  const { files, refusals } = await readFolders(roots);
  const manifests = files.map(({ manifest }) => manifest);

  // A skill that silently went missing would make the others easier to find.
  const unread = refusals.find(
    ({ file }) => !files.some((it) => it.file === file || relative(file, dirname(it.file)) === ''),
  );
  if (unread) throw new SetupError(`${unread.file}: ${unread.cause}`);

  const model = embeddings && openModel(embeddings);
  const modelFailed = (error: unknown): never => {
    throw new SetupError(`The embedding model failed: ${messageOf(error)}`);
  };

  try {
    await model?.load().catch(modelFailed);
    const selector = await selectorOf(
      manifests,
      model && ((texts) => model.embed(texts).catch(modelFailed)),
    );

    return await use({
      skills: new Set(manifests.map(({ name }) => name)),
      find: (query, topK) => selector.find(query, { topK }),
    });
  } finally {
    model?.close();
  }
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
