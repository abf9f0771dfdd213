import { type Command, Option } from 'commander';
import type { DevFlags } from '../dev/run.js';
import { CONSOLE_PORT } from '../flags/console-settings.js';
import { withEmbeddingFlags } from '../flags/embedding.js';
import { GATEWAY_PORT } from '../flags/gateway.js';
import { withSecretKeyFlag } from '../flags/secret-key.js';
import { withServiceFlags } from '../flags/service.js';
import { port } from '../flags/values.js';

export function dev(program: Command): void {
  withEmbeddingFlags(withSecretKeyFlag(withServiceFlags(program.command('dev'))))
    .description('run a whole mesh for development: server, router, runner, gateway and console')
    .argument(
      '[dir...]',
      'skill folders, files of skills, or folders that hold them (default: skills, skills.ts and skills.py)',
    )
    .option('--port <port>', 'the port of its own NATS server; 0 takes a free one', port, 4222)
    .option('--console-port <port>', "the web console's; if it is taken, any", port, CONSOLE_PORT)
    .option('--gateway-port <port>', "the gateway's; if it is taken, any", port, GATEWAY_PORT)
    .option('--mcp <file>', 'also host the MCP servers in this mcpServers file')
    .option('--no-bundled', 'leave out the bundled skills')
    .option('--json', 'log JSON Lines')
    .addOption(new Option('--demo').hideHelp())
    .action(async (dirs: string[], flags: DevFlags) =>
      (await import('../dev/run.js')).runDev(dirs, flags),
    );
}
