import type { StreamInfo } from '@nats-io/jetstream';
import type { Bus } from '../connection/connection.js';
import { auditMessage } from './scan.js';
import { auditSubjects } from './stream.js';

/** The sequence number from which on messages were stored at this time or later, found by bisection. */
export async function seek(bus: Bus, { state }: StreamInfo, time: number): Promise<number> {
  let [low, high] = [Math.max(state.first_seq, 1), state.last_seq + 1];

  while (low < high) {
    const seq = Math.floor((low + high) / 2);
    // That very message may have expired, or been deleted by hand.
    const next = await auditMessage(bus, { seq, next_by_subj: auditSubjects.all });

    if (next && next.time.getTime() < time) low = next.seq + 1;
    else high = seq;
  }
  return low;
}

/** A store that has dropped its first messages, by age or by hand, is whole only from the oldest that it has. */
export function keptSince({ created, state }: StreamInfo): string {
  const oldest = state.messages > 0 ? Date.parse(state.first_ts) : Date.now();
  const whole = state.first_seq > 1 ? oldest : Math.min(Date.parse(created), oldest);

  return new Date(whole).toISOString();
}
