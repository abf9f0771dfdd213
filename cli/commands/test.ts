import { Console } from 'node:console';
import type { Command } from 'commander';
import type { CheckResult, SkillReport } from '../../authoring/smoke/result.js';
import { count } from '../../util/text.js';
import { type JsonFlag, oneLine, print, printJson } from '../output/output.js';
import { FAILED } from '../process/exit.js';

interface Flags extends JsonFlag {
  verbose?: boolean;
}

export function test(program: Command): void {
  program
    .command('test')
    .description("run each skill's examples and bad inputs, with no server")
    .argument(
      '[dir...]',
      'skill folders, files of skills, or folders that hold them (default: skills, skills.ts and skills.py)',
    )
    .option('--verbose', 'list each bad input')
    .option('--json', 'print the report as JSON')
    .action(run);
}

function checkText({ status, name, detail, stack }: CheckResult): string {
  const line = `  ${status.padEnd(8)}  ${oneLine(detail ? `${name}: ${detail}` : name)}`;
  return stack ? `${line}\n${stack.trimEnd().replace(/^/gm, ' '.repeat(12))}` : line;
}

function asText({ dir, skill, checks }: SkillReport, { verbose }: Flags): string {
  const isRoutine = (it: CheckResult) =>
    !verbose && it.kind === 'bad_input' && it.status === 'passed';
  const refused = checks.filter(isRoutine).length;

  const shown = checks.filter((it) => !isRoutine(it));
  if (refused > 0) {
    shown.push({
      kind: 'bad_input',
      status: 'passed',
      name: `${count(refused, 'bad input')} refused`,
    });
  }
  return [oneLine(skill ? `${skill} in ${dir}` : dir), ...shown.map(checkText), ''].join('\n');
}

async function run(roots: string[], flags: Flags): Promise<void> {
  const { usualRoots } = await import('../../authoring/find-skills.js');
  const { testSkillsIn } = await import('../../authoring/smoke/test-skills.js');

  // Fakes, and skills with fake deps, run in this process. What they print is not a result.
  globalThis.console = new Console(process.stderr);

  const skills: SkillReport[] = [];
  const totals = { passed: 0, failed: 0, unproven: 0 };

  for await (const report of testSkillsIn(roots.length > 0 ? roots : usualRoots())) {
    skills.push(report);

    for (const { status } of report.checks) totals[status]++;
    if (!flags.json) print(asText(report, flags));
  }

  const { passed, failed, unproven } = totals;
  if (failed > 0) process.exitCode = FAILED;

  if (flags.json) printJson({ ok: failed === 0, ...totals, skills });
  else
    print(
      `${count(skills.length, 'skill')}: ${passed} passed, ${failed} failed, ${unproven} unproven.`,
    );
}
