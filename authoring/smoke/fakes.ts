import { existsSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { messageOf, SetupError } from '../../contracts/errors.js';
import { importFile } from '../../runners/code/import-file.js';
import type { SkillSource } from '../../runners/hosting/sources.js';
import { EXTENSIONS, fileAndLabel, withoutExtension } from '../../runners/skill-files/names.js';
import { isObject, type JsonObject } from '../../util/json.js';
import type { FakeCalls } from '../testing/fake-calls.js';
import type { TestOptions } from '../testing/test-skill.js';

export type Fakes = Pick<TestOptions, 'deps' | 'calls' | 'token'>;

const areCalls = (value: unknown): value is FakeCalls =>
  isObject(value) && Object.values(value).every((it) => typeof it === 'function');

/**
 * Reads a skill's fake dependencies, calls and token: the exports of its folder's `fakes.ts`, or
 * the export with its name in `skills.fakes.ts`. Throws if its fakes have none of the three.
 */
export async function readFakes({ origin, manifest }: SkillSource): Promise<Fakes> {
  const skillFile = fileAndLabel(origin)?.file;
  const stem = skillFile
    ? resolve(`${withoutExtension(skillFile)}.fakes`)
    : resolve(origin, 'fakes');

  const file = EXTENSIONS.map((it) => stem + it).find(existsSync);
  if (!file) return {};

  const name = basename(file);
  const exported = await importFile<JsonObject>(file).catch((error) =>
    Promise.reject(new SetupError(`${name}: ${messageOf(error)}`)),
  );
  if (!skillFile) return checked(exported, name);

  // Fake deps say that `execute` is safe to run, so they never stand for all skills of a file.
  const fakes = exported[manifest.name];
  if (isObject(fakes)) return checked(fakes, `${manifest.name} in ${name}`);
  if (fakes === undefined && !exported.deps && !exported.calls) return {};

  throw new SetupError(
    `${name} must export each skill's fakes by its name, as in ${manifest.name} = { deps }.`,
  );
}

function checked(fakes: JsonObject, name: string): Fakes {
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
