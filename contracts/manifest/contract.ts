import { canonicalJson, type JsonObject } from '../../util/json.js';
import { jsonCopy, toJson } from '../../util/json-text.js';
import { holdsBigNumber } from '../../util/numbers.js';
import { rounded } from '../schema/long-numbers.js';
import { eachSchema, type Schema } from '../schema/walk.js';
import type { Manifest } from './manifest.js';

/** What callers rely on. The rest of a manifest is text for the model, or how the skill is run. */
const CONTRACT = [
  'input_schema',
  'input_rules',
  'output_schema',
  'errors',
  'external_schemas',
  'read_only',
  'idempotent',
  'async',
  // Guards belong to the contract. Runners announce in any order, so if a guard could change within
  // a version, restarting an old runner could undo the change.
  'confirm',
  'allow',
  'calls',
  'bind',
  'credential',
  'context',
  // A job that is under way must find the steps that it began with.
  'workflow',
  // An Agent Skill is its files, so two runners must not serve different ones as one version.
  'agent_skill',
] as const;

const ANNOTATIONS = ['title', 'description', 'examples', '$comment', 'x-expected'];

function byJson(a: unknown, b: unknown): number {
  const [one, other] = [canonicalJson(a), canonicalJson(b)];
  return one === other ? 0 : one < other ? -1 : 1;
}

export function withoutText(schema: Schema): Schema {
  const bare = jsonCopy(schema);

  eachSchema(bare, (part) => {
    for (const keyword of ANNOTATIONS) delete part[keyword];
    if (Array.isArray(part.required)) part.required.sort();
    // Choices that come from a Python set have another order at each start.
    if (Array.isArray(part.enum)) part.enum.sort(byJson);
  });
  return bare;
}

function contractOf(manifest: Manifest): JsonObject {
  const { input_schema, output_schema, errors = [] } = manifest;

  return {
    ...manifest,
    input_schema: withoutText(input_schema),
    output_schema: output_schema && withoutText(output_schema),
    errors: errors.toSorted(),
    external_schemas: Boolean(manifest.external_schemas),
    allow: manifest.allow?.toSorted(),
    calls: manifest.calls?.toSorted(),
    agent_skill: manifest.agent_skill?.files,
    // A workflow gets these two from its steps each time it is announced, so they are not compared.
    ...(manifest.workflow && { read_only: null, idempotent: null }),
  };
}

/**
 * Prepares two values for comparison. If the stored one has long numbers as JavaScript rounded
 * them, the announced one is rounded too.
 */
export function comparable<Value>(stored: Value, announced: Value): [Value, Value] {
  const wasRounded = holdsBigNumber(stored) && toJson(stored) === JSON.stringify(rounded(stored));
  return wasRounded ? [rounded(stored), rounded(announced)] : [stored, announced];
}

/** The parts of the contract in which two manifests differ. */
export function contractChanges(before: Manifest, after: Manifest): string[] {
  const [old, now] = comparable(contractOf(before), contractOf(after));
  return CONTRACT.filter((field) => canonicalJson(old[field]) !== canonicalJson(now[field]));
}
