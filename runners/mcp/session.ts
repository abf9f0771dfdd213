import { existsSync } from 'node:fs';
import type { Readable } from 'node:stream';
import {
  Client,
  fromJsonSchema,
  ProtocolError,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { VERSION } from '../../bus/package.js';
import { SetupError } from '../../contracts/errors.js';
import { MAX_MESSAGE_BYTES } from '../../contracts/limits.js';
import { MCP_NAME } from '../../contracts/mcp.js';
import { START_MS } from '../host.js';
import { eachLine } from '../processes/lines.js';
import type { Address } from './entry.js';

const LIST_MS = 30_000;
const MOST_TOOLS = 10_000;
const MOST_PAGES = 1000;
const LONGEST_LINE = 64 * 1024;

/** The SDK's own reading refuses a whole list for one bad tool. */
const Page = fromJsonSchema<{ tools: unknown[]; nextCursor?: unknown }>({
  type: 'object',
  properties: { tools: { type: 'array' } },
  required: ['tools'],
});

export interface Listeners {
  /** Ends the session, or the attempt to open it. */
  signal: AbortSignal;
  onToolsChanged(): void;
  onOutput(line: string): void;
}

function transportTo(address: Address, { onOutput }: Listeners): Transport {
  if ('url' in address) {
    const Kind = address.sse ? SSEClientTransport : StreamableHTTPClientTransport;
    return new Kind(address.url, { requestInit: { headers: address.headers } });
  }

  // Node would blame the command.
  if (!existsSync(address.cwd)) throw new Error('cwd: there is no such folder');

  const transport = new StdioClientTransport({
    ...address,
    stderr: 'pipe',
    // A longer message ends the connection.
    maxBufferSize: MAX_MESSAGE_BYTES,
  });
  eachLine(transport.stderr as Readable, LONGEST_LINE, onOutput);
  return transport;
}

async function greet(address: Address, mode: 'legacy' | 'auto', listeners: Listeners) {
  const { signal, onToolsChanged: onChanged } = listeners;
  const client = new Client(
    { name: MCP_NAME, version: VERSION },
    {
      versionNegotiation: { mode },
      listChanged: { tools: { autoRefresh: false, onChanged } },
      // Its messages would reach the console unmasked.
      logger: {},
    },
  );

  try {
    await client.connect(transportTo(address, listeners), { signal, timeout: START_MS });

    // A desktop client's file may well list the mesh, whose tools would then multiply without end.
    if (client.getServerVersion()?.name === MCP_NAME) {
      throw new SetupError('it is a mesh itself, and cannot be hosted on one');
    }
    return client;
  } catch (error) {
    await client.close();
    throw error;
  }
}

/** To ask a program for its revision the SDK starts it twice, so the old greeting is tried first. */
export async function openSession(address: Address, listeners: Listeners): Promise<Client> {
  if ('url' in address) return greet(address, address.sse ? 'legacy' : 'auto', listeners);

  return greet(address, 'legacy', listeners).catch((error) => {
    if (error instanceof ProtocolError) return greet(address, 'auto', listeners);
    throw error;
  });
}

/** Every tool as the server wrote it, to be judged one by one. */
export async function listTools(client: Client, signal: AbortSignal): Promise<unknown[]> {
  const tools: unknown[] = [];
  let cursor: unknown;
  if (!client.getServerCapabilities()?.tools) return tools;

  for (let pages = 0; pages < MOST_PAGES && tools.length <= MOST_TOOLS; pages++) {
    const request = { method: 'tools/list', params: cursor ? { cursor } : {} };
    const page = await client.request(request, Page, { signal, timeout: LIST_MS });

    tools.push(...page.tools.slice(0, MOST_TOOLS + 1));
    cursor = page.nextCursor;
    if (!cursor && tools.length <= MOST_TOOLS) return tools;
  }
  throw new Error(`it lists more than ${MOST_TOOLS} tools or ${MOST_PAGES} pages`);
}
