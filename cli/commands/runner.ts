import type { Command } from 'commander';
import { stopSignal, surviveStrayErrors } from '../lifetime.js';
import { type ServiceFlags, serviceOptions, withServiceFlags } from '../service-flags.js';
import { wholeNumber } from '../values.js';

interface Flags extends ServiceFlags {
  capacity?: number;
}

export function runner(program: Command): void {
  withServiceFlags(program.command('runner'))
    .description('host skills')
    .argument('<dir...>', 'skill folders, or folders that hold them')
    .option('--capacity <calls>', 'the most calls in flight (default: 1000)', wholeNumber(1))
    .action(run);
}

async function run(dirs: string[], flags: Flags): Promise<void> {
  const { createLogger } = await import('../../bus/logger.js');
  const { startRunner } = await import('../../runners/runner.js');

  const log = createLogger(flags.logLevel);
  surviveStrayErrors(log);

  const { capacity } = flags;
  const service = await startRunner({ ...serviceOptions(flags), log, dirs, capacity });

  await stopSignal();
  await service.close();
}
