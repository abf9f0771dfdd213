import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const NODE_ENTRY = fileURLToPath(new URL('./node-child.js', import.meta.url));
const PYTHON_ENTRY = fileURLToPath(new URL('../../../python/start.py', import.meta.url));

/** V8 collects garbage in earnest only near its own limit, which must come before the cap. */
const HEAP_SHARE = 0.75;

export const isPython = (file: string) => file.endsWith('.py');

function pythonFor(file: string): string {
  const own = ['.venv', 'venv'].map((venv) => join(dirname(file), venv, 'bin', 'python'));
  return own.find(existsSync) ?? 'python3';
}

/** The command line of a child that hosts this file. */
export function programFor(file: string, memoryMb?: number): [string, ...string[]] {
  // -B, since cached bytecode hides an edit that is made within the same second.
  if (isPython(file)) return [pythonFor(file), '-B', '-u', PYTHON_ENTRY];

  const heap = memoryMb ? [`--max-old-space-size=${Math.floor(memoryMb * HEAP_SHARE)}`] : [];
  return [process.execPath, ...heap, NODE_ENTRY];
}
