import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { afterAll } from 'vitest';
import { inRepository } from './repository.js';

export const CLI = inRepository('dist/cli/main.js');

const WAIT_MS = 45_000;

export interface CliOptions {
  cwd?: string;
  /** Added to this process's environment, from which all settings of the mesh are removed. */
  env?: Record<string, string | undefined>;
  /** The whole of stdin. Without it, `runCli` gives an empty one and `startCli` leaves it open. */
  input?: string | Buffer;
  /** What to run in place of the built command line, such as `['npx', 'skillmesh']`. */
  program?: string[];
}

export interface Ended {
  code: number | null;
  signal: NodeJS.Signals | null;
  stdout: string;
  stderr: string;
}

// Whatever a failed test leaves running ends with its file.
const started: ChildProcess[] = [];
afterAll(() => {
  for (const child of started) child.kill('SIGKILL');
});

const inherited = () =>
  Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^(SKILLMESH_|NATS_URL$)/.test(name)),
  );

/** Starts the command line in the background. Always name a server, or a port of the test's own. */
export function startCli(args: string[], options: CliOptions = {}) {
  const [file, ...leading] = options.program ?? [process.execPath, CLI];
  // Unless a test asks for a model, none is downloaded.
  const env = { ...inherited(), SKILLMESH_EMBEDDING_MODEL: 'none', ...options.env };
  const child = spawn(file, [...leading, ...args], { cwd: options.cwd, env });
  started.push(child);

  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
  }

  // A command may end without reading its input.
  child.stdin.on('error', () => {});
  if (options.input !== undefined) child.stdin.end(options.input);

  let running = true;
  const ended: Promise<Ended> = once(child, 'close').then(([code, signal]) => {
    running = false;
    return { code, signal, ...output };
  });

  /** The first whole line that matches, on stdout or stderr, however long ago it was written. */
  async function waitFor(wanted: RegExp | string): Promise<string> {
    const matches = (line: string) =>
      typeof wanted === 'string' ? line.includes(wanted) : wanted.test(line);

    for (const deadline = Date.now() + WAIT_MS; ; ) {
      const lines = Object.values(output).flatMap((text) => text.split('\n').slice(0, -1));
      const line = lines.find(matches);
      if (line !== undefined) return line;

      if (!running || Date.now() > deadline) {
        throw new Error(`No line matched ${wanted} in:\n${output.stdout}\n${output.stderr}`);
      }
      await new Promise((wake) => setTimeout(wake, 20));
    }
  }

  function stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<Ended> {
    child.kill(signal);
    return ended;
  }

  return { child, pid: child.pid as number, output, ended, waitFor, stop };
}

export type RunningCli = ReturnType<typeof startCli>;

/** Runs the command line to its end. */
export const runCli = (args: string[], options: CliOptions = {}): Promise<Ended> =>
  startCli(args, { input: '', ...options }).ended;
