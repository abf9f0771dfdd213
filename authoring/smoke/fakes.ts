import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { messageOf, SetupError } from '../../contracts/errors.js';
import { importFile } from '../../runners/code/import-file.js';
import { isObject } from '../../util/json.js';
import type { FakeCalls } from '../testing/fake-calls.js';
import type { TestOptions } from '../testing/test-skill.js';

const FILES = ['fakes.ts', 'fakes.js', 'fakes.mjs'];

export type Fakes = Pick<TestOptions, 'deps' | 'calls' | 'token'>;

const areCalls = (value: unknown): value is FakeCalls =>
  isObject(value) && Object.values(value).every((it) => typeof it === 'function');

/** Reads the folder's fake dependencies, calls and token. Throws if a file of fakes has none of them. */
export async function readFakes(dir: string): Promise<Fakes> {
  const name = FILES.find((it) => existsSync(resolve(dir, it)));
  if (!name) return {};

  const fakes = await importFile<Record<string, unknown>>(resolve(dir, name)).catch((error) =>
    Promise.reject(new SetupError(`${name}: ${messageOf(error)}`)),
  );

  const { deps, calls, token } = fakes;
  // A token is often read from a variable, which need not be set wherever the tests run.
  if (deps === undefined && calls === undefined && !('token' in fakes)) {
    throw new SetupError(`${name} must export deps, calls or token.`);
  }
  if (token !== undefined && typeof token !== 'string') {
    throw new SetupError(`${name}: token must be a string.`);
  }
  if (calls !== undefined && !areCalls(calls)) {
    throw new SetupError(`${name}: calls must hold one function for each skill, by name.`);
  }
  return { deps, calls, token };
}
