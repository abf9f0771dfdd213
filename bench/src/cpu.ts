import { setTimeout as delay } from 'node:timers/promises';
import pidusage from 'pidusage';
import { mapValues, sum } from './records.js';

const LOOK_EVERY_MS = 100;
const MOST_LOOKS = 30;
/** Between two looks, idle processes may still gain a tick of 10 ms. */
const IDLE_MS = 15;

/** User and system time of all threads. It is read from outside, so Go and Node count alike. */
async function cpuMs(pids: Record<string, number>): Promise<Record<string, number>> {
  const usage = await pidusage(Object.values(pids));
  return mapValues(pids, (pid) => usage[pid]?.ctime ?? Number.NaN);
}

/** Milliseconds of CPU by role, once the processes are idle. */
export async function settledCpu(pids: Record<string, number>): Promise<Record<string, number>> {
  let used = await cpuMs(pids);

  for (let look = 0; look < MOST_LOOKS; look++) {
    const before = sum(used);
    await delay(LOOK_EVERY_MS);
    used = await cpuMs(pids);
    if (sum(used) - before < IDLE_MS) break;
  }
  return used;
}
