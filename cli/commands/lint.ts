import type { Command } from 'commander';
import type { Finding } from '../../authoring/lint/rule.js';
import { count } from '../../util/text.js';
import {
  connectionOptions,
  type RegistryFlags,
  withRegistry,
  withRegistryFlags,
} from '../flags/connection.js';
import { duration } from '../flags/values.js';
import { fail, type JsonFlag, note, oneLine, print, printJson } from '../output/output.js';
import { FAILED } from '../process/exit.js';

interface Flags extends RegistryFlags, JsonFlag {
  turnBudget?: number;
}

export function lint(program: Command): void {
  withRegistryFlags(program.command('lint'))
    .description('find faults and poor style in manifests')
    .argument(
      '[dir...]',
      'skill folders, files of skills, or folders that hold them (default: skills, skills.ts and skills.py)',
    )
    .option('--turn-budget <duration>', 'the longest that an agent waits, such as 30s', duration)
    .option('--json', 'print the report as JSON')
    .action(run);
}

const asText = ({ file, severity, rule, cause, remedy }: Finding) =>
  `${oneLine(`${file}: ${severity} [${rule}] ${cause}`)}\n  ${oneLine(remedy)}\n`;

async function run(roots: string[], flags: Flags): Promise<void> {
  const { findingsIn } = await import('../../authoring/lint/lint.js');
  const { readFolders } = await import('../../authoring/lint/read-folders.js');
  const { readRegistered } = await import('../../authoring/lint/registered.js');
  const { usualRoots } = await import('../../authoring/find-skills.js');

  const reading = await readFolders(roots.length > 0 ? roots : usualRoots());
  const manifests = reading.files.map(({ manifest }) => manifest);

  const compared = connectionOptions(flags).server !== undefined;
  const registered = compared
    ? await withRegistry(flags, (registry) => readRegistered(registry, manifests))
    : undefined;
  if (registered && !registered.ok) return fail(registered, flags);

  const findings = findingsIn(reading, {
    turnBudgetMs: flags.turnBudget,
    registered: registered?.data ?? new Map(),
  });
  const { skills } = reading;
  const errors = findings.filter(({ severity }) => severity === 'error').length;
  const warnings = findings.length - errors;

  if (errors > 0) process.exitCode = FAILED;
  if (flags.json)
    return void printJson({ ok: errors === 0, skills, errors, warnings, compared, findings });

  for (const finding of findings) print(asText(finding));
  print(`${count(skills, 'skill')}: ${count(errors, 'error')}, ${count(warnings, 'warning')}.`);
  if (!compared)
    note('Not compared with registered versions. For that, name a mesh with --server.');
}
