import { randomUUID } from 'node:crypto';
import { appendFileSync, readFileSync } from 'node:fs';

/** One start of a skill. Its receipt is unique, so an answer shows which start it came from. */
export interface Entry {
  effect: string;
  receipt: string;
}

export type RecordEffect = (effect: string) => Entry;

/** A plain file that the mesh knows nothing of. A line is one write, which outlives a SIGKILL. */
export function ledgerWriter(file: string, runner: string): RecordEffect {
  return (effect) => {
    const entry = { effect, receipt: `${runner} ${randomUUID()}` };
    appendFileSync(file, `${JSON.stringify(entry)}\n`);
    return entry;
  };
}

/** Gives the receipts of every start of an effect. */
export function readLedger(file: string): (effect: string) => string[] {
  const receipts = new Map<string, string[]>();

  for (const line of readFileSync(file, 'utf8').split('\n').slice(0, -1)) {
    const { effect, receipt }: Entry = JSON.parse(line);
    receipts.set(effect, [...(receipts.get(effect) ?? []), receipt]);
  }
  return (effect) => receipts.get(effect) ?? [];
}
