import type { Command } from 'commander';
import type { Applied } from '../../contracts/mesh-config.js';
import { administer, type ConnectionFlags, withOperatorFlags } from '../flags/connection.js';
import { fail, type JsonFlag, note, report } from '../output/output.js';

interface Flags extends ConnectionFlags, JsonFlag {
  teams: boolean;
}

export function apply(program: Command): void {
  withOperatorFlags(program.command('apply'))
    .description("store what holds for the whole mesh, such as each agent's team")
    .argument('[file]', 'the configuration (default: mesh.yaml)')
    .option(
      '--no-teams',
      'in place of a file: let every agent use every skill, with default settings',
    )
    .option('--json', 'print JSON')
    .action(run);
}

function asText(applied: Applied): string {
  const lines = Object.entries(applied).filter(([, names]) => names.length > 0);
  return (
    lines.map(([what, names]) => `${what}: ${names.join(', ')}`).join('\n') || 'Nothing changed.'
  );
}

async function run(file: string | undefined, flags: Flags, command: Command): Promise<void> {
  if (file && !flags.teams) command.error('error: give a file or --no-teams, and not both');

  const { readMeshFile } = await import('../flags/mesh-file.js');

  const config = flags.teams
    ? await readMeshFile(file ?? 'mesh.yaml')
    : ({ ok: true, data: { agents: {} } } as const);
  if (!config.ok) return fail(config, flags);

  const applied = await administer<Applied>(flags, 'apply', config.data);
  report(applied, flags, asText);

  const isOpen = applied.ok && Object.keys(config.data.agents ?? {}).length === 0;
  if (isOpen) note('No agent is listed, so every agent may use every skill.');
}
