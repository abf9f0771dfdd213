import type { Command } from 'commander';
import { stopSignal, surviveStrayErrors } from '../lifetime.js';
import { type ServiceFlags, serviceOptions, withServiceFlags } from '../service-flags.js';
import { wholeNumber } from '../values.js';

interface Flags extends ServiceFlags {
  capacity?: number;
  staged?: boolean;
  watch?: boolean;
}

export function runner(program: Command): void {
  withServiceFlags(program.command('runner'))
    .description('host skills')
    .argument('<dir...>', 'skill folders, or folders that hold them')
    .option('--capacity <calls>', 'the most calls in flight (default: 1000)', wholeNumber(1))
    .option('--staged', 'register new versions without giving them traffic')
    .option('--watch', 'for development: reload skills as they are edited')
    .action(run);
}

async function run(dirs: string[], flags: Flags): Promise<void> {
  const { createLogger } = await import('../../bus/logger.js');
  const { startRunner } = await import('../../runners/runner.js');

  const log = createLogger(flags.logLevel);
  await surviveStrayErrors(log);

  const { capacity, staged, watch } = flags;
  const service = await startRunner({
    ...serviceOptions(flags),
    log,
    dirs,
    capacity,
    staged,
    watch,
  });

  await stopSignal();
  await service.close();
}
