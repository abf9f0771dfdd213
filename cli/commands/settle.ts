import { Argument, type Command } from 'commander';
import { jsonArgument } from '../flags/arguments.js';
import { administer, type OperatorFlags, withOperatorFlags } from '../flags/connection.js';
import { type JsonFlag, report } from '../output/output.js';

export function settle(program: Command): void {
  withOperatorFlags(program.command('settle'))
    .description('say what became of a call whose outcome is unknown')
    .argument('<key_id>', 'from the error or its call.failed event')
    .addArgument(new Argument('<outcome>').choices(['happened', 'did_not_happen']))
    .argument('[json]', 'the output that repeats are to get', 'null')
    .option('--json', 'print JSON')
    .action(run);
}

async function run(
  key_id: string,
  outcome: string,
  json: string,
  flags: OperatorFlags & JsonFlag,
  command: Command,
) {
  const data = await jsonArgument(json, command);

  report(await administer(flags, 'settle', { key_id, outcome, data }), flags, () =>
    outcome === 'happened'
      ? 'A repeat of the call now gets this output.'
      : 'A repeat of the call now runs it.',
  );
}
