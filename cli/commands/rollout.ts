import type { Command } from 'commander';
import type { Promotion } from '../../contracts/admin-messages.js';
import { administer, type ConnectionFlags, withServerFlags } from '../connection.js';
import { type JsonFlag, report } from '../output.js';
import { skillName } from '../values.js';

export function rollout(program: Command): void {
  const rollout = program.command('rollout').description('decide which version of a skill serves');

  withServerFlags(rollout.command('promote'))
    .description('give a version the traffic')
    .argument('<skill>', 'its name', skillName)
    .argument('[version]', 'default: the newest staged one that has a runner')
    .option('--json', 'print JSON')
    .action(promote);
}

async function promote(
  skill: string,
  version: string | undefined,
  flags: ConnectionFlags & JsonFlag,
) {
  report(await administer<Promotion>(flags, 'promote', { skill, version }), flags, (done) => {
    const replaced = done.previous && done.previous !== done.version;
    return `${skill} serves ${done.version}${replaced ? ` in place of ${done.previous}` : ''}.`;
  });
}
