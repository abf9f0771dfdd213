import { existsSync } from 'node:fs';
import { inRepository } from './repository.js';

/** The folder with a `python` that has this checkout's package and all that it can use. */
export function pythonBin(): string {
  const bin = inRepository('python/.venv/bin');
  if (!existsSync(bin)) throw new Error('python/.venv is missing. Run scripts/python-env.');
  return bin;
}
