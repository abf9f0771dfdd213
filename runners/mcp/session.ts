import { Client, ProtocolError, type Transport } from '@modelcontextprotocol/client';
import { messageOf, SetupError } from '../../contracts/errors.js';
import { MCP_NAME } from '../../contracts/manifest/mcp.js';
import { OFFERINGS, type Offering } from '../../contracts/manifest/relays.js';
import { VERSION } from '../../platform/package.js';
import { isObject } from '../../util/json.js';
import { START_MS } from '../host.js';
import type { Address, Program, Service } from './file/address.js';
import { noteSession } from './rejoin.js';
import { hasTasksExtension, TASKS_CAPABILITY } from './task-messages.js';
import { sseTransport, streamableTransport } from './transports/http.js';
import { originalOf } from './transports/messages.js';
import { type Pause, PausedError } from './transports/pause.js';
import { StdioTransport } from './transports/stdio.js';

export const LIST_MS = 30_000;
/**
 * The timeout for the second transport. It is shorter, since a service that has refused the first
 * is already awake.
 */
const SECOND_TRY_MS = 30_000;
const MOST_TOOLS = 10_000;
const MOST_PAGES = 1000;

export interface SessionOptions {
  /** Ends the attempt to open the session, or to list its tools. */
  signal: AbortSignal;
  pause: Pause;
  /** The server has announced a change to its tools, resources or prompts. */
  onListChanged(): void;
  onOutput(line: string): void;
}

/** Node's `fetch` keeps the real cause one level down. */
export const causeIn = (error: unknown): string =>
  error instanceof Error && error.cause
    ? `${error.message}: ${messageOf(error.cause)}`
    : messageOf(error);

/** The SDK heeds neither a signal nor a time limit while it waits for an SSE stream to begin. */
async function connect(client: Client, transport: Transport, signal: AbortSignal, timeout: number) {
  signal.throwIfAborted();

  let giveUp!: () => void;
  const givenUp = new Promise((_resolve, reject) => {
    giveUp = () => reject(new Error(`it gave no answer in ${timeout} ms`));
  });
  const timer = setTimeout(giveUp, timeout);
  signal.addEventListener('abort', giveUp);

  try {
    await Promise.race([client.connect(transport, { signal, timeout }), givenUp]);
  } finally {
    clearTimeout(timer);
    signal.removeEventListener('abort', giveUp);
  }
}

async function handshake(
  transport: Transport,
  mode: 'legacy' | 'auto',
  { signal, onListChanged: onChanged }: SessionOptions,
  timeout = START_MS,
): Promise<Client> {
  const onlyTell = { autoRefresh: false, onChanged };
  const client = new Client(
    { name: MCP_NAME, version: VERSION },
    {
      capabilities: TASKS_CAPABILITY,
      versionNegotiation: { mode },
      listChanged: { tools: onlyTell, resources: onlyTell, prompts: onlyTell },
      // Its messages would reach the console unmasked.
      logger: {},
    },
  );

  try {
    await connect(client, transport, signal, timeout);

    // A desktop client's file may well list the mesh, whose tools would then multiply without end.
    if (client.getServerVersion()?.name === MCP_NAME) {
      throw new SetupError('it is a mesh itself, and cannot be hosted on one');
    }
    return client;
  } catch (error) {
    await transport.close();
    throw error;
  }
}

/**
 * Connects to a stdio server. The legacy handshake is tried first, since an older program may exit
 * or hang when asked for its revision. One that has the tasks extension is then started again,
 * since it runs tasks only in a current revision.
 */
async function connectToProgram(program: Program, options: SessionOptions): Promise<Client> {
  const attempt = (mode: 'legacy' | 'auto') =>
    handshake(new StdioTransport(program, options.onOutput), mode, options);

  const legacy = await attempt('legacy').catch((error) => {
    if (!(error instanceof ProtocolError)) throw error;
  });
  if (legacy && !hasTasksExtension(legacy)) return legacy;

  await legacy?.close();
  return attempt('auto');
}

/** As editors do, it tries the other transport if the likelier one fails. */
async function connectToService(service: Service, options: SessionOptions): Promise<Client> {
  const { pause, signal } = options;
  const kinds = [
    { name: 'Streamable HTTP', transport: streamableTransport, mode: 'auto' },
    { name: 'SSE', transport: sseTransport, mode: 'legacy' },
  ] as const;
  const causes: string[] = [];
  const errors: unknown[] = [];

  for (const { name, transport, mode } of service.sseFirst ? kinds.toReversed() : kinds) {
    try {
      const timeout = causes.length > 0 ? SECOND_TRY_MS : START_MS;
      const client = await handshake(transport(service, pause), mode, options, timeout);

      noteSession(client, service, pause);
      return client;
    } catch (error) {
      if (error instanceof SetupError || signal.aborted || pause.remainingMs > 0) throw error;
      causes.push(`over ${name}: ${causeIn(error)}`);
      errors.push(error);
    }
  }
  throw new AggregateError(errors, causes.join('; '));
}

export const openSession = (address: Address, options: SessionOptions): Promise<Client> =>
  'url' in address ? connectToService(address, options) : connectToProgram(address, options);

/** Fetches one page of a list. If the service asks for a pause, waits and tries again. */
async function pageAt(
  method: `${'tools' | Offering}/list`,
  cursor: unknown,
  client: Client,
  { signal, pause }: SessionOptions,
) {
  const request = { method, params: cursor ? { cursor } : {} };

  for (;;) {
    try {
      await pause.over(signal);
      return originalOf(await client.request(request, { signal, timeout: LIST_MS }));
    } catch (error) {
      if (!(error instanceof PausedError)) throw error;
    }
  }
}

/** Rejects if a server without tools hangs. Any answer will do, an error too. */
async function probe(client: Client, options: SessionOptions): Promise<void> {
  const offering = OFFERINGS.find((it) => client.getServerCapabilities()?.[it]);
  if (!offering) return;

  await pageAt(`${offering}/list`, undefined, client, options).catch((error) => {
    if (!(error instanceof ProtocolError)) throw error;
  });
}

/** Every tool as the server wrote it, to be judged one by one. */
export async function listTools(client: Client, options: SessionOptions): Promise<unknown[]> {
  const tools: unknown[] = [];
  let cursor: unknown;
  if (!client.getServerCapabilities()?.tools) return probe(client, options).then(() => tools);

  for (let pages = 0; pages < MOST_PAGES && tools.length <= MOST_TOOLS; pages++) {
    const page = await pageAt('tools/list', cursor, client, options);
    const listed = isObject(page) ? page.tools : undefined;

    // Go writes an empty list as null.
    if (listed !== null && !Array.isArray(listed)) throw new Error('its list of tools is no list');
    tools.push(...(listed ?? []).slice(0, MOST_TOOLS + 1));

    cursor = isObject(page) && page.nextCursor;
    if (!cursor && tools.length <= MOST_TOOLS) return tools;
  }
  throw new Error(`it lists more than ${MOST_TOOLS} tools or ${MOST_PAGES} pages`);
}
