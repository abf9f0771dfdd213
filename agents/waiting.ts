import { setTimeout as delay } from 'node:timers/promises';
import type { Outcome } from '../contracts/answer.js';
import { cancelled } from '../contracts/errors.js';
import { LONGEST_WAIT_MS } from '../contracts/limits.js';
import type { User } from '../contracts/messages/user.js';

const PAUSE_MS = 250;
/** How long a wait goes on while the mesh cannot be reached. */
const OUTAGE_MS = 60_000;

export interface WaitOptions {
  /** After this long, resolves with the state as it then is. Default: no limit. */
  timeout_ms?: number;
  /** Ends the wait with `CANCELLED`. What it waited for goes on. */
  signal?: AbortSignal;
  /** The user whose job or approval it is. */
  on_behalf_of?: User;
}

function unlessAborted<Data>(ask: () => Promise<Outcome<Data>>, signal: AbortSignal | undefined) {
  return new Promise<Outcome<Data>>((resolve, reject) => {
    const stop = () => resolve(cancelled());
    if (signal?.aborted) return stop();

    signal?.addEventListener('abort', stop);
    ask()
      .then(resolve, reject)
      .finally(() => signal?.removeEventListener('abort', stop));
  });
}

/** Long-polls until `isOver`. A router holds each request for some seconds, or until there is news. */
export async function waitUntil<Data>(
  ask: (waitMs: number) => Promise<Outcome<Data>>,
  isOver: (data: Data) => boolean,
  { timeout_ms = Infinity, signal }: WaitOptions,
  isClosed: () => boolean,
): Promise<Outcome<Data>> {
  const deadline = performance.now() + timeout_ms;
  let answeredAt = performance.now();

  for (;;) {
    const waitMs = Math.max(Math.min(Math.ceil(deadline - performance.now()), LONGEST_WAIT_MS), 0);
    const outcome = await unlessAborted(() => ask(waitMs), signal);
    if (outcome.ok) answeredAt = performance.now();

    const isFinal = outcome.ok ? isOver(outcome.data) : !outcome.error.retryable;
    if (isFinal || isClosed() || performance.now() >= Math.min(deadline, answeredAt + OUTAGE_MS))
      return outcome;
    if (!outcome.ok) await delay(PAUSE_MS);
  }
}
