import { toJson } from '../../util/json-text.js';
import { isLongDecimal } from '../../util/numbers.js';
import { count, printable } from '../../util/text.js';
import type { Approval } from './approval.js';

const LONGEST_VALUE = 200;
const MOST_LINES = 50;

/** The values that an approval is for, by name. Those that it does not have are left out. */
export function valuesOf(approval: Approval): [string, unknown][] {
  const { user: id, groups, input, session_id, task_id, context } = approval;
  const on_behalf_of = id === undefined ? undefined : { id, groups };
  const all = {
    on_behalf_of,
    input,
    session_id,
    user: context?.user,
    task_id,
    task: context?.task,
  };
  return Object.entries(all).filter(([, value]) => value !== undefined);
}

/** Every value in full. */
export const valuesText = (approval: Approval): string =>
  valuesOf(approval)
    .map(([name, value]) => printable(`${name}: ${toJson(value, 2)}`))
    .join('\n');

/**
 * Splits a value that is too long for one line into its fields, so that a long field cannot hide a
 * short one.
 */
function* linesOf(path: string, value: unknown): Generator<string> {
  const text = toJson(value);
  const hasParts = typeof value === 'object' && value !== null && !isLongDecimal(value);

  if (text.length <= LONGEST_VALUE || !(hasParts || typeof value === 'string')) {
    yield `${path}: ${text}`;
  } else if (hasParts) {
    for (const [key, part] of Object.entries(value)) yield* linesOf(path + stepTo(key), part);
  } else {
    yield `${path}: (${count(text.length - 2, 'character')}, not shown)`;
  }
}

function stepTo(key: string): string {
  if (key.length > LONGEST_VALUE) return '[a long key]';
  return /^[a-z_]\w*$/i.test(key) ? `.${key}` : `[${/^\d+$/.test(key) ? key : toJson(key)}]`;
}

/** The values in a few lines, for a list. A value is shown whole, or a line says that it is not. */
export function valueLines(approval: Approval): string[] {
  return valuesOf(approval).flatMap(([name, value]) => {
    const lines: string[] = [];

    for (const line of linesOf(name, value)) {
      if (lines.length === MOST_LINES) return [...lines, `${name}: (more values, not shown)`];
      lines.push(printable(line));
    }
    return lines;
  });
}

/** Whether `valueLines` leaves anything out. */
export const isAbridged = (lines: string[]) => lines.some((line) => line.endsWith(', not shown)'));
