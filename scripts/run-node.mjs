import { spawn } from 'node:child_process';
import { once } from 'node:events';

/** @type {NodeJS.Signals[]} */
const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'];

/**
 * Runs a Node program, and ends this process if it fails or if either is told to stop.
 * Its output goes to stderr, since `npm pack` prints its own result on stdout.
 *
 * @param {string[]} args
 */
export async function runNode(args) {
  const child = spawn(process.execPath, args, { stdio: ['ignore', 2, 2] });

  /** @param {NodeJS.Signals} signal */
  const forward = (signal) => child.kill(signal);
  for (const signal of STOP_SIGNALS) process.on(signal, forward);
  const [code] = await once(child, 'exit');
  for (const signal of STOP_SIGNALS) process.off(signal, forward);

  if (code !== 0 || child.killed) process.exit(code || 1);
}
