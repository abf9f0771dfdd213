import type { AuditRecord } from '../../contracts/messages/audit.js';
import type { Period } from '../../ops/period.js';
import { toJson } from '../../util/json-text.js';
import { clip, count, printable } from '../../util/text.js';
import { callerText, localTime } from '../output/record-text.js';
import { table } from '../output/table.js';

/** Turns records into text as they come, and holds few of them. */
export interface Format {
  add(records: AuditRecord[]): string;
  end(): string;
}

export const asJsonLines = (): Format => ({
  add: (records) => records.map((it) => `${printable(toJson(it))}\n`).join(''),
  end: () => '',
});

const HEADING = ['TIME', 'WHO', 'WHAT', 'APPROVER', 'OUTCOME', 'INPUT'];

/** Columns are as wide as their longest cell, so a long answer comes as several tables. */
const ROWS_A_TABLE = 1000;
const LONGEST_INPUT = 500;

const whoIn = ({ operator, agent = '-', user }: AuditRecord): string =>
  operator ? `operator ${operator}` : callerText({ agent, user });

function whatIn({ action, skill, version }: AuditRecord): string {
  return [action, skill && (version ? `${skill}@${version}` : skill)].filter(Boolean).join(' ');
}

const EFFECTS = { none: undefined, possible: 'may have taken effect', done: 'took effect' };

function outcomeIn({
  outcome,
  effect = 'none',
  error_code,
  policy,
  resolved,
}: AuditRecord): string {
  const cause = policy ?? (error_code === 'OUTCOME_UNKNOWN' ? undefined : error_code);
  const notes = [outcome === 'failed' && EFFECTS[effect], resolved].filter(Boolean).join(', ');

  return `${outcome}${cause ? `: ${cause}` : ''}${notes && ` (${notes})`}`;
}

function inputIn({ input, input_cut }: AuditRecord): string {
  if (input === undefined) return '';
  return `${input_cut ? '(abridged) ' : ''}${clip(toJson(input), LONGEST_INPUT)}`;
}

const rowOf = (it: AuditRecord) => [
  localTime(new Date(it.time)),
  whoIn(it),
  whatIn(it),
  it.approver ?? '-',
  outcomeIn(it),
  inputIn(it),
];

export function asTable(): Format {
  const rows: string[][] = [];
  const end = () => (rows.length > 0 ? `${table([HEADING, ...rows.splice(0)])}\n` : '');

  return {
    add(records) {
      rows.push(...records.map(rowOf));
      return rows.length >= ROWS_A_TABLE ? end() : '';
    },
    end,
  };
}

export function summaryText(total: number, { since, until }: Period, keptSince: Date): string {
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
  const found = `${count(total, 'record')} from ${localTime(since)} to ${localTime(until)} (${timeZone}).`;

  return keptSince > since
    ? `${found} The store has nothing from before ${localTime(keptSince)}.`
    : found;
}
