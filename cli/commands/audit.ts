import { once } from 'node:events';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { subjects } from '../../bus/subjects.js';
import type { AuditPage, AuditQuery } from '../../contracts/messages/audit.js';
import { AUDIT_KINDS, AUDIT_OUTCOMES, SKILL_PATTERN } from '../../contracts/names.js';
import { type ConnectionFlags, withRouter, withServerFlags } from '../flags/connection.js';
import { type PeriodFlags, periodOf, withPeriodFlags } from '../flags/period.js';
import { token } from '../flags/values.js';
import { fail, type JsonFlag, note } from '../output/output.js';

const FILTERS = ['kind', 'skill', 'user', 'agent', 'approver', 'operator', 'outcome'] as const;

type Filters = Pick<AuditQuery, (typeof FILTERS)[number]>;

interface Flags extends ConnectionFlags, PeriodFlags, Filters, JsonFlag {
  csv?: boolean;
}

function skillPattern(text: string): string {
  if (SKILL_PATTERN.test(text)) return text;
  throw new InvalidArgumentError(
    'Expected the name of a skill, or the start of one followed by *.',
  );
}

export function audit(program: Command): void {
  withPeriodFlags(withServerFlags(program.command('audit')))
    .description('show who did what, or export the audit record')
    .option(
      '--skill <name>',
      "only this skill, or those that start so, as in 'refund*'",
      skillPattern,
    )
    .option('--user <id>', 'only for this user')
    .option('--agent <name>', 'only of this agent', token)
    .option(
      '--approver <name>',
      'only what this approver decided, and the calls that followed',
      token,
    )
    .option('--operator <name>', "only this operator's changes", token)
    .addOption(new Option('--kind <kind>', 'only these').choices(AUDIT_KINDS))
    .addOption(new Option('--outcome <outcome>', 'only what ended so').choices(AUDIT_OUTCOMES))
    .option('--json', 'print JSON Lines')
    .addOption(new Option('--csv', 'print CSV for a spreadsheet').conflicts('json'))
    .action(run);
}

/** A variable such as SKILLMESH_OPERATOR says who is asking, and must not hide other people's records. */
function filtersOf(flags: Flags, command: Command): Filters {
  const given = FILTERS.filter((it) => command.getOptionValueSource(it) === 'cli');
  return Object.fromEntries(given.map((it) => [it, flags[it]]));
}

async function write(text: string): Promise<void> {
  if (text && !process.stdout.write(text)) await once(process.stdout, 'drain');
}

async function run(flags: Flags, command: Command): Promise<void> {
  const { asCsv } = await import('../reports/audit-csv.js');
  const { asJsonLines, asTable, summaryText } = await import('../reports/audit-text.js');

  const period = periodOf(flags, command);
  const query = {
    ...filtersOf(flags, command),
    since: period.since.toISOString(),
    // "Now" is for the server's clock to say, or the newest records could be missed.
    until: flags.until?.toISOString(),
  };

  const format = flags.csv ? asCsv() : flags.json ? asJsonLines() : asTable();

  await withRouter(flags, async (ask) => {
    let [total, cursor] = [0, undefined as string | undefined];

    for (;;) {
      const page = await ask<AuditPage>(subjects.admin('audit'), { ...query, cursor });

      if (!page.ok) {
        if (total > 0) await write(format.end());
        if (cursor) note('The records that were printed are not all.');
        return fail(page, flags);
      }

      await write(format.add(page.data.records));
      total += page.data.records.length;
      cursor = page.data.cursor;
      if (cursor) continue;

      await write(format.end());
      return note(summaryText(total, period, new Date(page.data.kept_since)));
    }
  });
}
