// Parsers for the values of flags. What they refuse is wrong usage.
import { InvalidArgumentError } from 'commander';
import { isSkillName, TOKEN } from '../../contracts/names.js';
import { isRealDay } from '../../util/days.js';
import { DURATION, millisecondsIn } from '../../util/duration.js';

export function wholeNumber(least: number, most = Number.MAX_SAFE_INTEGER) {
  const range = most < Number.MAX_SAFE_INTEGER ? `from ${least} to ${most}` : `of ${least} or more`;

  return (text: string): number => {
    const number = Number(text);
    if (/^\d+$/.test(text.trim()) && number >= least && number <= most) return number;
    throw new InvalidArgumentError(`Expected a whole number ${range}.`);
  };
}

export const port = wholeNumber(0, 65_535);

export function percentage(text: string): number {
  const number = Number(/^(\d*\.?\d+) ?%?$/.exec(text.trim())?.[1]);
  if (number >= 0.01 && number <= 100) return number;
  throw new InvalidArgumentError('Expected a percentage from 0.01 to 100.');
}

export function token(text: string): string {
  if (TOKEN.test(text)) return text;
  throw new InvalidArgumentError('Expected 1 to 64 letters, digits, _ or -.');
}

export function skillName(text: string): string {
  if (isSkillName(text)) return text;
  throw new InvalidArgumentError(
    'Expected a name such as get_order or orders.get: letters, digits, _ and -, each part starting with a letter.',
  );
}

/** For a flag that can be repeated, and whose values may hold commas. */
export const repeated = (text: string, earlier: string[] = []): string[] => [...earlier, text];

/** For a flag that can be repeated, or hold several values with commas between. */
export function several(text: string, earlier: string[] = []): string[] {
  const values = text.split(',').map((value) => value.trim());
  return [...earlier, ...values.filter(Boolean)];
}

/** In milliseconds. A bare number is refused, since it could mean seconds as well. */
export function duration(text: string): number {
  if (DURATION.test(text.trim())) return millisecondsIn(text.trim());

  throw new InvalidArgumentError('Expected a number and a unit, as in 500ms, 30s, 5m, 2h or 1d.');
}

const TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?))?$/;

/** A duration ago, or an ISO 8601 date or time, which is local unless it has an offset. */
export function moment(text: string): Date {
  const [, day, time = '00:00'] = TIME.exec(text.trim().toUpperCase()) ?? [];

  if (day && isRealDay(day)) {
    const date = new Date(`${day}T${time}`);
    if (!Number.isNaN(date.getTime())) return date;
  }
  if (DURATION.test(text.trim())) return new Date(Math.max(Date.now() - duration(text), 0));

  throw new InvalidArgumentError(
    'Expected a duration such as 30s, 15m, 2h or 1d, or a time such as 2025-03-01T09:00.',
  );
}
