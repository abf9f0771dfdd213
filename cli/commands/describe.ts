import type { Command } from 'commander';
import { skillAndVersion } from '../arguments.js';
import { type RegistryFlags, withRegistry, withRegistryFlags } from '../connection.js';
import { type JsonFlag, report } from '../output.js';

type Flags = RegistryFlags & JsonFlag;

export function describe(program: Command): void {
  withRegistryFlags(program.command('describe'))
    .description("print a skill's manifest")
    .argument('<skill>', 'a name, or name@range')
    .option('--json', 'print JSON in place of YAML')
    .action(run);
}

async function run(name: string, flags: Flags): Promise<void> {
  const { stringify } = await import('yaml');
  const { skill, version } = skillAndVersion(name);

  const manifest = await withRegistry(flags, (registry) => registry.describe(skill, { version }));
  report(manifest, flags, (data) => stringify(data).trimEnd());
}
