import { Argument, type Command } from 'commander';
import { administer, type OperatorFlags, withOperatorFlags } from '../flags/connection.js';
import { skillName } from '../flags/values.js';
import { type JsonFlag, report } from '../output/output.js';

interface Flags extends OperatorFlags, JsonFlag {
  reason?: string;
}

export function state(program: Command): void {
  withOperatorFlags(program.command('state'))
    .description('disable, deprecate or restore a skill, at once')
    .argument('<skill>', 'its name', skillName)
    .addArgument(new Argument('<state>').choices(['active', 'deprecated', 'disabled']))
    .option('--reason <text>', 'what its callers are told, such as what to use instead')
    .option('--json', 'print JSON')
    .action(run);
}

async function run(skill: string, state: string, flags: Flags): Promise<void> {
  const outcome = await administer(flags, 'state', { skill, state, reason: flags.reason });
  report(outcome, flags, () => `${skill} is ${state}.`);
}
