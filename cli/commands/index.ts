import type { Command } from 'commander';
import { call } from './call.js';

/**
 * Every command, in the order of the help. All of these files load on each run, so whatever is
 * heavy they import inside their action. The process ends when the action does.
 */
export const COMMANDS: readonly ((program: Command) => void)[] = [
  // Use
  call,
];
