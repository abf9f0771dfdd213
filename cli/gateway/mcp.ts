import type { McpOptions } from '../../gateway/mcp/service.js';
import type { ServingFlags } from '../flags/gateway.js';
import { note } from '../output/output.js';
import { stopSignal } from '../process/lifetime.js';
import { serveLinked } from './link.js';

export interface McpFlags extends ServingFlags {
  httpPort?: number;
  httpHost: string;
}

async function serveStdio(options: McpOptions): Promise<void> {
  const stdio = (await import('../../gateway/mcp/stdio.js')).overStdio(options);
  if (process.stdin.isTTY) note('Waiting for an MCP client on stdin. For HTTP, give --http-port.');

  await Promise.race([stopSignal(), stdio.ended]);
  await stdio.close();
}

async function serveHttp(options: McpOptions, port: number, flags: McpFlags): Promise<void> {
  const gateway = await (await import('./open.js')).openGateway(flags, {
    ...options,
    ports: [port],
    host: flags.httpHost,
    tokenVariable: 'SKILLMESH_MCP_TOKEN',
  });
  const stopped = stopSignal();
  note(`Serving MCP at ${gateway.url}/mcp`);

  await stopped;
  await gateway.close();
}

export const runMcp = (flags: McpFlags): Promise<void> =>
  serveLinked(flags, (options) =>
    flags.httpPort === undefined ? serveStdio(options) : serveHttp(options, flags.httpPort, flags),
  );
