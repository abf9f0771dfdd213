import type { FieldProblem } from 'skillmesh';

export interface Period {
  since?: string;
  until?: string;
}

/** In Unix seconds, because git would fill a bare date in with the present time of day. */
function inSeconds({ since, until }: Period): { since?: number; until?: number } {
  const seconds = (text: string | undefined, timeOfDay: string) => {
    if (text === undefined) return undefined;
    const moment = text.includes(':') ? text : `${text}T${timeOfDay}Z`;
    return Math.max(Math.floor(Date.parse(moment) / 1000), 0);
  };
  return { since: seconds(since, '00:00:00'), until: seconds(until, '23:59:59') };
}

export function checkPeriod(period: Period): FieldProblem[] {
  const { since, until } = inSeconds(period);
  const problems = Object.entries({ since, until })
    .filter(([, seconds]) => Number.isNaN(seconds))
    .map(([field]) => ({ field, expected: 'a time such as 2025-03-01T09:00:00+01:00' }));

  if (since !== undefined && until !== undefined && since > until) {
    problems.push({ field: 'until', expected: 'a date that is not before since' });
  }
  return problems;
}

export function periodOptions(period: Period): string[] {
  const { since, until } = inSeconds(period);
  return [
    ...(since === undefined ? [] : [`--since=@${since} +0000`]),
    ...(until === undefined ? [] : [`--until=@${until} +0000`]),
  ];
}
