import type { Command } from 'commander';
import { type ServiceFlags, serviceOptions, withServiceFlags } from '../flags/service.js';
import { several, token, wholeNumber } from '../flags/values.js';
import { runUntilStopped, surviveStrayErrors } from '../process/lifetime.js';

interface Flags extends ServiceFlags {
  capacity?: number;
  mcp?: string;
  staged?: boolean;
  watch?: boolean;
  mesh?: string;
  prefix?: string;
  meshTokenFile?: string;
  meshOwner?: string;
  meshAllow?: string[];
  meshRateLimit?: number;
}

export function runner(program: Command): void {
  withServiceFlags(program.command('runner'))
    .description('host skills')
    .argument('[dir...]', 'skill folders, files of skills, or folders that hold them')
    .option('--mcp <file>', 'also host the MCP servers in this mcpServers file')
    .option('--capacity <calls>', 'the most calls in flight (default: 1000)', wholeNumber(1))
    .option('--staged', 'register new versions without giving them traffic')
    .option('--watch', 'for development: reload skills as they are edited')
    .optionsGroup('Another mesh:')
    .option('--mesh <url>', 'also offer the skills that this gateway opens to us')
    .option('--prefix <name>', 'what their names start with here')
    .option('--mesh-token-file <file>', "the gateway's token (default: SKILLMESH_MESH_TOKEN)")
    .option('--mesh-owner <team>', 'the team that owns them here (default: default)', token)
    .option('--mesh-allow <teams>', 'other teams that may call them, or *', several)
    .option('--mesh-rate-limit <calls>', 'the most calls a second to each', wholeNumber(1))
    .optionsGroup('Options:')
    .action(run);
}

async function run(dirs: string[], flags: Flags, command: Command): Promise<void> {
  const { mesh, prefix, meshTokenFile, meshOwner, meshAllow, meshRateLimit } = flags;
  const imported = { mesh, prefix, meshTokenFile, meshOwner, meshAllow, meshRateLimit };

  if (Object.values(imported).some((it) => it !== undefined) && !(mesh && prefix))
    command.error('error: to import a mesh, give both --mesh and --prefix');
  if (dirs.length === 0 && !flags.mcp && !mesh)
    command.error('error: name a folder of skills, or give --mcp or --mesh');

  const { createLogger } = await import('../../platform/logger.js');
  const { startRunner } = await import('../../runners/runner.js');

  const log = createLogger(flags.logLevel);
  await surviveStrayErrors(log);

  const { mcp, capacity, staged, watch } = flags;
  const options = { ...serviceOptions(flags), ...imported, dirs, mcp, capacity, staged, watch };
  await runUntilStopped((signal) => startRunner({ ...options, log, signal }));
}
