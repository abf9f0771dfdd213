import { createLogger, type Logger } from '../platform/logger.js';
import { Registry } from '../platform/metrics.js';
import { serveMonitoring } from '../platform/monitoring.js';
import { type Bus, type ConnectionOptions, openBus } from './connection/connection.js';
import type { Keyring } from './secrets/keyring.js';
import { inboxes } from './subjects.js';

/** What routers and runners have in common. */
export interface ServiceOptions extends ConnectionOptions {
  /** A pino logger. Default: JSON Lines on stderr. */
  log?: Logger;
  /** The prom-client registry to count in. Default: a new one. */
  metrics?: Registry;
  /** Serves `/metrics`, `/healthz` and `/readyz`; 0 takes any free port. Without it none is opened. */
  metricsPort?: number;
  /** Default: 127.0.0.1. */
  metricsHost?: string;
  /** Gives up the start: what has begun ends as with `close`, and the start rejects with the reason. */
  signal?: AbortSignal;
}

export interface Service {
  readonly id: string;
  /** Where `/metrics`, `/healthz` and `/readyz` are, if a port was asked for. */
  readonly metricsUrl: string | undefined;
  /** Takes no more calls, finishes those in flight and disconnects. */
  close(): Promise<void>;
}

export interface ServiceContext {
  id: string;
  bus: Bus;
  log: Logger;
  metrics: Registry;
  /** Aborts if the start is given up, so that nothing goes on waiting for it. */
  signal?: AbortSignal;
}

export interface Work {
  isReady?(): boolean;
  /** Faults that `/readyz` lists, though the service still counts as ready. */
  troubles?(): string[];
  stop(): Promise<void>;
}

/** Starts a service's work on an open connection. */
export type Begin = (service: ServiceContext) => Promise<Work>;

interface Identity {
  role: 'router' | 'runner';
  id: string;
  replicas?: number;
  keyring?: Keyring;
  hasLocalRunner?: boolean;
}

/** Opens the monitoring port, waits for NATS and begins the work. Closing ends these in reverse order. */
export async function startService(
  { role, id, replicas, keyring, hasLocalRunner }: Identity,
  options: ServiceOptions,
  begin: Begin,
): Promise<Service> {
  const {
    log = createLogger(),
    metrics = new Registry(),
    metricsPort: port,
    metricsHost: host,
    signal,
  } = options;
  let bus: Bus | undefined;
  let work: Work | undefined;
  let closing: Promise<void> | undefined;

  const isReady = () => Boolean(!closing && bus?.connected && work && (work.isReady?.() ?? true));
  const troubles = () => work?.troubles?.() ?? [];
  const monitoring =
    port === undefined
      ? undefined
      : await serveMonitoring({ port, host, metrics, isReady, troubles });

  async function stop() {
    await work?.stop();
    await bus?.close();
    monitoring?.close();
  }

  try {
    bus = await openBus(options, {
      name: `skillmesh ${role} ${id}`,
      inbox: role === 'router' ? inboxes.router : undefined,
      replicas,
      keyring,
      hasLocalRunner,
      log,
      signal,
    });
    signal?.throwIfAborted();

    work = await begin({ id, bus, log, metrics, signal });
    signal?.throwIfAborted();
  } catch (error) {
    await stop();
    throw error;
  }

  log.info({ [`${role}_id`]: id, metrics_url: monitoring?.url }, `${role}_started`);
  return { id, metricsUrl: monitoring?.url, close: () => (closing ??= stop()) };
}
