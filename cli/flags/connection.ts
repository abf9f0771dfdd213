import { type Command, Option } from 'commander';
import type { Client, ConnectOptions } from '../../agents/client.js';
import type { Bus } from '../../bus/connection/connection.js';
import { subjects } from '../../bus/subjects.js';
import type { Outcome } from '../../contracts/answer.js';
import { SetupError } from '../../contracts/errors.js';
import { repeated, token } from './values.js';

export interface ConnectionFlags {
  server?: string;
  jsDomain?: string;
  agent?: string;
  user?: string;
  group?: string[];
  nkey?: string;
  creds?: string;
  tlsCa?: string;
  tlsCert?: string;
  tlsKey?: string;
}

/** For every command that connects to a mesh. Passwords and tokens are never flags. */
export const withServerFlags = (command: Command): Command =>
  command
    .optionsGroup('Connection:')
    .option('--server <url>', 'the NATS server (default: NATS_URL, or the local port 4222)')
    .option('--js-domain <name>', 'the JetStream domain (default: SKILLMESH_JS_DOMAIN)')
    .option('--nkey <file>', 'a key from "skillmesh auth add"')
    .option('--creds <file>', 'NATS credentials with a JWT')
    .option('--tls-ca <file>', "the authority that signed the server's certificate")
    .option('--tls-cert <file>', 'a client certificate')
    .option('--tls-key <file>', 'its key')
    .optionsGroup('Options:');

/** For a command that connects as an agent. */
export const withAgentFlags = (command: Command): Command =>
  withServerFlags(command)
    .option('--agent <name>', 'the name to act under', token)
    .option('--user <id>', 'the person to act for')
    .option('--group <name>', "one of that person's groups; repeat it for more", repeated);

export interface OperatorFlags extends ConnectionFlags {
  operator?: string;
}

export const operatorOption = () =>
  new Option(
    '--operator <name>',
    'who you are; it goes on record (default: the NAME of a key in operator.NAME.nk)',
  ).argParser(token);

/** For a command that changes something as an operator. */
export const withOperatorFlags = (command: Command): Command =>
  withServerFlags(command).addOption(operatorOption());

const OPERATOR_KEY_FILE = /(?:^|[\\/])operator\.([\w-]{1,64})\.nk$/;

/** Undefined if neither the flag nor the name of the key's file says who it is. */
export const operatorName = ({ operator, nkey, creds }: OperatorFlags): string | undefined =>
  operator ?? OPERATOR_KEY_FILE.exec(nkey ?? creds ?? process.env.NATS_NKEY ?? '')?.[1];

/** The one way from flags and environment to a connection. `server` is unset if none is named. */
export function connectionOptions(flags: ConnectionFlags): ConnectOptions {
  const { server, jsDomain, agent, nkey, creds, tlsCa: ca, tlsCert: cert, tlsKey: key } = flags;
  const tls = ca || cert || key ? { ca, cert, key } : undefined;

  return { server: server || process.env.NATS_URL || undefined, jsDomain, agent, nkey, creds, tls };
}

/** Connects as an agent for as long as `use` takes. */
export async function withClient<Result>(
  flags: ConnectionFlags,
  use: (client: Client) => Promise<Result>,
): Promise<Result> {
  const { user: id, group: groups } = flags;
  if (groups && id === undefined) throw new SetupError('--group needs --user.');

  const { connect } = await import('../../agents/client.js');
  const client = await connect(connectionOptions(flags));

  try {
    return await use(id === undefined ? client : client.onBehalfOf({ id, groups }));
  } finally {
    await client.close();
  }
}

type Ask = <Data>(subject: string, body: object) => Promise<Outcome<Data>>;

/** Opens a plain connection, for requests that are not an agent's, and closes it after `use`. */
export async function withBus<Result>(
  flags: ConnectionFlags,
  use: (bus: Bus) => Promise<Result>,
): Promise<Result> {
  const { openBus } = await import('../../bus/connection/connection.js');
  const bus = await openBus(connectionOptions(flags), { name: 'skillmesh operator' });

  try {
    return await use(bus);
  } finally {
    await bus.close();
  }
}

export async function withRouter<Result>(
  flags: ConnectionFlags,
  use: (ask: Ask) => Promise<Result>,
): Promise<Result> {
  const { ask } = await import('../../bus/messaging/messages.js');
  return withBus(flags, (bus) => use((subject, body) => ask(bus, subject, body)));
}

export const askRouter = <Data>(flags: ConnectionFlags, subject: string, body: object) =>
  withRouter(flags, (ask) => ask<Data>(subject, body));

export const administer = <Data>(flags: OperatorFlags, op: string, body: object) =>
  askRouter<Data>(flags, subjects.admin(op, operatorName(flags)), body);

export type Registry = Pick<Client, 'list' | 'describe'>;

export interface RegistryFlags extends ConnectionFlags {
  all?: boolean;
}

/** For a command that reads the registry. */
export const withRegistryFlags = (command: Command): Command =>
  withAgentFlags(command).option('--all', "as an operator, with no team's skills hidden");

/** The registry as the agent sees it or, with `--all`, as it is. */
export function withRegistry<Result>(
  flags: RegistryFlags,
  use: (registry: Registry) => Promise<Result>,
): Promise<Result> {
  if (!flags.all) return withClient(flags, use);

  return withRouter(flags, (ask) =>
    use({
      list: (request = {}) => ask(subjects.admin('list'), request),
      describe: (skill, options) => ask(subjects.admin('describe'), { ...options, skill }),
    }),
  );
}
