import { type Command, InvalidArgumentError } from 'commander';
import type { Client, ConnectOptions } from '../agents/client.js';
import { subjects } from '../bus/subjects.js';
import type { Outcome } from '../contracts/answer.js';
import { TOKEN } from '../contracts/names.js';

export interface ConnectionFlags {
  server?: string;
  agent?: string;
}

/** For every command that connects to a mesh. */
export const withServerFlags = (command: Command): Command =>
  command.option('--server <url>', 'the NATS server (default: NATS_URL, or the local port 4222)');

/** For a command that connects as an agent. */
export const withAgentFlags = (command: Command): Command =>
  withServerFlags(command).option('--agent <name>', 'the name to act under', agentName);

function agentName(text: string): string {
  if (TOKEN.test(text)) return text;
  throw new InvalidArgumentError('Expected 1 to 64 letters, digits, _ or -.');
}

/** The one way from flags and environment to a connection. `server` is unset if none is named. */
export function connectionOptions({ server, agent }: ConnectionFlags): ConnectOptions {
  return { server: server || process.env.NATS_URL || undefined, agent };
}

/** Connects as an agent for as long as `use` takes. */
export async function withClient<Result>(
  flags: ConnectionFlags,
  use: (client: Client) => Promise<Result>,
): Promise<Result> {
  const { connect } = await import('../agents/client.js');
  const client = await connect(connectionOptions(flags));

  try {
    return await use(client);
  } finally {
    await client.close();
  }
}

/** Asks a router for one operation that only operators may use. */
export async function administer<Data>(
  flags: ConnectionFlags,
  op: string,
  body: object,
): Promise<Outcome<Data>> {
  const { openBus } = await import('../bus/connection.js');
  const { ask } = await import('../bus/messages.js');
  const bus = await openBus(connectionOptions(flags), { name: 'skillmesh operator' });

  try {
    return await ask(bus, subjects.admin(op), body);
  } finally {
    await bus.close();
  }
}
