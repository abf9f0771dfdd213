import { isObject, jsonFlaw, jsonSize } from '../../util/json.js';
import type { Outcome } from '../answer.js';
import { failure } from '../errors.js';
import { callConditionFault } from '../input/condition.js';
import { DEFAULT_TIMEOUT_MS, MAX_MANIFEST_BYTES } from '../limits.js';
import { DEFAULT_OWNER, didYouMean } from '../names.js';
import { repaired } from '../schema/external.js';
import { libraryObjectIn, schemaFaults } from '../schema/faults.js';
import { reader } from '../schema/reader.js';
import { shapeOf } from '../schema/shape.js';
import { workflowFaults } from '../workflow/faults.js';
import { callsIn } from '../workflow/workflow.js';
import { agentSkillFaults } from './agent-skill.js';
import { bindFaults } from './bind.js';
import { credentialFaults } from './credential.js';
import { endpointFaults } from './endpoint-faults.js';
import { type Manifest, ManifestSource } from './manifest.js';

const readSource = reader(ManifestSource, 'the manifest', 'MANIFEST_INVALID');

const SCHEMAS = ['input_schema', 'output_schema'] as const;

function withDefaults(source: ManifestSource): Manifest {
  const { workflow, category = workflow ? 'composite' : 'atomic' } = source;
  const read_only = source.read_only ?? (category === 'perception' || category === 'reasoning');

  const { input_schema = {}, output_schema, external_schemas: external } = source;

  return {
    ...source,
    version: source.version ?? '0.1.0',
    owner: source.owner ?? DEFAULT_OWNER,
    tags: source.tags ?? [],
    category,
    input_schema: external
      ? { ...repaired(input_schema), type: 'object' }
      : { type: 'object', ...input_schema },
    ...(external && output_schema && { output_schema: repaired(output_schema) }),
    timeout_ms: source.timeout_ms ?? DEFAULT_TIMEOUT_MS,
    read_only,
    idempotent: source.idempotent ?? read_only,
    ...(category === 'operation' && { confirm: source.confirm ?? true }),
    ...(workflow && { calls: [...new Set(callsIn(workflow.steps).map((it) => it.skill))] }),
  };
}

const RULE_TYPES = {
  truncate: ['string'],
  cap: ['number', 'integer'],
  date_window: ['string'],
  allow_domains: ['string'],
};

/** A rule on a field that does not exist would guard nothing, and nobody would notice. */
function ruleFaults({ input_rules = {}, input_schema }: Manifest): string[] {
  return Object.entries(input_rules).flatMap(([field, rule]) => {
    let shape = shapeOf(input_schema);

    for (const step of field.split('.')) {
      if (shape.item(0).parts.length > 0) shape = shape.item(0);
      if (!shape.allows(step)) {
        return `input_rules.${field}: input_schema has no such field${didYouMean(step, shape.fields)}`;
      }
      shape = shape.field(step);
    }

    const types = shape.parts.flatMap((part) => part.type ?? []);
    return Object.entries(RULE_TYPES)
      .filter(
        ([name, fitting]) =>
          name in rule &&
          types.length > 0 &&
          !types.some((type) => type === 'array' || fitting.includes(`${type}`)),
      )
      .map(
        ([name]) =>
          `input_rules.${field}.${name}: it cannot apply to the type ${types.join(' or ')}`,
      );
  });
}

const NOT_FOR_WORKFLOWS = [
  'retry',
  'breaker',
  'isolation',
  'config',
  'metrics',
  'endpoint',
  'credential',
];

function faultsOf(manifest: Manifest): string[] {
  const inSchemas = manifest.external_schemas
    ? []
    : SCHEMAS.flatMap((it) => schemaFaults(it, manifest[it]));
  if (inSchemas.length > 0) return inSchemas;

  const badCondition = typeof manifest.confirm === 'string' && callConditionFault(manifest.confirm);

  return [
    manifest.input_schema.type !== 'object' &&
      'input_schema.type: expected "object", since models pass named arguments',
    manifest.read_only &&
      !manifest.idempotent &&
      'idempotent: a read_only skill is always idempotent',
    manifest.allow?.some((team) => team !== manifest.owner) &&
      !manifest.rate_limit &&
      'rate_limit: missing; a skill that is open to other teams needs one, such as {per_second: 50}',
    manifest.cache_ttl_ms &&
      !manifest.read_only &&
      'cache_ttl_ms: only a read_only skill can be cached',
    manifest.cache_ttl_ms &&
      manifest.context?.writes &&
      'cache_ttl_ms: a cached result would skip the writes in context.writes',
    ...NOT_FOR_WORKFLOWS.filter((field) => manifest.workflow && field in manifest).map(
      (field) => `${field}: a workflow has none; the skills of its steps may`,
    ),
    manifest.fallback === manifest.name && 'fallback: a skill cannot be its own',
    manifest.call_first?.includes(manifest.name) && 'call_first: a skill cannot come before itself',
    badCondition &&
      `confirm: expected true, false or a condition such as input.amount > 100 (${badCondition})`,
    ...ruleFaults(manifest),
    ...bindFaults(manifest),
    ...credentialFaults(manifest),
    ...(manifest.agent_skill ? agentSkillFaults(manifest.agent_skill) : []),
    ...endpointFaults(manifest),
  ].filter((fault) => typeof fault === 'string');
}

/**
 * Validates a manifest. Manifests from files, code and announcements all go through this function.
 */
export function checkManifest(value: unknown): Outcome<Manifest> {
  const foreign =
    isObject(value) && SCHEMAS.map((it) => libraryObjectIn(value[it], [it])).find(Boolean);
  if (foreign) return failure('MANIFEST_INVALID', foreign);

  const flaw = jsonFlaw(value, { exact: false });
  if (flaw) return failure('MANIFEST_INVALID', `the manifest holds ${flaw}`);

  if (jsonSize(value) > MAX_MANIFEST_BYTES) {
    return failure('MANIFEST_INVALID', `the manifest is larger than ${MAX_MANIFEST_BYTES} bytes`);
  }

  const source = readSource(value);
  if (!source.ok) return source;

  const inWorkflow = source.data.workflow ? workflowFaults(source.data.workflow) : [];
  if (inWorkflow.length > 0) return failure('MANIFEST_INVALID', inWorkflow.join('; '));

  const manifest = withDefaults(source.data);
  const faults = faultsOf(manifest);
  return faults.length > 0
    ? failure('MANIFEST_INVALID', faults.join('; '))
    : { ok: true, data: manifest };
}
