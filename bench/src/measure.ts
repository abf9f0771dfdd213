import { setTimeout as delay } from 'node:timers/promises';
import { settledCpu } from './cpu.js';
import { mapValues } from './records.js';
import { Rig } from './rig.js';
import type { ProcessOptions } from './role-process.js';

export const IN_FLIGHT = 64;
/** A router may sit idle for a second before it stores its last events, and that work counts. */
const LATE_WORK_MS = 1100;

export interface Plan extends ProcessOptions {
  contenders: string[];
  rounds: number;
  seconds: number;
}

export interface Round {
  calls_per_second: number;
  p50_ms: number;
  p99_ms: number;
  cpu_us_by_role: Record<string, number>;
}

export interface Measurement {
  calls: number;
  /** The kinds of record that were found to match `calls`. */
  verified: string[];
  rounds: Round[];
}

export async function busyRound(rig: Rig, seconds: number) {
  const before = await settledCpu(rig.pids);
  const busy = await rig.load({ inFlight: IN_FLIGHT, seconds });
  await delay(LATE_WORK_MS);
  const after = await settledCpu(rig.pids);

  return {
    calls_per_second: busy.calls / busy.seconds,
    cpu_us_by_role: mapValues(
      after,
      (used, role) => ((used - (before[role] ?? 0)) * 1000) / busy.calls,
    ),
  };
}

async function runRound(rig: Rig, seconds: number): Promise<Round> {
  const busy = await busyRound(rig, seconds);
  const alone = await rig.load({ inFlight: 1, seconds });
  await rig.verify();

  return { ...busy, p50_ms: alone.p50Ms, p99_ms: alone.p99Ms };
}

/** Contenders take turns, and another goes first each round, so a slow spell falls on them all. */
export async function measure(plan: Plan): Promise<Record<string, Measurement>> {
  const entries = plan.contenders.map((name) => ({
    rig: new Rig(name, plan),
    rounds: [] as Round[],
  }));

  try {
    console.error('Starting and warming up…');
    for (const { rig } of entries) {
      await rig.start();
      await runRound(rig, plan.seconds);
    }

    for (let round = 0; round < plan.rounds; round++) {
      console.error(`Round ${round + 1} of ${plan.rounds}…`);
      const first = round % entries.length;

      for (const { rig, rounds } of [...entries.slice(first), ...entries.slice(0, first)]) {
        rounds.push(await runRound(rig, plan.seconds));
      }
    }
  } finally {
    await Promise.all(entries.map(({ rig }) => rig.stop()));
  }

  return Object.fromEntries(
    entries.map(({ rig, rounds }) => [
      rig.name,
      { calls: rig.calls, verified: Object.keys(rig.tallies), rounds },
    ]),
  );
}
