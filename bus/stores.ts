import { setTimeout as delay } from 'node:timers/promises';
import { messageOf, SetupError } from '../contracts/errors.js';
import { Bucket } from './bucket.js';
import type { Bus } from './connection.js';
import type { Logger } from './logger.js';
import { isDenial } from './messages.js';

/** The version of all that the mesh keeps in JetStream. Changing it takes a migration. */
const FORMAT = 1;

async function storedFormat(bus: Bus): Promise<number | undefined> {
  const meta = await Bucket.open<number>(bus, { name: 'skillmesh_meta' });
  const { value } = await meta.update('format', (format) => (format ? undefined : FORMAT));
  return value;
}

/** Waits for JetStream, which a cluster offers only once it has a leader, and checks the format. */
export async function prepareStores(bus: Bus, log: Logger): Promise<void> {
  if (!bus.nats.info?.jetstream && !bus.nats.info?.cluster) {
    throw new SetupError('This NATS server has no JetStream. Start it with "nats-server -js".');
  }

  let format: number | undefined;
  for (let attempt = 0; format === undefined; attempt++) {
    try {
      format = await storedFormat(bus);
    } catch (error) {
      if (isDenial(error)) throw new SetupError("These are not a router's credentials.");
      if (attempt % 30 === 0) log.warn({ cause: messageOf(error) }, 'waiting_for_jetstream');
      await delay(1000);
    }
  }

  if (format !== FORMAT) {
    throw new SetupError(
      `The mesh's stores have format ${format}, and this skillmesh reads format ${FORMAT}. Upgrade it.`,
    );
  }
}
