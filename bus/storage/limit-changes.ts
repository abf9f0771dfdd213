// What must change for a stream to have the limits that it should. Nothing here talks to the server.
import type { StreamConfig, StreamInfo } from '@nats-io/jetstream';
import { describe, lastSet, safeLimit } from './sizes.js';
import type { StoreName } from './table.js';

export type Changes = Partial<StreamConfig>;

interface Limit {
  value: number;
  /** mesh.yaml sets this limit directly, so it overrules one that an operator set by hand. */
  isSetting: boolean;
}

/** A limit that is missing here is left as it is. Ages are in nanoseconds. */
interface Plan {
  total: number;
  bytes?: Limit;
  age?: Limit;
  /** For a store whose entries' lifetime is the router's setting. */
  retainedAge?: number;
}

/** A shorter `max_age` is refused unless the window for duplicates fits in it. */
export const ageChange = ({ duplicate_window }: StreamConfig, max_age: number): Changes => ({
  max_age,
  duplicate_window: Math.min(duplicate_window, max_age),
});

export function limitChanges(home: StoreName, info: StreamInfo, plan: Plan): Changes {
  const { config } = info;
  const { total, bytes, age, retainedAge = config.max_age } = plan;
  const note = { ...lastSet(home, config) };
  const changes: Changes = {};

  if (bytes && (bytes.isSetting || config.max_bytes === note.max_bytes)) {
    const mayDrop = bytes.isSetting && home === 'skillmesh_events';
    note.max_bytes = mayDrop ? bytes.value : safeLimit(info, bytes.value);
    if (config.max_bytes !== note.max_bytes) changes.max_bytes = note.max_bytes;
  }

  if (age && (age.isSetting || config.max_age === note.max_age)) {
    note.max_age = age.value;
    if (config.max_age !== note.max_age) Object.assign(changes, ageChange(config, note.max_age));
  }

  if (retainedAge !== config.max_age) Object.assign(changes, ageChange(config, retainedAge));

  const description = describe({ ...note, total });
  return description === config.description ? changes : { ...changes, description };
}
