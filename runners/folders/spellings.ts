import { isObject, type JsonObject } from '../../util/json.js';

/**
 * Converts the other spellings of manifest fields that teams use to the canonical ones. No other
 * file knows them.
 */

const SYNONYMS = { skill_id: 'name', skill_name: 'name', max_execution_time_ms: 'timeout_ms' };
const LISTS = [
  'tags',
  'use_when',
  'not_for',
  'utterances',
  'call_first',
  'errors',
  'calls',
  'allow',
];

/** Keywords that, alone at the root, make a JSON Schema rather than a field of that name. */
const STRUCTURE = [
  'properties',
  'patternProperties',
  'additionalProperties',
  '$defs',
  'definitions',
  'unevaluatedProperties',
  'propertyNames',
  'dependentRequired',
  'dependentSchemas',
  'if',
  'not',
];

function isFieldMap(schema: JsonObject): boolean {
  const entries = Object.entries(schema);
  const isField = ([key, value]: [string, unknown]) =>
    isObject(value) && (!STRUCTURE.includes(key) || typeof value.required === 'boolean');

  return entries.length > 0 && entries.every(isField);
}

/** `{id: {type: string, required: true, nullable: true}}`, at any depth, as JSON Schema. */
function fromFieldMap(fields: JsonObject): JsonObject {
  const entries = Object.entries(fields);
  const required = entries
    .filter(([, it]) => isObject(it) && it.required === true)
    .map(([name]) => name);

  return {
    type: 'object',
    properties: Object.fromEntries(entries.map(([name, field]) => [name, fromField(field)])),
    ...(required.length > 0 && { required }),
  };
}

function fromField(field: unknown): unknown {
  if (!isObject(field)) return field;

  const { nullable, ...schema } = field;
  if (typeof schema.required === 'boolean') delete schema.required;

  if (isObject(schema.properties)) Object.assign(schema, fromFieldMap(schema.properties));
  if (isObject(schema.items)) schema.items = fromField(schema.items);

  if (nullable === true && schema.type) schema.type = [...new Set([schema.type, 'null'].flat())];
  if (nullable === true && Array.isArray(schema.enum))
    schema.enum = [...new Set([...schema.enum, null])];
  return schema;
}

/** `output: {success: false, error_code: X}` means `error: X`. */
function fromExample(example: unknown): unknown {
  if (!isObject(example)) return example;

  const { output, ...rest } = example;
  const expectsError = isObject(output) && output.success === false && 'error_code' in output;
  return expectsError ? { error: output.error_code, ...rest } : example;
}

/** A bare `rate_limit` is calls a second. With it, `auth_required` opens a skill to every team. */
function fromRegistryStyle(manifest: JsonObject): void {
  const { rate_limit, auth_required } = manifest;

  if (typeof rate_limit === 'number') manifest.rate_limit = { per_second: rate_limit };
  if (typeof auth_required !== 'boolean') return;

  if (auth_required && rate_limit) manifest.allow ??= ['*'];
  delete manifest.auth_required;
}

/** Throws where two spellings of one field disagree. */
export function toCanonical(written: JsonObject): JsonObject {
  // In YAML, a key with nothing after it is null.
  const manifest = Object.fromEntries(
    Object.entries(written).filter(([, value]) => value !== null),
  );

  if ('skill_id' in manifest && 'name' in manifest && !('title' in manifest)) {
    manifest.title = manifest.name;
    delete manifest.name;
  }

  for (const [synonym, field] of Object.entries(SYNONYMS)) {
    if (!(synonym in manifest)) continue;
    if (field in manifest && manifest[field] !== manifest[synonym]) {
      throw new Error(`${synonym}: it means the same as ${field}, which says otherwise; keep one`);
    }
    manifest[field] = manifest[synonym];
    delete manifest[synonym];
  }

  for (const field of LISTS)
    if (typeof manifest[field] === 'string') manifest[field] = [manifest[field]];

  for (const field of ['input_schema', 'output_schema']) {
    const schema = manifest[field];
    if (isObject(schema) && isFieldMap(schema)) manifest[field] = fromFieldMap(schema);
  }

  const { endpoint } = manifest;
  if (isObject(endpoint) && typeof endpoint.method === 'string')
    manifest.endpoint = { ...endpoint, method: endpoint.method.toUpperCase() };

  fromRegistryStyle(manifest);
  if (Array.isArray(manifest.workflow)) manifest.workflow = { steps: manifest.workflow };

  if (Array.isArray(manifest.examples)) manifest.examples = manifest.examples.map(fromExample);
  return manifest;
}
