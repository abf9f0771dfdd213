import type { Command } from 'commander';
import { withServingFlags } from '../flags/gateway.js';
import { port } from '../flags/values.js';
import type { McpFlags } from '../gateway/mcp.js';

export function mcp(program: Command): void {
  withServingFlags(program.command('mcp'))
    .description("serve the mesh's skills to MCP clients, over stdio or HTTP")
    .option('--http-port <port>', 'serve a gateway here; 0 takes a free port', port)
    .option('--http-host <host>', 'the address for that port', '127.0.0.1')
    .addHelpText(
      'after',
      '\nBeyond loopback, HTTP needs a bearer token in SKILLMESH_MCP_TOKEN.\nOn a secured mesh it always needs one, and makes one if none is set.',
    )
    .action(async (flags: McpFlags) => (await import('../gateway/mcp.js')).runMcp(flags));
}
