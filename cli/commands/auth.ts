import { join } from 'node:path';
import { Argument, type Command } from 'commander';
import { ROLES, type Role } from '../../contracts/names.js';
import { token } from '../flags/values.js';
import { type JsonFlag, note, print, printJson } from '../output/output.js';

interface Flags extends JsonFlag {
  authDir: string;
}

const RELOAD = 'A running server takes this in on "nats-server --signal reload".';
const RESTART =
  'The configuration gained settings for syncing or pings. Restart the server, which must be 2.10 or newer.';

const folder = () => import('../../bus/auth/folder.js');

export function auth(program: Command): void {
  const auth = program.command('auth').description('write credentials and rights for nats-server');

  const subcommand = (name: string, description: string) =>
    auth
      .command(name)
      .description(description)
      .option('--auth-dir <dir>', 'where the keys and the configuration are', 'skillmesh-auth')
      .option('--json', 'print the files as JSON');

  const withIdentity = (command: Command) =>
    command
      .addArgument(new Argument('<role>').choices(ROLES))
      .argument('<name>', 'its name; for a runner, the owner of its skills', token);

  subcommand('init', 'write a configuration, with a router and an operator').action(init);
  withIdentity(subcommand('add', 'make a key, and give it the rights of a role')).action(add);
  withIdentity(subcommand('remove', 'take a key away')).action(remove);
}

const show = (files: string[], { json }: Flags) =>
  json ? printJson({ files }) : print(files.join('\n'));

async function init(flags: Flags): Promise<void> {
  const { addSafeSettings, initAuth, serverConfigIn } = await folder();
  const seedFiles = await initAuth(flags.authDir);
  const config = serverConfigIn(flags.authDir);
  const { SECRET_KEY_FILE } = await import('../../bus/secrets/secret-key.js');
  const secretKey = seedFiles.length > 0 ? [join(flags.authDir, SECRET_KEY_FILE)] : [];

  show([config, ...seedFiles, ...secretKey], flags);
  if (seedFiles.length === 0) {
    const next = (await addSafeSettings(flags.authDir)) ? RESTART : RELOAD;
    return note(`The keys are kept and their rights renewed. ${next}`);
  }

  const steps = [
    `nats-server -c ${config}`,
    `skillmesh router --nkey ${seedFiles[0]} --secret-key-file ${secretKey[0]}`,
    `skillmesh apply --nkey ${seedFiles.at(-1)}   # your mesh.yaml, or add --no-teams`,
  ];
  note(`\nStart with:\n  ${steps.join('\n  ')}`);
}

async function add(role: Role, name: string, flags: Flags): Promise<void> {
  const seedFile = await (await folder()).addIdentity(flags.authDir, { role, name });

  show([seedFile], flags);
  note(`Use it with --nkey ${seedFile}${role === 'agent' ? ` --agent ${name}` : ''}\n${RELOAD}`);
}

async function remove(role: Role, name: string, flags: Flags): Promise<void> {
  await (await folder()).removeIdentity(flags.authDir, { role, name });

  if (flags.json) show([], flags);
  note(`The ${role} ${name} is removed. ${RELOAD}`);
}
