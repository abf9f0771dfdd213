import { setTimeout as delay } from 'node:timers/promises';
import pidusage from 'pidusage';
import { readProcesses } from '../../dist/runners/processes/process-table.js';
import { mapValues, sum } from './records.js';

const LOOK_EVERY_MS = 100;
const MOST_LOOKS = 30;
/** Between two looks, idle processes may still gain a tick of 10 ms. */
const IDLE_MS = 15;

/** Each role's process, and all that it has started. */
async function familiesOf(pids: Record<string, number>): Promise<Record<string, number[]>> {
  const all = await readProcesses(new Set());
  const familyOf = (pid: number): number[] => [
    pid,
    ...all.filter(({ parent }) => parent === pid).flatMap((child) => familyOf(child.pid)),
  ];
  return mapValues(pids, familyOf);
}

/** User and system time of all threads. It is read from outside, so all languages count alike. */
async function cpuMs(families: Record<string, number[]>): Promise<Record<string, number>> {
  const usage = await pidusage(Object.values(families).flat());
  return mapValues(families, (pids) =>
    pids.reduce((total, pid) => total + (usage[pid]?.ctime ?? Number.NaN), 0),
  );
}

/** Milliseconds of CPU by role, once the processes are idle. */
export async function settledCpu(pids: Record<string, number>): Promise<Record<string, number>> {
  const families = await familiesOf(pids);
  let used = await cpuMs(families);

  for (let look = 0; look < MOST_LOOKS; look++) {
    const before = sum(used);
    await delay(LOOK_EVERY_MS);
    used = await cpuMs(families);
    if (sum(used) - before < IDLE_MS) break;
  }
  return used;
}
