import type { Command } from 'commander';
import type { Rekeyed } from '../../bus/secrets/rekey.js';
import { inboxes } from '../../bus/subjects.js';
import { messageOf, SetupError } from '../../contracts/errors.js';
import { type ConnectionFlags, connectionOptions, withServerFlags } from '../flags/connection.js';
import { type SecretKeyFlag, secretKeyIn, withSecretKeyFlag } from '../flags/secret-key.js';
import { type JsonFlag, report } from '../output/output.js';
import { FAILED } from '../process/exit.js';

interface Flags extends ConnectionFlags, SecretKeyFlag, JsonFlag {
  lost?: string;
}

const HELP = `
Run it with a router's credentials and keys, once every router has the new key first.
With --lost, stop the routers and give a new key. The calls whose idempotency keys it deletes can run again.`;

export function rekey(program: Command): void {
  withSecretKeyFlag(withServerFlags(program.command('rekey')))
    .description('encrypt all that is stored with the first secret key, and retire the others')
    .option('--lost <id>', 'delete the entries that only this lost key could open')
    .option('--json', 'print JSON')
    .addHelpText('after', HELP)
    .action(run);
}

function inWords({ key, rewritten, deleted, left, retired }: Rekeyed): string {
  const leftLines = left.map(({ store, key, entries }) => {
    const advice =
      store === 'skillmesh_queue'
        ? 'Run this again when those jobs have ended.'
        : 'Give that key too, or delete them with --lost.';
    return `Entries of ${store} left ${key ? `under the key ${key}` : 'in the clear'}: ${entries}. ${advice}`;
  });

  return [
    `Entries encrypted anew with the key ${key}: ${rewritten}.`,
    ...(deleted > 0 ? [`Entries deleted: ${deleted}.`] : []),
    ...leftLines,
    ...retired.map((id) => `The key ${id} is retired, and routers start without it.`),
  ].join('\n');
}

async function run(flags: Flags): Promise<void> {
  const { openBus } = await import('../../bus/connection/connection.js');
  const { keyringOf } = await import('../../bus/secrets/secret-key.js');
  const { rekey } = await import('../../bus/secrets/rekey.js');

  const keyring = keyringOf(await secretKeyIn(flags));
  if (!keyring)
    throw new SetupError('Give the keys with --secret-key-file or SKILLMESH_SECRET_KEY.');

  const role = { name: 'skillmesh rekey', inbox: inboxes.router, keyring };
  const bus = await openBus(connectionOptions(flags), role);

  try {
    const done = await rekey(bus, keyring, flags.lost);
    report({ ok: true, data: done }, flags, inWords);
    if (done.left.length > 0) process.exitCode = FAILED;
  } catch (error) {
    if (error instanceof SetupError) throw error;
    throw new SetupError(
      `It stopped, and can be run again: ${messageOf(error)}. It needs a router's credentials.`,
    );
  } finally {
    await bus.close();
  }
}
