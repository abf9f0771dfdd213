import { readdirSync } from 'node:fs';
import type { Baseline } from './baseline.js';
import type { OwnLoad } from './load.js';
import type { Message } from './message.js';
import type { Shape } from './scale/fleet.js';
import type { StartServer } from './servers/server.js';

export interface Setting {
  /** The URL of the contender's server. */
  server: string;
  /** Holds the output of each process, as `<role>.log`. */
  folder: string;
  /** What the services started so far returned, by role. */
  addresses: Record<string, string | undefined>;
  baseline?: Baseline;
}

/** Resolves to the echo of the message, or rejects. */
export type Call = (message: Message) => Promise<unknown>;

/** Resolves to how many calls have left a record of one kind so far. */
export type Tally = () => Promise<number>;

/** The default export of each file in `contenders/`. */
export interface Contender {
  /** By default, a nats-server that syncs each write. */
  server?: StartServer;
  /** Each starts in a process of its own, in order, and may return an address for the others. */
  services: Record<string, (setting: Setting) => Promise<string | undefined>>;
  /** Connects in the process that makes the calls. */
  agent(setting: Setting): Promise<Call | OwnLoad>;
  /** The records that every call must leave. They are counted outside the measured processes. */
  tallies?(setting: Setting): Record<string, Tally>;
}

const FOLDER = new URL('./contenders/', import.meta.url);

export const contenderNames = (): string[] =>
  readdirSync(FOLDER)
    .map((file) => file.replace(/\.js$/, ''))
    .sort();

/** With a shape it is a mesh of that shape, whatever its name. */
export const loadContender = async (name: string, shape?: Shape): Promise<Contender> =>
  shape
    ? (await import('./scale/fleet.js')).fleet(shape)
    : (await import(new URL(`${name}.js`, FOLDER).href)).default;
