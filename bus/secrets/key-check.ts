import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { SetupError } from '../../contracts/errors.js';
import type { Bus } from '../connection/connection.js';
import { Bucket, type Change } from '../jetstream/bucket.js';
import { DEV_DATA_DIR, keyringOf, SECRET_KEY_FILE } from './secret-key.js';

const DEV_KEY_FILE = join(DEV_DATA_DIR, SECRET_KEY_FILE);

/** Changes the ids of the keys that entries may be encrypted with, and gives them as they then are. */
export async function updateKeysInUse(bus: Bus, change: Change<string[]>): Promise<string[]> {
  const meta = await Bucket.open<string[]>(bus, { name: 'skillmesh_meta' });
  return (await meta.update('secret_keys', change)).value ?? [];
}

/** A router that joins the mesh of `dev` in its folder takes that key, and brings it to no other mesh. */
async function devKeyringFor(id: string) {
  const keyring = await readFile(DEV_KEY_FILE, 'utf8')
    .then(keyringOf)
    .catch(() => undefined);
  return keyring?.firstId === id ? keyring : undefined;
}

/**
 * Puts this router's first key on record before anything is encrypted with it. If the router lacks
 * a key that is on record, it changes nothing and gives the reason not to start.
 */
export async function checkKeys(bus: Bus): Promise<SetupError | undefined> {
  const { keyring } = bus;
  const isMissing = (id: string) => !keyring?.has(id);

  const inUse = await updateKeysInUse(bus, (ids = []) =>
    !keyring || ids.some(isMissing) || ids.includes(keyring.firstId)
      ? undefined
      : [...ids, keyring.firstId],
  );
  const missing = inUse.find(isMissing);
  if (!missing) return undefined;

  bus.keyring ??= await devKeyringFor(missing);
  if (bus.keyring !== keyring) return checkKeys(bus);

  return new SetupError(
    `The mesh's stores are encrypted with the secret key ${missing}, and this router has ${keyring ? 'only other keys' : 'no key'}. ` +
      `Give it with --secret-key-file or SKILLMESH_SECRET_KEY; "skillmesh dev" keeps its own in ${DEV_KEY_FILE}. ` +
      'To retire that key, or if it is lost, see "skillmesh rekey --help".',
  );
}
