import type { Command } from 'commander';
import { type EmbeddingFlags, embeddingOptions, withEmbeddingFlags } from '../flags/embedding.js';
import { type SecretKeyFlag, secretKeyIn, withSecretKeyFlag } from '../flags/secret-key.js';
import { type ServiceFlags, serviceOptions, withServiceFlags } from '../flags/service.js';
import { wholeNumber } from '../flags/values.js';
import { runUntilStopped, surviveStrayErrors } from '../process/lifetime.js';

interface Flags extends ServiceFlags, EmbeddingFlags, SecretKeyFlag {
  replicas?: number;
  natsMonitor?: string;
  capacity?: number;
  staged?: boolean;
}

export function router(program: Command): void {
  withEmbeddingFlags(withSecretKeyFlag(withServiceFlags(program.command('router'))))
    .description('enforce contracts and spread calls over runners')
    .argument('[dir...]', 'folders of trusted skills to host in this process, which saves a hop')
    .option(
      '--replicas <servers>',
      'on a cluster, how many hold each store (default: 1)',
      wholeNumber(1, 5),
    )
    .option('--nats-monitor <url>', "the server's monitoring port, to check its settings")
    .option(
      '--capacity <calls>',
      'with folders: the most calls in their skills (default: 1000)',
      wholeNumber(1),
    )
    .option('--staged', 'with folders: register new versions without giving them traffic')
    .action(run);
}

async function run(dirs: string[], flags: Flags): Promise<void> {
  const { createLogger } = await import('../../platform/logger.js');
  const { startRouter } = await import('../../start-router.js');

  const options = {
    ...serviceOptions(flags),
    dirs,
    capacity: flags.capacity,
    staged: flags.staged,
    replicas: flags.replicas,
    natsMonitor: flags.natsMonitor,
    secretKey: await secretKeyIn(flags),
    embeddings: await embeddingOptions(flags),
    log: createLogger(flags.logLevel),
  };

  if (!flags.natsMonitor) {
    const remedy = 'See that the server has "sync_interval: always", or give --nats-monitor.';
    options.log.info({ remedy }, 'server_unchecked');
  }

  if (dirs.length > 0) await surviveStrayErrors(options.log);
  await runUntilStopped((signal) => startRouter({ ...options, signal }));
}
