import type { Logger } from '../bus/logger.js';
import { messageOf } from '../contracts/errors.js';
import { FAILED } from './exit.js';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** One Ctrl-C can arrive twice: from the terminal, and passed on by npm. */
const ECHO_MS = 1000;

/**
 * Resolves at the first signal to stop, and a later one ends the process at once. Until this is
 * called, a signal has its usual effect, so a service that is still waiting for NATS just ends.
 */
export function stopSignal(): Promise<void> {
  let firstAt: number | undefined;

  return new Promise((resolve) => {
    function onSignal() {
      firstAt ??= performance.now();
      if (performance.now() - firstAt > ECHO_MS) process.exit(FAILED);
      resolve();
    }

    for (const signal of SIGNALS) process.on(signal, onSignal);
  });
}

/** What a skill throws from a timer or a forgotten promise must not end its neighbours' calls. */
export async function surviveStrayErrors(log: Logger): Promise<void> {
  const { maskedLog, maskForAll } = await import('../runners/masking.js');

  const report = (thrown: unknown) =>
    maskedLog(log, maskForAll()).error(
      thrown instanceof Error ? { err: thrown } : { thrown: messageOf(thrown) },
      'stray_error',
    );

  process.on('uncaughtException', report).on('unhandledRejection', report);
}
