import {
  JetStreamApiCodes,
  JetStreamApiError,
  jetstreamManager,
  type StreamConfig,
  type StreamInfo,
} from '@nats-io/jetstream';
import { nanos } from '@nats-io/transport-node';
import type { Bus } from './connection.js';

/** A request to a leader that has died gets no answer, and is better sent again soon. */
export const STORE_TIMEOUT_MS = 2500;

export const managerOf = (bus: Bus) => jetstreamManager(bus.nats, { checkAPI: false });

export async function streamInfo(bus: Bus, name: string): Promise<StreamInfo | undefined> {
  try {
    return await (await managerOf(bus)).streams.info(name);
  } catch (error) {
    if (error instanceof JetStreamApiError && error.code === JetStreamApiCodes.StreamNotFound)
      return undefined;
    throw error;
  }
}

/** A store gains replicas when a router asks for more, and never loses any. */
export async function replicate(bus: Bus, { config }: StreamInfo): Promise<void> {
  if (config.num_replicas >= bus.replicas) return;
  await (await managerOf(bus)).streams.update(config.name, { num_replicas: bus.replicas });
}

export async function retain(bus: Bus, { config }: StreamInfo, ms: number): Promise<void> {
  const max_age = nanos(ms);
  if (config.max_age === max_age) return;

  const duplicate_window = Math.min(config.duplicate_window, max_age);
  await (await managerOf(bus)).streams.update(config.name, { max_age, duplicate_window });
}

/** Apart from its replicas, a stream that is already there is left as its operator set it. */
export async function ensureStream(
  bus: Bus,
  config: Partial<StreamConfig> & { name: string },
): Promise<void> {
  const known = await streamInfo(bus, config.name);

  if (known) await replicate(bus, known);
  else await (await managerOf(bus)).streams.add({ ...config, num_replicas: bus.replicas });
}
