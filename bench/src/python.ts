import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { type OwnLoad, resultOf } from './load.js';
import { nextMessage } from './message.js';

const inRepository = (path: string) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

export const pythonFile = (name: string) => inRepository(`bench/python/${name}`);

/** The interpreter that has this checkout's package and FastMCP. They are installed if need be. */
export function python(): string {
  execFileSync(inRepository('scripts/python-env'), { stdio: ['ignore', 'ignore', 'inherit'] });
  return inRepository('python/.venv/bin/python');
}

export function pythonVersions(): Record<string, string> {
  const { error, stdout } = spawnSync('python3', ['--version'], { encoding: 'utf8' });
  const pins = readFileSync(inRepository('python/requirements-dev.txt'), 'utf8');
  const packages = pins.match(/^(fastmcp|nats-py|pydantic)==.*/gm) ?? [];

  return {
    python: error ? 'not installed' : stdout.replace('Python', '').trim(),
    ...Object.fromEntries(packages.map((it) => it.split('=='))),
  };
}

/** Starts `agent.py`, which ends when this process closes its input by ending. */
export function pythonAgent(client: 'mesh' | 'fastmcp', server: string): OwnLoad {
  const agent = spawn(python(), [pythonFile('agent.py'), client, server], {
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const lines = createInterface(agent.stdout)[Symbol.asyncIterator]();

  return {
    async applyLoad(load) {
      agent.stdin.write(`${JSON.stringify({ ...load, message: nextMessage() })}\n`);

      const { done, value } = await lines.next();
      if (done) throw new Error('The Python agent has ended.');

      const { latencies, seconds }: { latencies: number[]; seconds: number } = JSON.parse(value);
      return resultOf(latencies, seconds);
    },
  };
}
