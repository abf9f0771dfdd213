import type { Command } from 'commander';
import {
  connectionOptions,
  type OperatorFlags,
  operatorName,
  withOperatorFlags,
} from '../flags/connection.js';
import { CONSOLE_PORT, consoleToken, madeTokenText } from '../flags/console-settings.js';
import { port, token } from '../flags/values.js';
import { note } from '../output/output.js';
import { stopSignal } from '../process/lifetime.js';

interface Flags extends OperatorFlags {
  port: number;
  host: string;
  agentNkey?: string;
  agentCreds?: string;
  approver?: string;
  approverNkey?: string;
  approverCreds?: string;
}

export function webConsole(program: Command): void {
  withOperatorFlags(program.command('console'))
    .description('serve the web console')
    .option('--port <port>', 'its port; 0 takes a free one', port, CONSOLE_PORT)
    .option('--host <host>', 'its address; off loopback, set SKILLMESH_CONSOLE_TOKEN', '127.0.0.1')
    .optionsGroup("Roles beside the operator's, on a server that asks for credentials:")
    .option('--agent <name>', 'the agent whose rights the playground has', token)
    .option('--agent-nkey <file>', 'its key')
    .option('--agent-creds <file>', 'or its credentials with a JWT')
    .option('--approver <name>', 'in whose name approvals are decided', token)
    .option('--approver-nkey <file>', 'their key')
    .option('--approver-creds <file>', 'or their credentials with a JWT')
    .optionsGroup('Options:')
    .action(run);
}

async function run(flags: Flags, command: Command): Promise<void> {
  const roles = {
    agent: { name: flags.agent, nkey: flags.agentNkey, creds: flags.agentCreds },
    approver: { name: flags.approver, nkey: flags.approverNkey, creds: flags.approverCreds },
  };

  for (const [role, { name, nkey, creds }] of Object.entries(roles)) {
    if (!name && (nkey || creds)) command.error(`error: the ${role}'s key needs --${role} NAME.`);
  }

  const { createLogger } = await import('../../platform/logger.js');
  const { startConsole } = await import('../../ops/console/console.js');

  const served = await startConsole({
    connections: { ...connectionOptions(flags), operatorName: operatorName(flags), ...roles },
    ports: [flags.port],
    host: flags.host,
    token: consoleToken(),
    log: createLogger('info'),
  });

  const stopped = stopSignal();
  if (served.madeToken) note(madeTokenText(served.madeToken));
  note(`The console is at ${served.url}. Ctrl-C stops it.`);
  await stopped;
  await served.close();
}
