import type { Command } from 'commander';
import type { Credentials } from '../../agents/credentials.js';
import { subjects } from '../../bus/subjects.js';
import type { Outcome } from '../../contracts/answer.js';
import type { CredentialList, GrantList, Revoked } from '../../contracts/messages/credential.js';
import { count } from '../../util/text.js';
import { readStdin } from '../flags/arguments.js';
import {
  type OperatorFlags,
  operatorName,
  operatorOption,
  withAgentFlags,
  withBus,
  withClient,
  withOperatorFlags,
} from '../flags/connection.js';
import { type JsonFlag, note, oneLine, report } from '../output/output.js';
import { table } from '../output/table.js';

interface Flags extends OperatorFlags, JsonFlag {
  all?: boolean;
}

const AS_OPERATOR = "as an operator, anyone's; --agent and --user then narrow them";

export function credential(program: Command): void {
  const credential = program
    .command('credential')
    .description("connect and revoke users' accounts at upstreams");

  const forHolder = (usage: string, description: string) =>
    withAgentFlags(credential.command(usage))
      .description(description)
      .option('--json', 'print JSON');

  forHolder('list [name]', 'show which are connected')
    .option('--all', AS_OPERATOR)
    .addOption(operatorOption())
    .action(list);
  forHolder('link <name>', 'print the URL at which to connect an account').action(link);
  forHolder('set <name>', 'store an API key, which is read from stdin').action(set);
  forHolder('revoke [name]', 'delete the tokens, and tell the provider')
    .option('--all', AS_OPERATOR)
    .addOption(operatorOption())
    .action(revoke);

  withOperatorFlags(credential.command('secret <name>'))
    .description("as an operator, store an OAuth client's secret, which is read from stdin")
    .option('--json', 'print JSON')
    .action(secret);
}

const asHolder = <Data>(flags: Flags, use: (credentials: Credentials) => Promise<Data>) =>
  withClient(flags, (client) => use(client.credentials));

type Request = <Data>(body: object) => Promise<Outcome<Data>>;

async function asOperator<Data>(flags: Flags, use: (request: Request) => Promise<Data>) {
  const { ask } = await import('../../bus/messaging/messages.js');
  const { CREDENTIAL_TIMEOUT_MS: timeoutMs } = await import('../../agents/credentials.js');

  return withBus(flags, (bus) =>
    use((body) => ask(bus, subjects.admin('credential', operatorName(flags)), body, { timeoutMs })),
  );
}

/** An argument would show in the shell's history and in the list of processes. */
async function secretOnStdin(command: Command): Promise<string> {
  if (process.stdin.isTTY) note('Paste it, then press Enter and Ctrl-D.');
  return (await readStdin(command)).trim();
}

const statusText = ({ credentials }: CredentialList) =>
  credentials.length === 0
    ? 'No credential to connect.'
    : table([
        ['CREDENTIAL', 'KIND', 'CONNECTED'],
        ...credentials.map((it) => [it.credential, it.kind, it.granted_at ?? 'no']),
      ]);

const grantsText = ({ grants }: GrantList) =>
  grants.length === 0
    ? 'Nobody is connected.'
    : table([
        ['CREDENTIAL', 'AGENT', 'USER', 'CONNECTED'],
        ...grants.map(({ credential, agent, user = '-', granted_at, outdated }) => [
          ...[credential, agent, oneLine(user)],
          outdated ? `${granted_at} (outdated)` : granted_at,
        ]),
      ]);

async function list(name: string | undefined, flags: Flags): Promise<void> {
  if (!flags.all) {
    const listed = await asHolder(flags, (credentials) => credentials.list());
    if (listed.ok && name)
      listed.data.credentials = listed.data.credentials.filter((it) => it.credential === name);
    return report(listed, flags, statusText);
  }

  const body = { op: 'list', credential: name, agent: flags.agent, user: flags.user };
  const listed = await asOperator(flags, (request) => request<GrantList>(body));

  report(listed, flags, grantsText);
  if (listed.ok && listed.data.more) note('There are more. Name a credential, an agent or a user.');
}

async function link(name: string, flags: Flags): Promise<void> {
  report(await asHolder(flags, (credentials) => credentials.link(name)), flags, ({ url }) => url);
}

async function set(name: string, flags: Flags, command: Command): Promise<void> {
  const key = await secretOnStdin(command);
  report(
    await asHolder(flags, (credentials) => credentials.set(name, key)),
    flags,
    () => 'Stored.',
  );
}

async function secret(credential: string, flags: Flags, command: Command): Promise<void> {
  const { sendSealed } = await import('../../agents/credentials.js');
  const text = await secretOnStdin(command);

  const body = { op: 'set', credential };
  report(await asOperator(flags, (it) => sendSealed(it, body, text)), flags, () => 'Stored.');
}

/** A router revokes a few for each request. */
async function revokeAll(request: Request, selection: object): Promise<Outcome<Revoked>> {
  const total = { revoked: 0, revoked_at_provider: 0 };

  for (;;) {
    const some = await request<Revoked>({ op: 'revoke', ...selection });
    if (!some.ok) return some;

    total.revoked += some.data.revoked;
    total.revoked_at_provider += some.data.revoked_at_provider;
    if (!some.data.more) return { ok: true, data: total };
  }
}

const revokedText = ({ revoked, revoked_at_provider: confirmed }: Revoked) =>
  revoked === 0
    ? 'Nothing to revoke.'
    : `Revoked ${count(revoked, 'grant')}${confirmed ? `, ${confirmed} at the provider too` : ''}.`;

async function revoke(name: string | undefined, flags: Flags, command: Command): Promise<void> {
  if (flags.all) {
    const selection = { credential: name, agent: flags.agent, user: flags.user };
    return report(await asOperator(flags, (it) => revokeAll(it, selection)), flags, revokedText);
  }

  if (name === undefined) command.error('error: name the credential to revoke');
  report(await asHolder(flags, (credentials) => credentials.revoke(name)), flags, revokedText);
}
