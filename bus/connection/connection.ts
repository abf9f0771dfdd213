import { setTimeout as delay } from 'node:timers/promises';
import {
  AuthorizationError,
  type NatsConnection,
  PermissionViolationError,
} from '@nats-io/transport-node';
import { messageOf, SetupError } from '../../contracts/errors.js';
import type { Logger } from '../../platform/logger.js';
import type { Keyring } from '../secrets/keyring.js';
import { Backlog } from './backlog.js';
import { type Credentials, secure } from './credentials.js';
import { Dispatcher } from './dispatcher.js';
import { domainOf } from './domain.js';
import { Loopback } from './loopback.js';
import { Stalls } from './stalls.js';
import { connectTo } from './transport.js';

export const DEFAULT_SERVER = 'nats://127.0.0.1:4222';

const RETRY_MS = 250;
/** About a batch of small calls. */
const BYTES_A_TURN = 4096;

/** No server answers, and one may yet. */
export class Unreachable extends SetupError {}

export interface ConnectionOptions extends Credentials {
  /** One NATS or WebSocket URL, or several with commas between. Default: `NATS_URL`, then the local port 4222. */
  server?: string;
  /** Where JetStream is, if beyond a leaf node. Default: `SKILLMESH_JS_DOMAIN`, then none. */
  jsDomain?: string;
}

export interface Bus {
  /** For `bus/` alone. */
  readonly nats: NatsConnection;
  /** One for all subscriptions, so that messages keep their order across subjects. */
  readonly dispatcher: Dispatcher;
  readonly backlog: Backlog;
  readonly stalls: Stalls;
  /** Only where a router and a runner share the connection. */
  readonly loopback: Loopback | undefined;
  /** How many servers hold each store that this connection makes. */
  readonly replicas: number;
  /** The JetStream domain that has the stores. */
  readonly domain: string | undefined;
  /** The mesh's secret keys, if this is a router that has any. They are settled before it serves. */
  keyring: Keyring | undefined;
  /** While this is false, whatever is published is lost. */
  readonly connected: boolean;
  readonly maxPayload: number;
  /** Whether the server asks for credentials, so that a name in a subject can be trusted. */
  readonly checksIdentity: boolean;
  /** Returns a function that removes the listener. */
  onConnectionChange(listener: (connected: boolean) => void): () => void;
  /** Tells of each subject on which the server refuses a message from this connection. */
  onDenied(listener: (subject: string) => void): void;
  /** Resolves once the server has all that was sent so far, or cannot be reached. */
  flush(): Promise<void>;
  close(): Promise<void>;
}

interface Role {
  name: string;
  /** The prefix of the reply subjects for its JetStream requests. */
  inbox?: string;
  replicas?: number;
  keyring?: Keyring;
  /** Whether it is a router that shares the connection with a runner. */
  hasLocalRunner?: boolean;
  /** A service logs here while it waits for its server. Without it, a missing server is an error. */
  log?: Logger;
  /** Ends the wait for the server. */
  signal?: AbortSignal;
}

export const withoutCredentials = (server: string) =>
  server.replaceAll(/(^|,)(\s*\w+:\/\/)?[^,]*@/g, '$1$2');

async function dial(
  options: ConnectionOptions,
  { name, inbox, log, signal }: Role,
): Promise<NatsConnection> {
  const server = options.server || process.env.NATS_URL || DEFAULT_SERVER;
  const shown = withoutCredentials(server);
  const security = await secure(options, server);

  for (let attempt = 0; ; attempt++) {
    signal?.throwIfAborted();

    try {
      return await connectTo({
        ...security,
        servers: shown.split(',').map((url) => url.trim()),
        name,
        inboxPrefix: inbox,
        // A server that is being configured anew may refuse a good key for a moment.
        ignoreAuthErrorAbort: true,
        timeout: 5000,
        maxReconnectAttempts: -1,
        reconnectTimeWait: RETRY_MS,
        pingInterval: 5000,
        noAsyncTraces: true,
      });
    } catch (error) {
      if (error instanceof SetupError) throw error;
      const cause = `Cannot connect to NATS at ${shown}: ${messageOf(error)}.`;

      if (error instanceof AuthorizationError) {
        throw new SetupError(`${cause} Give credentials that it knows, such as --nkey FILE.`);
      }
      if (error instanceof TypeError || /tls|cert/i.test(messageOf(error)))
        throw new SetupError(cause);
      if (!log)
        throw new Unreachable(`${cause} Start a mesh with "skillmesh dev", or name its server.`);
      if (attempt % 120 === 0)
        log.warn({ server: shown, cause: messageOf(error) }, 'waiting_for_nats');
      await delay(RETRY_MS);
    }
  }
}

export async function openBus(options: ConnectionOptions, role: Role): Promise<Bus> {
  const domain = domainOf(options.jsDomain);
  const nats = await dial(options, role);
  const listeners = new Set<(connected: boolean) => void>();
  const deniedListeners: ((subject: string) => void)[] = [];
  let lastError = '';
  let connected = true;
  let maxPayload = nats.info?.max_payload ?? 0;

  function report(error: Error) {
    if (error.message !== lastError) role.log?.error({ cause: error.message }, 'nats_error');
    lastError = error.message;

    if (error instanceof PermissionViolationError && error.operation === 'publish') {
      for (const listener of deniedListeners) listener(error.subject);
    }
  }

  async function followStatus() {
    for await (const status of nats.status()) {
      if (status.type === 'error') report(status.error);
      if (status.type !== 'disconnect' && status.type !== 'reconnect') continue;

      connected = status.type === 'reconnect';
      maxPayload = nats.info?.max_payload ?? maxPayload;
      if (connected) role.log?.info('nats_reconnected');
      else role.log?.warn('nats_disconnected');
      for (const listener of listeners) listener(connected);
    }
    connected = false;
  }
  void followStatus();

  async function flush() {
    if (!connected) return;
    await Promise.race([nats.flush().catch(() => {}), delay(2000, undefined, { ref: false })]);
  }

  const dispatcher = new Dispatcher(BYTES_A_TURN);
  // This waits with no time limit: a second freeze would run out that of `flush` before anything was read.
  const stalls = new Stalls(async () => {
    if (connected) await nats.flush().catch(() => {});
    dispatcher.finish();
  });

  return {
    nats,
    dispatcher,
    backlog: new Backlog(flush),
    stalls,
    loopback: role.hasLocalRunner ? new Loopback() : undefined,
    replicas: role.replicas ?? 1,
    domain,
    keyring: role.keyring,
    get connected() {
      return connected;
    },
    get maxPayload() {
      return maxPayload;
    },
    get checksIdentity() {
      return nats.info?.auth_required === true;
    },
    onConnectionChange(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
    onDenied: (listener) => void deniedListeners.push(listener),
    flush,
    async close() {
      await flush();
      connected = false;
      stalls.close();
      await nats.close();
    },
  };
}
