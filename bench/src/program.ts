import { constants } from 'node:os';

/** Runs a benchmark that has processes to stop and files to delete, however it is ended. */
export async function runProgram(program: (signal: AbortSignal) => Promise<void>): Promise<void> {
  const interrupt = new AbortController();

  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.on(name, () => {
      process.exitCode = 128 + constants.signals[name];
      interrupt.abort();
    });
  }

  try {
    await program(interrupt.signal);
  } catch (error) {
    if (interrupt.signal.aborted) return;

    console.error(error instanceof Error ? error.message : error);
    process.exitCode = 1;
  }
}
