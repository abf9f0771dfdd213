import type { Command } from 'commander';
import { subjects } from '../../bus/subjects.js';
import type { Promotion } from '../../contracts/messages/admin.js';
import { allPages } from '../../contracts/messages/pages.js';
import type { Rollback, RolloutPage, RolloutStatus } from '../../contracts/messages/rollout.js';
import {
  administer,
  type OperatorFlags,
  withOperatorFlags,
  withRouter,
} from '../flags/connection.js';
import { duration, percentage, several, skillName, wholeNumber } from '../flags/values.js';
import { fail, type JsonFlag, print, printJson, report } from '../output/output.js';
import { rollbackText, statusText } from '../reports/rollout-text.js';

type Flags = OperatorFlags & JsonFlag;

interface ShadowFlags extends Flags {
  percent?: number;
  ignore?: string[];
}

interface CanaryFlags extends Flags {
  percent?: number;
  steps?: number[];
  stepTime?: number;
  stepCalls?: number;
}

export function rollout(program: Command): void {
  const rollout = program.command('rollout').description('try, release and roll back versions');
  const command = (name: string, description: string) =>
    withOperatorFlags(rollout.command(name))
      .description(description)
      .option('--json', 'print JSON');

  command('shadow', 'copy real calls to a staged version, and compare the answers')
    .argument('<skill>', 'its name', skillName)
    .argument('<version>', 'the staged version')
    .option('--percent <number>', 'how many calls are copied (default: 100)', percentage)
    .option('--ignore <fields>', 'output fields that may differ, such as items[].id', several)
    .action(shadow);

  command('canary', 'give a staged version some of the traffic, and roll it back if it is worse')
    .argument('<skill>', 'its name', skillName)
    .argument('<version>', 'the staged version')
    .option('--percent <number>', 'its share of the sessions (default: 1)', percentage)
    .option('--steps <numbers>', 'shares to go on to, such as 10,50,100', (text) =>
      several(text).map(percentage),
    )
    .option('--step-time <duration>', 'the least time for a step (default: 5m)', duration)
    .option('--step-calls <number>', 'its fewest calls in a step (default: 100)', wholeNumber(1))
    .action(canary);

  command('promote', 'give a version all the traffic')
    .argument('<skill>', 'its name', skillName)
    .argument('[version]', 'default: the one on trial, or the newest staged one with a runner')
    .action(promote);

  command('rollback', 'end a shadow or canary, or go back to an earlier release')
    .argument('<skill>', 'its name', skillName)
    .argument('[version]', 'the release to go back to')
    .action(rollback);

  command('status', 'show how rollouts are going')
    .argument('[skill]', 'default: all that have had one', skillName)
    .action(status);
}

async function shadow(skill: string, version: string, flags: ShadowFlags) {
  const request = { skill, version, percent: flags.percent, ignore: flags.ignore };
  report(await administer<RolloutStatus>(flags, 'shadow', request), flags, statusText);
}

async function canary(skill: string, version: string, flags: CanaryFlags) {
  const { percent, steps, stepTime: step_ms, stepCalls: step_calls } = flags;
  const request = { skill, version, percent, steps, step_ms, step_calls };
  report(await administer<RolloutStatus>(flags, 'canary', request), flags, statusText);
}

async function promote(skill: string, version: string | undefined, flags: Flags) {
  report(await administer<Promotion>(flags, 'promote', { skill, version }), flags, (done) => {
    const replaced = done.previous && done.previous !== done.version;
    return `${skill} serves ${done.version}${replaced ? ` in place of ${done.previous}` : ''}.`;
  });
}

async function rollback(skill: string, version: string | undefined, flags: Flags) {
  report(await administer<Rollback>(flags, 'rollback', { skill, version }), flags, rollbackText);
}

async function status(skill: string | undefined, flags: Flags) {
  const all = await withRouter(flags, (ask) =>
    allPages(
      (cursor) => ask<RolloutPage>(subjects.admin('status'), { skill, cursor }),
      (page) => page.skills,
    ),
  );

  if (!all.ok) fail(all, flags);
  else if (flags.json) printJson({ skills: all.data });
  else print(all.data.map(statusText).join('\n\n') || 'No rollouts.');
}
