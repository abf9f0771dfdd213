import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startLocalServer } from '../../dist/local-server/index.js';
import { reservePort } from './ports.js';

export interface NatsOptions {
  /** In bytes; 8 MiB by default. */
  maxPayload?: number;
  /** More nats-server configuration, such as an `authorization` block. */
  config?: string;
}

export interface TestNats {
  url: string;
  port: number;
  /** Where JetStream keeps its files. */
  dataDir: string;
  /** Stops the server and keeps its data. */
  stop(): Promise<void>;
  /** Starts it again on the same port: with its data, or with none after `wipe`. */
  start(options?: { wipe?: boolean }): Promise<void>;
  /** Stops it for good and deletes its data. */
  close(): Promise<void>;
}

/**
 * The server's own defaults, as on the NATS that people bring. Syncing would only slow the tests, and
 * short pings would cut a link that a test stalls.
 */
const PLAIN = 'jetstream {}\nping_interval: "2m"';

/** A throwaway real nats-server with JetStream. With `TEST_NATS=docker` it runs in a container. */
export async function startNats(options: NatsOptions = {}): Promise<TestNats> {
  const launch =
    process.env.TEST_NATS === 'docker'
      ? (await import('./nats-container.js')).startContainer
      : startLocalServer;

  const settings = { ...options, config: `${PLAIN}\n${options.config ?? ''}` };
  const { port, release } = await reservePort();
  const dataDir = await mkdtemp(join(tmpdir(), 'skillmesh-nats-'));
  const deleteData = () => rm(dataDir, { recursive: true, force: true });

  let server: { url: string; close(): Promise<void> } | undefined;

  async function stop() {
    await server?.close();
    server = undefined;
  }

  async function start({ wipe = false } = {}) {
    await stop();
    if (wipe) await deleteData();
    server = await launch({ ...settings, port, dataDir });
  }

  async function close() {
    await stop();
    await deleteData();
    release();
  }

  try {
    server = await launch({ ...settings, port, dataDir });
  } catch (error) {
    await close();
    throw error;
  }
  return { url: server.url, port, dataDir, stop, start, close };
}
