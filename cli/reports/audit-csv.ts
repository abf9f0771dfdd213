import { stringify } from 'csv-stringify/sync';
import type { AuditRecord } from '../../contracts/messages/audit.js';
import { toJson } from '../../util/json-text.js';
import { printable } from '../../util/text.js';
import type { Format } from './audit-text.js';

const COLUMNS: (keyof AuditRecord)[] = [
  ...(['time', 'kind', 'user', 'agent', 'operator', 'action', 'skill', 'version'] as const),
  ...(['approver', 'outcome', 'effect', 'error_code', 'input', 'output', 'message'] as const),
  ...(['ended_at', 'resolved', 'policy', 'groups', 'id', 'trace_id', 'parent_call_id'] as const),
  ...(['step', 'fallback', 'job_id', 'key_id', 'approval_id'] as const),
  ...(['input_cut', 'output_cut', 'groups_cut'] as const),
];

/** Excel's cells hold 32,767 characters, and it puts the rest into the next row. */
const LONGEST_CELL = 32_000;
const CUT = '… (cut here; --json has it all)';

const FORMULA = /^[\s"]*[=+\-@＝＋－＠]/;
/** A spreadsheet that is set to another separator, as in much of Europe, starts a cell after these. */
const AFTER_SEPARATOR = /(?<=[;\t\n])/;

const defused = (part: string) => (FORMULA.test(part) ? `'${part}` : part);

const MONTH =
  '(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?)';

/** A spreadsheet would round these, drop their zeros, or take them for powers of ten. */
const NUMBER = /^(0\d+|\d{12,}|[\d.]+e[+-]?\d+|\d*[.,]\d+|\d+(,\d+)+)$/i;
const DATE = new RegExp(
  String.raw`^(\d+([-/:]\d+)+|(0?[1-9]\d?\.){2}\d+|(\d+[-/ ]?)?${MONTH}[-/ ]?\d+|\d+[-/ ]?${MONTH})$`,
  'i',
);

const wouldBeChanged = (cell: string) => NUMBER.test(cell) || DATE.test(cell);

/** A leading apostrophe makes a spreadsheet take a cell as text. */
function cellOf(value: unknown, isJson: boolean): string {
  if (value === undefined) return '';

  const whole = printable(typeof value === 'string' && !isJson ? value : toJson(value));
  const safe = wouldBeChanged(whole.trim())
    ? `'${whole}`
    : whole.split(AFTER_SEPARATOR).map(defused).join('');
  return safe.length > LONGEST_CELL ? safe.slice(0, LONGEST_CELL) + CUT : safe;
}

const rowOf = (record: AuditRecord) =>
  COLUMNS.map((name) => cellOf(record[name], name === 'input' || name === 'output'));

export function asCsv(): Format {
  const text = (rows: string[][], bom = false) =>
    stringify(rows, { bom, quoted_match: /[;\t\n]/, record_delimiter: 'windows' });

  // Without the byte order mark, Excel does not read the file as UTF-8.
  let heading = text([COLUMNS], true);

  return {
    add(records) {
      const lines = heading + text(records.map(rowOf));
      heading = '';
      return lines;
    },
    end: () => '',
  };
}
