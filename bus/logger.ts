import { destination, type Logger, pino } from 'pino';

export type { Logger };

const MOST_BUFFERED_BYTES = 16 * 1024 * 1024;

let stderr: ReturnType<typeof destination> | undefined;

/** JSON Lines on stderr. If nobody reads them, lines are dropped and calls go on. */
export function createLogger(level = 'info'): Logger {
  stderr ??= destination({ dest: 2, sync: false, maxLength: MOST_BUFFERED_BYTES }).on(
    'error',
    () => {
      // A full disk or a closed terminal must not end the process, and there is nowhere to say so.
    },
  );

  return pino({ level, base: null }, stderr);
}
