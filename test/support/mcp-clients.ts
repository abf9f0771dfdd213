import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { Client as OldClient } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport as OldStdio } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport as OldHttp } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { ElicitRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { CLI, type CliOptions, startCli } from './cli.js';
import type { Json } from './wire.js';

export const ERAS = ['old', 'new'] as const;

/** The flags of a `skillmesh mcp` to start over stdio, or the URL of one that serves HTTP. */
export type Target = string[] | URL;

interface Options {
  /** The person at the client. Without one, the client cannot show a form. */
  person?: (message: string, params: Json) => Json;
  /** How the client can ask that person. The default is by form. */
  modes?: string[];
  headers?: Record<string, string>;
  /** Hears of changes to the `tools`, `resources` and `prompts`. */
  onListChanged?: (list: string) => void;
  /** For the 2.x client. */
  extensions?: Json[];
}

export async function startHttpGateway(flags: string[], options?: CliOptions) {
  const cli = startCli(['mcp', '--http-port', '0', ...flags], options);
  const line = await cli.waitFor('Serving MCP at');

  return { ...cli, url: new URL(line.slice(line.indexOf('http'))) };
}

/** An official client: 1.x with a revision of 2025, or 2.x held to the current one. */
export async function openClient(era: (typeof ERAS)[number], target: Target, given: Options = {}) {
  const { person, headers, extensions, modes = ['form'] } = given;
  const elicitation = Object.fromEntries(modes.map((mode) => [mode, {}]));
  const isOld = era === 'old';
  const heard = { changes: 0 };

  const listening = (list: string) => ({
    autoRefresh: false,
    debounceMs: 0,
    onChanged() {
      if (list === 'tools') heard.changes++;
      given.onListChanged?.(list);
    },
  });

  const client: Json = new (isOld ? OldClient : Client)(
    { name: 'test', version: '1.0.0' },
    {
      capabilities: person ? { elicitation } : {},
      listChanged: {
        tools: listening('tools'),
        resources: listening('resources'),
        prompts: listening('prompts'),
      },
      extensions,
      versionNegotiation: { mode: { pin: '2026-07-28' } },
    },
  );

  if (person) {
    const method = isOld ? ElicitRequestSchema : 'elicitation/create';
    client.setRequestHandler(method, ({ params }: Json) => person(params.message, params));
  }

  await client.connect(
    target instanceof URL
      ? new (isOld ? OldHttp : StreamableHTTPClientTransport)(target, { requestInit: { headers } })
      : new (isOld ? OldStdio : StdioClientTransport)({
          command: process.execPath,
          args: [CLI, 'mcp', ...target],
        }),
  );

  function call(name: string, args?: Json, { _meta, ...options }: Json = {}): Promise<Json> {
    const params = { name, arguments: args, _meta };
    return isOld ? client.callTool(params, undefined, options) : client.callTool(params, options);
  }

  /** By name. A client checks results against the output schemas of its last list. */
  async function tools(): Promise<Json> {
    const { tools } = await client.listTools();
    return Object.fromEntries(tools.map((it: Json) => [it.name, it]));
  }

  return { client, call, tools, heard, close: () => client.close() };
}

export type McpClient = Awaited<ReturnType<typeof openClient>>;

/** The error of a failed call, as a model reads it. */
export const errorIn = (result: Json): Json =>
  result.isError ? JSON.parse(result.content[0].text).error : undefined;
