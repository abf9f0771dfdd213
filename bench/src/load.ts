import type { Call } from './contender.js';
import { isEcho, nextMessage } from './message.js';
import { percentile } from './statistics.js';

export interface Load {
  inFlight: number;
  seconds: number;
}

export interface LoadResult {
  calls: number;
  seconds: number;
  p50Ms: number;
  p99Ms: number;
}

/** An agent in another language, which runs the loop below itself. */
export interface OwnLoad {
  applyLoad(load: Load): Promise<LoadResult>;
}

export const resultOf = (latencies: number[], seconds: number): LoadResult => ({
  calls: latencies.length,
  seconds,
  p50Ms: percentile(latencies, 50),
  p99Ms: percentile(latencies, 99),
});

/** A closed loop: each caller sends again when it has its answer. A wrong answer ends the load. */
export async function applyLoad(call: Call, { inFlight, seconds }: Load): Promise<LoadResult> {
  const latencies: number[] = [];
  const start = performance.now();
  const end = start + seconds * 1000;

  async function keepCalling() {
    let now = performance.now();

    do {
      const sentAt = now;
      const message = nextMessage();
      const answer = await call(message);
      if (!isEcho(answer, message)) {
        throw new Error(`Call ${message.id} got a wrong answer: ${JSON.stringify(answer)}`);
      }

      now = performance.now();
      latencies.push(now - sentAt);
    } while (now < end);
  }

  await Promise.all(Array.from({ length: inFlight }, keepCalling));
  return resultOf(latencies, (performance.now() - start) / 1000);
}
