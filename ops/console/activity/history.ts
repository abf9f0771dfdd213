import { setTimeout as delay } from 'node:timers/promises';

/** Where each stretch begins and ends, in minutes before now. */
const STRETCHES = [
  [1, 0],
  [5, 1],
  [15, 5],
  [30, 15],
  [60, 30],
] as const;

const HEAD_START_MS = 400;

/** The hour before `now`, latest first: a busy hour takes long to read, and its end matters most. */
export function hourBefore(now: Date): { since: Date; until: Date }[] {
  const ago = (minutes: number) => new Date(now.getTime() - minutes * 60_000);
  return STRETCHES.map(([begins, ends]) => ({ since: ago(begins), until: ago(ends) }));
}

/** Waits long enough for a quiet mesh's history, so that a first answer is not empty. */
export const headStart = (reading: Promise<void>) => Promise.race([reading, delay(HEAD_START_MS)]);
