import type { Outcome } from '../../contracts/answer.js';
import { failure, messageOf, SetupError } from '../../contracts/errors.js';
import { checkManifest } from '../../contracts/manifest/check.js';
import { type Manifest, ManifestSource } from '../../contracts/manifest/manifest.js';
import { didYouMean, versionKey } from '../../contracts/names.js';
import type { JsonObject } from '../../util/json.js';
import { codeHost } from '../code/code-host.js';
import { isDefinition } from '../code/exported-skills.js';
import { withoutIsolation } from '../code/isolation.js';
import { codeOf } from '../code/load-code.js';
import { withRoundNumbers } from '../code/round-numbers.js';
import { withJsonSchemas } from '../code/schemas/json-schema.js';
import type { SkillDefinition } from '../code/skill-code.js';
import { NO_TOKEN_FOR_CODE } from '../folders/read-folder.js';
import type { HostServices } from '../host.js';
import { schemaTypos } from './schema-typos.js';
import type { SkillSource } from './sources.js';
import { workflowHost } from './workflow-host.js';

const FUNCTIONS = ['setup', 'teardown', 'check', 'dryRun', 'compensate', 'execute'] as const;

let definitions = 0;

/** Finds misspelt functions. `defineSkill` puts any that it does not know in the manifest. */
const strayFunctions = (written: JsonObject) =>
  Object.keys(written)
    .filter((name) => typeof written[name] === 'function' && !(name in ManifestSource.properties))
    .map((name) => `${name}: no such function${didYouMean(name, FUNCTIONS)}`);

function codeFaults({ workflow }: Manifest, { code }: SkillDefinition) {
  const given = FUNCTIONS.filter((name) => code[name] !== undefined);

  return [
    !workflow && !given.includes('execute') && 'execute: missing, expected a function',
    ...given.map((name) =>
      workflow
        ? `it has both ${name} and a workflow; keep one`
        : typeof code[name] !== 'function' && `${name}: expected a function`,
    ),
  ];
}

const refuse = (causes: string[]) => failure('MANIFEST_INVALID', causes.join('; '));

/**
 * Checks and completes a manifest that was written in code, in any language. A failure gives the
 * causes, and leaves it to the caller to name the skill.
 */
export function checkWritten(
  written: JsonObject,
  moreFaults: (manifest: Manifest) => unknown[],
): Outcome<Manifest> {
  const checked = checkManifest(written);
  if (!checked.ok) return checked;

  const faults = [
    ...schemaTypos(written),
    checked.data.endpoint && 'endpoint: only a skill folder can have one',
    checked.data.credential && NO_TOKEN_FOR_CODE,
    ...moreFaults(checked.data),
  ].filter((fault) => typeof fault === 'string');
  return faults.length > 0 ? refuse(faults) : checked;
}

export function manifestOf(definition: SkillDefinition): Outcome<Manifest> {
  const strays = strayFunctions(definition.manifest);
  if (strays.length > 0) return refuse(strays);

  let written: JsonObject;
  try {
    written = withJsonSchemas(definition.manifest);
  } catch (error) {
    return refuse([messageOf(error)]);
  }

  return checkWritten(written, (manifest) => codeFaults(manifest, definition));
}

/** Reads a result of `defineSkill`, to run in this process. A failure names the skill and the cause. */
export function fromDefinition(definition: unknown, place = 'the skill'): Outcome<SkillSource> {
  if (!isDefinition(definition)) {
    return failure('MANIFEST_INVALID', `${place}: expected a result of defineSkill`);
  }

  const read = manifestOf(definition);
  if (!read.ok) {
    return failure(
      'MANIFEST_INVALID',
      `defineSkill("${definition.manifest.name}"): ${read.error.message}`,
    );
  }

  const manifest = read.data;
  const host = (services: HostServices) =>
    manifest.workflow
      ? workflowHost(manifest)
      : withRoundNumbers(
          withoutIsolation(codeHost(manifest, async () => codeOf(definition), services)),
        );
  return { ok: true, data: { origin: `defineSkill number ${++definitions}`, manifest, host } };
}

/** Throws if any is refused, and names each, so that a program never runs without one of its own skills. */
export function fromDefinitions(skills: unknown): SkillSource[] {
  if (!Array.isArray(skills)) throw new SetupError('skills: expected a list');

  const sources = new Map<string, SkillSource>();
  const refusals: string[] = [];

  for (const [at, skill] of skills.entries()) {
    const read = fromDefinition(skill, `skills[${at}]`);
    if (!read.ok) {
      refusals.push(read.error.message);
      continue;
    }

    const key = versionKey(read.data.manifest);
    if (read.data.manifest.isolation) {
      refusals.push(
        `skills[${at}]: isolation: a child process needs a file to load; export ${key} from one in dirs`,
      );
    }
    if (sources.has(key)) refusals.push(`skills[${at}]: ${key} is already in the list`);
    sources.set(key, read.data);
  }

  if (refusals.length > 0)
    throw new SetupError(['The runner cannot start.', ...refusals].join('\n'));
  return [...sources.values()];
}
