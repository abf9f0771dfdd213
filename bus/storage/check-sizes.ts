import { bytesIn, sizeText } from '../../util/bytes.js';
import type { Bus } from '../connection/connection.js';
import { retentionFault } from './audit-retention.js';
import { accountOf, measureRoom } from './measure.js';
import { MORE_ROOM } from './refusals.js';
import { LEAST_TOTAL, shareOf } from './sizes.js';
import { type StorageSettings, storageOf } from './storage.js';

const LEAST_OWN_BYTES = 1e6;

/** The sections whose `max_size` takes the place of one store's share. */
const OWN_SIZES = ['events', 'audit'] as const;

function sizeIn(settings: StorageSettings | undefined, section: keyof StorageSettings): number {
  const size = settings?.[section]?.max_size;
  return size ? bytesIn(size) : 0;
}

/** What is wrong with the sizes in a new mesh.yaml, if they are too small or ask for room that is not there. */
async function sizeFault(bus: Bus, settings: StorageSettings): Promise<string | undefined> {
  const storage = storageOf(bus);
  const changed = [...OWN_SIZES, 'storage' as const].filter(
    (it) => sizeIn(settings, it) !== sizeIn(storage.settings, it),
  );
  if (changed.length === 0) return undefined;

  const total = sizeIn(settings, 'storage');
  if (total && total < LEAST_TOTAL)
    return `storage.max_size: expected at least ${sizeText(LEAST_TOTAL)}`;

  const { mostBytesAStream } = await accountOf(bus);
  await storage.survey();

  const all = total || storage.defaultTotal;
  const own = OWN_SIZES.filter((it) => sizeIn(settings, it));
  let wanted = all;

  for (const section of own) {
    const size = sizeIn(settings, section);
    if (size < LEAST_OWN_BYTES)
      return `${section}.max_size: expected at least ${sizeText(LEAST_OWN_BYTES)}`;
    if (size > mostBytesAStream)
      return `${section}.max_size: the account allows a stream ${sizeText(mostBytesAStream)}`;

    wanted += size - Math.floor(all * shareOf([`skillmesh_${section}`]));
  }
  if (wanted <= storage.total && own.length === 0) return undefined;

  const room = await measureRoom(bus, [...storage.streams.values()], wanted);
  if (room >= wanted) return undefined;

  const section = own.find((it) => changed.includes(it)) ?? 'storage';
  return `${section}.max_size: the stores would take ${sizeText(wanted)}, and JetStream has about ${sizeText(room)} for them. ${MORE_ROOM}`;
}

/** Why the stores cannot be held to a new mesh.yaml, if they cannot. */
export async function checkSizes(bus: Bus, settings: StorageSettings): Promise<string | undefined> {
  const audit = settings.audit?.keep && (await storageOf(bus).look('skillmesh_audit'));
  return (audit && retentionFault(audit, settings.audit)) || sizeFault(bus, settings);
}
