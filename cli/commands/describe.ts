import type { Command } from 'commander';
import { skillAndVersion } from '../arguments.js';
import { type ConnectionFlags, withAgentFlags, withClient } from '../connection.js';
import { type JsonFlag, report } from '../output.js';

type Flags = ConnectionFlags & JsonFlag;

export function describe(program: Command): void {
  withAgentFlags(program.command('describe'))
    .description("print a skill's manifest")
    .argument('<skill>', 'a name, or name@range')
    .option('--json', 'print JSON in place of YAML')
    .action(run);
}

async function run(name: string, flags: Flags): Promise<void> {
  const { stringify } = await import('yaml');
  const { skill, version } = skillAndVersion(name);

  const manifest = await withClient(flags, (client) => client.describe(skill, { version }));
  report(manifest, flags, (data) => stringify(data).trimEnd());
}
