import type { Command } from 'commander';
import type { Applied } from '../../contracts/mesh-config.js';
import { administer, type OperatorFlags, withOperatorFlags } from '../flags/connection.js';
import { fail, type JsonFlag, note, oneLine, report } from '../output/output.js';

interface Flags extends OperatorFlags, JsonFlag {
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

function asText({ policies, warnings: _, ...others }: Applied): string {
  const linesOf = (changes: Record<string, string[]>, prefix = '') =>
    Object.entries(changes)
      .filter(([, names]) => names.length > 0)
      .map(([what, names]) => `${prefix}${what}: ${names.join(', ')}`);

  const lines = [...linesOf(others), ...linesOf(policies ?? {}, 'policies ')];
  return lines.join('\n') || 'Nothing changed.';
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

  const warnings = applied.ok && !flags.json ? applied.data.warnings : undefined;
  for (const warning of warnings ?? []) note(`warning: ${oneLine(warning)}`);

  const isOpen = applied.ok && Object.keys(config.data.agents ?? {}).length === 0;
  if (isOpen) note('No agent is listed, so every agent may use every skill.');
}
