import { USUAL_DIR, usualRoots } from '../../authoring/find-skills.js';
import { DEV_DATA_DIR } from '../../bus/secrets/secret-key.js';
import { type LocalServer, startLocalServer } from '../../local-server/index.js';
import { startConsole } from '../../ops/console/console.js';
import { createLogger } from '../../platform/logger.js';
import { Registry } from '../../platform/metrics.js';
import { openRouter } from '../../router/router.js';
import { findSkillPaths } from '../../runners/folders/scan.js';
import { workspaceOf } from '../../runners/reload/workspace.js';
import { openRunner } from '../../runners/runner.js';
import { connectionOptions } from '../flags/connection.js';
import { consoleToken, madeTokenText } from '../flags/console-settings.js';
import { type EmbeddingFlags, embeddingOptions } from '../flags/embedding.js';
import type { SecretKeyFlag } from '../flags/secret-key.js';
import { type ServiceFlags, serviceOptions } from '../flags/service.js';
import { readableLogger } from '../output/log-text.js';
import { type JsonFlag, note } from '../output/output.js';
import { surviveStrayErrors, withStopSignal } from '../process/lifetime.js';
import { bundledSkillsExcept } from './bundled.js';
import { devGateway } from './gateway.js';
import { devSecretKey } from './secret-key.js';
import { welcome } from './welcome.js';

export interface DevFlags extends ServiceFlags, EmbeddingFlags, SecretKeyFlag, JsonFlag {
  port: number;
  consolePort: number;
  gatewayPort: number;
  bundled: boolean;
  mcp?: string;
  /** For `npm start`: makes one call, and suggests commands that work in a checkout. */
  demo?: boolean;
}

/** `skills.ts` is among them even if it is missing, which has the folder watched for new files of skills. */
const usualDirs = () => [...new Set([USUAL_DIR, ...usualRoots(), 'skills.ts'])];

export async function runDev(named: string[], flags: DevFlags): Promise<void> {
  const mayBeMissing = named.length === 0;
  const dirs = mayBeMissing ? usualDirs() : named;
  const paths = await findSkillPaths(dirs, { mayBeMissing });
  const bundled = flags.bundled ? await bundledSkillsExcept(paths) : [];

  const log = (flags.json ? createLogger : readableLogger)(flags.logLevel);
  await surviveStrayErrors(log);

  const parts: { close(): Promise<void> }[] = [];
  let local: LocalServer | undefined;

  try {
    const connection = connectionOptions(flags);
    if (!connection.server) {
      local = await startLocalServer({ port: flags.port, dataDir: DEV_DATA_DIR, onProgress: note });
      parts.push(local);
      connection.server = local.url;
    }

    // Signals are handled only from here on. Installing the server may take minutes, and until it
    // runs there is nothing to shut down.
    await withStopSignal(async (signal, stopped) => {
      const shared = { ...connection, log, metrics: new Registry(), signal };
      const embeddings = await embeddingOptions(flags);
      const secretKey = await devSecretKey(flags, local && DEV_DATA_DIR);
      const workspace = workspaceOf(dirs);

      // Only a server that `dev` started belongs to this workspace. A named one may hold other
      // people's skills.
      const home = local && workspace;
      const router = await openRouter(
        { ...serviceOptions(flags), ...shared, embeddings, secretKey },
        { home },
      );
      parts.push(router);

      if (bundled.length > 0)
        parts.push(await openRunner({ ...shared, dirs: bundled }, { workspace }));
      parts.push(
        await openRunner(
          { ...shared, dirs, mcp: flags.mcp, watch: true },
          { workspace, currentDirs: mayBeMissing ? usualDirs : undefined },
        ),
      );

      const webConsole = await startConsole({
        connections: { ...connection, agent: { name: 'console' }, approver: { name: 'console' } },
        ports: [flags.consolePort, 0],
        token: consoleToken(),
        log,
      });
      parts.push(webConsole);
      if (webConsole.madeToken) note(madeTokenText(webConsole.madeToken));

      const meshFlags = { ...flags, server: connection.server };
      const gateway = await devGateway(meshFlags, flags.gatewayPort, log);
      parts.push(gateway);

      await welcome(meshFlags, {
        demo: flags.demo,
        metricsUrl: router.metricsUrl,
        consoleUrl: webConsole.url,
        gateway,
      });

      const failure = await Promise.race([stopped, local?.exited ?? stopped]);
      if (failure) throw failure;
    });
  } finally {
    for (const part of parts.reverse()) await part.close();
  }
}
