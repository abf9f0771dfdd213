import type { Command } from 'commander';
import { stopSignal } from '../lifetime.js';
import { type ServiceFlags, serviceOptions, withServiceFlags } from '../service-flags.js';

export function router(program: Command): void {
  withServiceFlags(program.command('router'))
    .description('enforce contracts and spread calls over runners')
    .action(run);
}

async function run(flags: ServiceFlags): Promise<void> {
  const { createLogger } = await import('../../bus/logger.js');
  const { startRouter } = await import('../../router/router.js');

  const service = await startRouter({
    ...serviceOptions(flags),
    log: createLogger(flags.logLevel),
  });

  await stopSignal();
  await service.close();
}
