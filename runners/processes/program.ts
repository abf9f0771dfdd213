import { fileURLToPath } from 'node:url';
import type { Open, Start } from './messages.js';
import { isPython, pythonFor } from './python.js';

const NODE_ENTRY = fileURLToPath(new URL('./node-child.js', import.meta.url));
const PYTHON_ENTRY = fileURLToPath(new URL('../../../python/start.py', import.meta.url));

/** V8 collects garbage in earnest only near its own limit, which must come before the cap. */
const HEAP_SHARE = 0.75;

/** The command line of a child that is to get this first message. */
export function programFor(first: Start | Open, memoryMb?: number): [string, ...string[]] {
  if (isPython(first.file)) {
    const holdsMany = first.op === 'open' || first.label !== undefined;
    return [pythonFor(first.file, holdsMany), '-u', PYTHON_ENTRY];
  }

  const heap = memoryMb ? [`--max-old-space-size=${Math.floor(memoryMb * HEAP_SHARE)}`] : [];
  return [process.execPath, ...heap, NODE_ENTRY];
}
