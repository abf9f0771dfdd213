import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { mapValues, sum } from './records.js';

const TICKS_A_SECOND = 100;
const LOOK_EVERY_MS = 100;
const MOST_LOOKS = 30;
/** Between two looks, idle processes may still gain a tick. */
const IDLE_SECONDS = 1.5 / TICKS_A_SECOND;

/** User and system time of all threads. It is read from outside, so Go and Node count alike. */
function cpuSeconds(pid: number): number {
  if (process.platform === 'linux') {
    // The second field is the program's name in brackets, and may hold spaces.
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
    const [user, system] = stat
      .slice(stat.lastIndexOf(')') + 2)
      .split(' ')
      .slice(11);
    return (Number(user) + Number(system)) / TICKS_A_SECOND;
  }

  // BSD's ps prints minutes:seconds.hundredths. Linux's has whole seconds alone.
  const time = execFileSync('ps', ['-o', 'time=', '-p', String(pid)], { encoding: 'utf8' });
  return time.split(':').reduce((seconds, part) => seconds * 60 + Number(part), 0);
}

/** CPU seconds by role, once the processes are idle: work put off until after an answer counts. */
export async function settledCpu(pids: Record<string, number>): Promise<Record<string, number>> {
  let used = mapValues(pids, cpuSeconds);

  for (let look = 0; look < MOST_LOOKS; look++) {
    const before = sum(used);
    await delay(LOOK_EVERY_MS);
    used = mapValues(pids, cpuSeconds);
    if (sum(used) - before < IDLE_SECONDS) break;
  }
  return used;
}
