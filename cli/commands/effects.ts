import type { Command } from 'commander';
import type { Outcome } from '../../contracts/answer.js';
import type {
  EffectCounts,
  EffectPage,
  EffectsChanged,
  RemainingEffect,
  RunPage,
  WorkflowRun,
} from '../../contracts/messages/effect.js';
import { allPages } from '../../contracts/messages/pages.js';
import { toJson } from '../../util/json-text.js';
import { administer, type OperatorFlags, withOperatorFlags } from '../flags/connection.js';
import { fail, type JsonFlag, note, oneLine, report } from '../output/output.js';
import { callerText } from '../output/record-text.js';
import { table } from '../output/table.js';

type Flags = OperatorFlags & JsonFlag;

export function effects(program: Command): void {
  const effects = program
    .command('effects')
    .description('deal with the effects that failed workflows have left behind');

  const subcommand = (op: string, description: string) =>
    withOperatorFlags(effects.command(op)).description(description).option('--json', 'print JSON');

  const changing = (op: 'retry' | 'dismiss', description: string) =>
    subcommand(op, description)
      .argument('<run_id>')
      .argument('[step]', 'only this step')
      .action((run_id: string, step: string | undefined, flags: Flags) =>
        change({ op, run_id, step }, flags),
      );

  subcommand('list', 'list the runs whose effects remain')
    .argument('[skill]', "only this workflow's")
    .action(list);
  subcommand('get', "show a run's effects, with the input of each undo")
    .argument('<run_id>')
    .action(get);
  changing('retry', 'try the undos that failed again');
  changing('dismiss', 'take effects that a person has dealt with off the list');
}

const inWords = ({ undone: _, ...remaining }: EffectCounts) =>
  Object.entries(remaining)
    .flatMap(([state, count]) => (count ? `${count} ${state}` : []))
    .join(', ');

const causeOf = ({ orphaned, error_code }: WorkflowRun) =>
  orphaned ? 'interrupted' : (error_code ?? 'on_error');

async function list(skill: string | undefined, flags: Flags): Promise<void> {
  const runs = await allPages(
    (cursor) => administer<RunPage>(flags, 'effects', { op: 'list', skill, cursor }),
    (page) => page.runs,
  );
  if (!runs.ok) return fail(runs, flags);
  if (runs.data.length === 0 && !flags.json) return note('No effects remain.');

  const rowOf = (it: WorkflowRun) => [
    it.run_id,
    it.skill,
    callerText(it),
    causeOf(it),
    inWords(it.counts),
  ];
  report({ ok: true, data: { runs: runs.data } }, flags, () =>
    table([['RUN', 'WORKFLOW', 'AGENT', 'CAUSE', 'REMAINING'], ...runs.data.map(rowOf)]),
  );
}

function effectText({ step, skill, state, undo, undo_unknown, error }: RemainingEffect): string {
  const lines = [
    undo && `undo: ${undo.skill} ${toJson(undo.input) ?? ''}`,
    error && `${error.code}: ${error.message}`,
    undo_unknown && 'Its undo may have run. Check, and then retry or dismiss this step by name.',
  ];
  const details = lines.flatMap((it) => (it ? `  ${oneLine(it)}` : []));
  return [`${step} (${skill}): ${state}`, ...details].join('\n');
}

async function get(run_id: string, flags: Flags): Promise<void> {
  let run: WorkflowRun | undefined;

  async function pageAt(cursor: string | undefined): Promise<Outcome<EffectPage>> {
    const page = await administer<EffectPage>(flags, 'effects', { op: 'get', run_id, cursor });
    if (page.ok) run = page.data.run;
    return page;
  }

  const effects = await allPages(pageAt, (page) => page.effects);
  if (!effects.ok) return fail(effects, flags);
  if (!run) return;

  const heading = `${callerText(run)} called ${run.skill}@${run.version} at ${run.started_at}: ${causeOf(run)}`;
  const lines = [heading, `trace_id: ${oneLine(run.trace_id)}`, ...effects.data.map(effectText)];
  report({ ok: true, data: { run, effects: effects.data } }, flags, () => lines.join('\n'));
}

async function change(
  request: { op: 'retry' | 'dismiss'; run_id: string; step?: string },
  flags: Flags,
): Promise<void> {
  const verb = request.op === 'retry' ? 'Retrying' : 'Dismissed';

  report(
    await administer<EffectsChanged>(flags, 'effects', request),
    flags,
    ({ run, changed }) => `${verb} ${changed}. Remaining: ${inWords(run.counts) || 'nothing'}.`,
  );
}
