import { spawn } from 'node:child_process';
import type { Duplex, Readable } from 'node:stream';
import { setTimeout as delay } from 'node:timers/promises';
import { messageOf } from '../../contracts/errors.js';
import { MAX_MESSAGE_BYTES } from '../../contracts/limits.js';
import { parseJson, toJson } from '../../util/json-text.js';
import { eachLine } from './lines.js';
import { CHANNEL_FD, type FromChild, type Open, type Start, type ToChild } from './messages.js';
import { ProcessTree } from './process-tree.js';
import { programFor } from './program.js';
import { NO_PYTHON } from './python.js';

const MOST_OUTPUT_CHARACTERS = 16 * 1024;
/**
 * How long to wait for the last output of a process that has ended, if another process holds its
 * pipes open.
 */
const LAST_OUTPUT_MS = 200;

interface Options {
  /** The first message, which says what the process is to host. */
  start: Start | Open;
  memoryMb?: number;
  onMessage(message: FromChild): void;
  onOutput(line: string): void;
}

export interface SkillProcess {
  /** Resolves to why it ended. */
  ended: Promise<string>;
  send(message: ToChild): void;
  /** Asks it to tear down and exit. */
  dismiss(): void;
  kill(why: string): void;
}

/** A child process and the channel to it. Whatever it starts ends with it. */
export function spawnSkillProcess({ start, memoryMb, onMessage, onOutput }: Options): SkillProcess {
  const [command, ...args] = programFor(start, memoryMb);

  // In a group of its own it can be killed whole, and it misses the Ctrl-C that starts a drain.
  const child = spawn(command, args, { detached: true, stdio: ['ignore', 'pipe', 'pipe', 'pipe'] });
  const channel = child.stdio[CHANNEL_FD] as Duplex;
  let cause: string | undefined;

  const overCap = `used more than its ${memoryMb} MB of memory (isolation.memory_mb)`;
  const cap = memoryMb ? { mb: memoryMb, onExceeded: () => kill(overCap) } : undefined;
  const tree = child.pid ? new ProcessTree(child.pid, cap) : undefined;
  let killing: Promise<void> | undefined;

  const killTree = () => (killing ??= tree?.kill());

  function kill(why: string) {
    cause ??= why;
    void killTree();
  }

  channel.on('error', () => {});
  eachLine(channel, MAX_MESSAGE_BYTES, (line) => {
    try {
      onMessage(parseJson(line));
    } catch {
      kill('sent a message that is too large or malformed');
    }
  });

  for (const stream of [child.stdout, child.stderr]) {
    eachLine(stream as Readable, MOST_OUTPUT_CHARACTERS, (line) => {
      if (memoryMb && line.includes('JavaScript heap out of memory')) cause ??= overCap;
      if (line.trim()) onOutput(line);
    });
  }

  const closed = new Promise((resolve) => child.once('close', resolve));
  const exited = new Promise<string>((resolve) => {
    child.once('error', (error: NodeJS.ErrnoException) => {
      const lacksPython = error.code === 'ENOENT' && command === 'python3';
      resolve(`could not be started: ${lacksPython ? NO_PYTHON : messageOf(error)}`);
    });
    child.once('exit', (code, signal) => resolve(`ended with ${signal ?? `exit code ${code}`}`));
  });

  const ended = exited.then(async (how) => {
    await killTree();

    await Promise.race([closed, delay(LAST_OUTPUT_MS, undefined, { ref: false })]);
    for (const stream of child.stdio) stream?.destroy();
    return cause ?? how;
  });

  return {
    ended,
    kill,
    send: (message) => void channel.write(`${toJson(message)}\n`),
    dismiss: () => void channel.end(),
  };
}
