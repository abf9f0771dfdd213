import type { Command } from 'commander';
import type { Forgotten } from '../../contracts/messages/find.js';
import { count } from '../../util/text.js';
import { administer, type OperatorFlags, withOperatorFlags } from '../flags/connection.js';
import { skillName, token } from '../flags/values.js';
import { type JsonFlag, report } from '../output/output.js';

interface Flags extends OperatorFlags, JsonFlag {
  skill?: string;
  everyone?: boolean;
}

export function forget(program: Command): void {
  withOperatorFlags(program.command('forget'))
    .description('erase what find has learned from feedback')
    .argument('[agent]', 'whose feedback', token)
    .option('--everyone', "every agent's")
    .option('--skill <name>', 'only that on this skill', skillName)
    .option('--json', 'print JSON')
    .action(run);
}

async function run(agent: string | undefined, flags: Flags, command: Command): Promise<void> {
  if (Boolean(agent) === Boolean(flags.everyone)) {
    command.error('error: name an agent, such as anonymous, or pass --everyone.');
  }

  const forgotten = await administer<Forgotten>(flags, 'forget', { agent, skill: flags.skill });
  report(forgotten, flags, ({ requests }) => `Erased ${count(requests, 'request')}.`);
}
