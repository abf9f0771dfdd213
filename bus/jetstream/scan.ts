import { parseJson } from '../../util/json-text.js';
import type { Bus } from '../connection/connection.js';
import { storageOf } from '../storage/storage.js';
import { type StoreName, streamOf } from '../storage/table.js';
import { requestsOf } from './requests.js';
import { sealingOf } from './sealing.js';
import { managerOf, STORE_TIMEOUT_MS } from './streams.js';

// Reading a bucket by key pattern, with no consumer to create. These are for buckets whose keys
// are purged and never deleted one by one. They throw if the store is away.

const streamWith = (bus: Bus, bucket: StoreName) => streamOf(storageOf(bus).homeOf(bucket));

/** The values whose keys fit and that were written after a revision, in the order of writing. */
export async function* scan<Value>(bus: Bus, bucket: StoreName, pattern: string, after = 0) {
  const next_by_subj = `$KV.${bucket}.${pattern}`;

  for (let revision = after; ; ) {
    const request = { seq: revision + 1, next_by_subj };
    const message = await requestsOf(bus).getMessage(streamWith(bus, bucket), request);
    if (!message) return;

    revision = message.seq;
    const text = sealingOf(bus).toText(bucket, message.subject, message.body);
    yield { value: parseJson<Value>(text), revision };
  }
}

/** The keys that fit. `created` changes if the bucket is made anew, and its revisions start over. */
export async function keysOf(bus: Bus, bucket: StoreName, pattern: string) {
  const prefix = `$KV.${bucket}.`;
  const { streams } = await managerOf(bus, STORE_TIMEOUT_MS);
  const { state, created } = await streams.info(streamWith(bus, bucket), {
    subjects_filter: prefix + pattern,
  });

  const keys = Object.keys(state.subjects ?? {}).map((it) => it.slice(prefix.length));
  return { keys: new Set(keys), created };
}
