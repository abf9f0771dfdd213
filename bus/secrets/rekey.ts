import { SetupError } from '../../contracts/errors.js';
import type { Bus } from '../connection/connection.js';
import { expecting, isConflict } from '../jetstream/bucket.js';
import { HeaderText } from '../jetstream/header-text.js';
import { requestsOf, type StoredMessage } from '../jetstream/requests.js';
import { sealingOf } from '../jetstream/sealing.js';
import { managerOf, streamInfo } from '../jetstream/streams.js';
import { chargeHeader, footprintOf } from '../storage/charge.js';
import { hostOf, STORES, type StoreName, specOf, streamOf } from '../storage/table.js';
import { updateKeysInUse } from './key-check.js';
import { type Keyring, keyIdIn } from './keyring.js';
import { firstKeysOfRouters } from './roll-call.js';

export interface Rekeyed {
  /** The id of the first key. */
  key: string;
  rewritten: number;
  deleted: number;
  /** The entries that are still under another key, or in the clear if `key` is missing. */
  left: { store: StoreName; key?: string; entries: number }[];
  /** The keys that routers no longer need. */
  retired: string[];
}

/** The entries that a store held when this began. Routers write all later ones with their first key. */
async function* entriesOf(bus: Bus, store: StoreName) {
  // An earlier release may have given it a stream of its own.
  const info =
    (await streamInfo(bus, streamOf(store))) ?? (await streamInfo(bus, streamOf(hostOf(store))));
  if (!info) return;

  const stream = info.config.name;
  const next_by_subj = specOf(store).isStream ? '>' : `$KV.${store}.>`;

  for (let seq = 1; ; ) {
    const entry = await requestsOf(bus).getMessage(stream, { seq, next_by_subj });
    if (!entry || entry.seq > info.state.last_seq) return;

    seq = entry.seq + 1;
    // The mark that a deletion leaves has no body.
    if (entry.body.length > 0) yield { ...entry, stream };
  }
}

/** False if a router has replaced the entry meanwhile. It stays charged to the same agent. */
async function rewrite(bus: Bus, store: StoreName, entry: StoredMessage): Promise<boolean> {
  const { subject, body, headers, seq } = entry;
  const [sealing, requests] = [sealingOf(bus), requestsOf(bus)];

  const sealed = sealing.toBody(store, subject, sealing.toText(store, subject, body));
  const lines = chargeHeader(footprintOf(subject, body, headers).charge) + expecting(seq);

  try {
    await requests.send(requests.routeTo(subject), sealed, new HeaderText(lines));
    return true;
  } catch (error) {
    if (isConflict(error)) return false;
    throw error;
  }
}

/**
 * Encrypts every entry with the first key, and takes the keys that no entry needs any more off the
 * record. It deletes the entries under the key `lost` that cannot be decrypted. Routers may run meanwhile.
 */
export async function rekey(bus: Bus, keyring: Keyring, lost?: string): Promise<Rekeyed> {
  const key = keyring.firstId;
  const before = await updateKeysInUse(bus, () => undefined);

  // Otherwise a mistaken key would make every entry unreadable to the routers.
  if (!before.includes(key) && !(lost && before.includes(lost))) {
    throw new SetupError(
      `No router has started with ${key} as its first key. Restart them all with it first.`,
    );
  }
  // Such a router would go on making entries under a key that its operator is told to throw away.
  if ((await firstKeysOfRouters(bus)).some((id) => id !== key)) {
    throw new SetupError(
      `A router is running with another first key than ${key}, or with none. Restart them all with it first.`,
    );
  }
  await updateKeysInUse(bus, (ids = []) => (ids.includes(key) ? undefined : [...ids, key]));

  const { streams } = await managerOf(bus);
  const done: Omit<Rekeyed, 'retired'> = { key, rewritten: 0, deleted: 0, left: [] };

  for (const [store, { isSealed, isStream }] of STORES) {
    if (!isSealed) continue;
    const left = new Map<string | undefined, number>();

    for await (const entry of entriesOf(bus, store)) {
      const id = keyIdIn(entry.body);
      const isReadable = !id || keyring.open(entry.body, entry.subject) !== undefined;
      if (isReadable && id === key) continue;

      // A stream's messages cannot be replaced, so a queued job needs its key until it has ended.
      if (isReadable && !isStream) {
        if (await rewrite(bus, store, entry)) done.rewritten++;
      } else if (!isReadable && id === lost) {
        await streams.deleteMessage(entry.stream, entry.seq, false);
        done.deleted++;
      } else left.set(id, (left.get(id) ?? 0) + 1);
    }
    for (const [id, entries] of left) done.left.push({ store, key: id, entries });
  }

  const needed = [key, ...done.left.flatMap((it) => it.key ?? [])];
  const retired = before.filter((id) => !needed.includes(id));

  await updateKeysInUse(bus, (ids = []) => ids.filter((id) => !retired.includes(id)));
  return { ...done, retired };
}
