import type { Command } from 'commander';
import { port, repeated } from '../flags/values.js';
import { note, print } from '../output/output.js';

interface Flags {
  mcp: string;
  scope?: string[];
  clientId?: string;
  port: number;
  forget?: boolean;
}

const HELP = `
Runners of the same user on this machine then use that account, and renew its token.
The secret of a --client-id goes in SKILLMESH_LOGIN_CLIENT_SECRET.`;

export function login(program: Command): void {
  program
    .command('login')
    .description('sign in at a hosted MCP server that uses OAuth')
    .argument('<server>', 'its name in the file')
    .requiredOption('--mcp <file>', 'the mcpServers file')
    .option('--scope <scope>', 'also ask for this scope; can be repeated', repeated)
    .option('--client-id <id>', 'a client that you have registered with its provider')
    .option('--port <port>', 'of the redirect URI, http://127.0.0.1:PORT/callback', port, 0)
    .option('--forget', 'delete the tokens instead')
    .addHelpText('after', HELP)
    .action(run);
}

async function run(server: string, flags: Flags): Promise<void> {
  const { logIn, logOut } = await import('../../runners/mcp/login/login.js');

  if (flags.forget) {
    await logOut(flags.mcp, server);
    print(`This machine has no tokens for ${server} now.`);
    return;
  }

  const client_secret = process.env.SKILLMESH_LOGIN_CLIENT_SECRET || undefined;
  const path = await logIn(flags.mcp, server, {
    client: flags.clientId ? { client_id: flags.clientId, client_secret } : undefined,
    scope: flags.scope?.join(' '),
    port: flags.port,
    onUrl: (url) => note(`Open this page in a browser on this machine, and sign in:\n${url}`),
  });
  print(`Signed in at ${server}. The tokens are in ${path}.`);
}
