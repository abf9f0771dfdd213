import { setTimeout as delay } from 'node:timers/promises';
import type { Call } from './contender.js';
import { isEcho, nextMessage } from './message.js';

export interface Flood {
  perSecond: number;
  seconds: number;
}

export interface FloodResult {
  sent: number;
  /** Right answers that came while calls were still being sent. */
  served: number;
  /** By error code. */
  failed: Record<string, number>;
  /** From the last call sent to the last answer. */
  drainMs: number;
}

/** An open loop: calls go out on schedule, however many are unanswered. */
export async function applyFlood(call: Call, { perSecond, seconds }: Flood): Promise<FloodResult> {
  const result: FloodResult = { sent: 0, served: 0, failed: {}, drainMs: 0 };
  const start = performance.now();
  const end = start + seconds * 1000;
  let answered = 0;

  async function send() {
    const message = nextMessage();

    try {
      if (!isEcho(await call(message), message)) throw new Error('WRONG_ANSWER');
      if (performance.now() < end) result.served++;
    } catch (error) {
      const [code = ''] = (error as Error).message.split(':');
      result.failed[code] = (result.failed[code] ?? 0) + 1;
    }
    answered++;
  }

  for (let now = start; now < end; now = performance.now()) {
    for (; result.sent < ((now - start) * perSecond) / 1000; result.sent++) void send();
    await delay(1);
  }

  while (answered < result.sent) await delay(1);
  return { ...result, drainMs: performance.now() - end };
}
