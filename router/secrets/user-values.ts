import { ANY_STEP, type Path } from '../../contracts/cel/expression-tree.js';
import { MAX_NESTING } from '../../contracts/limits.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { hasSecrets, isSensitive } from '../../contracts/schema/sensitive.js';
import { type Shape, shapeOf } from '../../contracts/schema/shape.js';
import { valueAt } from '../../contracts/schema/walk.js';
import { expressionsIn, parseTemplate, type Template } from '../../contracts/workflow/template.js';
import { callsIn } from '../../contracts/workflow/workflow.js';
import { canonicalJson, isObject, type JsonObject } from '../../util/json.js';
import type { Call } from '../pipeline/call.js';
import type { Catalogue } from '../registry/catalogue.js';
import { textsIn } from './mask.js';
import { secretsOf, withSecrets } from './secrets.js';

export interface VersionsNeed {
  /** `testSkill` has none, and knows no skill but the one under test. */
  catalogue?: Pick<Catalogue, 'versions'>;
}

/** Workflows inside workflows can multiply the ways to follow. Past this many, every value is sensitive. */
const MOST_WAYS = 10_000;

function parse({ input_schema, bind = {}, workflow, calls = [], fallback }: Manifest) {
  return {
    shape: hasSecrets(input_schema) ? shapeOf(input_schema) : undefined,
    bound: parseTemplate(bind),
    /** The skills that it can call, each with as much of its input as the manifest shows. */
    callees: [
      ...callsIn(workflow?.steps ?? []),
      ...(fallback ? [{ skill: fallback, input: '{{input}}' }] : []),
      ...calls.map((skill) => ({ skill, input: {} })),
    ].map(({ skill, input = {} }) => ({ skill, template: parseTemplate(input) })),
  };
}

const parsed = new WeakMap<Manifest, ReturnType<typeof parse>>();

function flowsOf(manifest: Manifest) {
  const flows = parsed.get(manifest) ?? parse(manifest);
  parsed.set(manifest, flows);
  return flows;
}

export function markedIn(value: unknown, shape: Shape): string[] {
  if (shape.parts.some(isSensitive)) return textsIn(value);
  if (Array.isArray(value)) return value.flatMap((it, at) => markedIn(it, shape.item(at)));

  const fields = isObject(value) ? Object.entries(value) : [];
  return fields.flatMap(([key, it]) => markedIn(it, shape.field(key)));
}

/** The texts of an input that stand in fields which this version marks as sensitive. */
export function sensitiveTextsIn(input: unknown, manifest: Manifest): string[] {
  const { shape } = flowsOf(manifest);
  return shape ? markedIn(input, shape) : [];
}

function valuesAt(root: unknown, path: Path): unknown[] {
  const at = path.indexOf(ANY_STEP);
  if (at < 0) return [valueAt(root, path)];

  const whole = valueAt(root, path.slice(0, at));
  // An input here may be just a list of what it is made of, so it has no members to follow.
  if (path[0] === 'input' || (!isObject(whole) && !Array.isArray(whole))) return [whole];
  return Object.values(whole).flatMap((it) => valuesAt(it, path.slice(at + 1)));
}

/** Like `render`, but in place of evaluating an expression it gives the values that it could be made of. */
function sourcesOf(template: Template, scope: JsonObject): unknown {
  if (template.kind === 'list') return template.items.map((it) => sourcesOf(it, scope));
  if (template.kind === 'object')
    return Object.fromEntries(template.fields.map(([name, it]) => [name, sourcesOf(it, scope)]));

  const path = template.kind === 'placeholder' && template.expression.path;
  if (path) return valueAt(scope, path);
  return expressionsIn(template).flatMap(({ sources }) =>
    sources.flatMap((it) => valuesAt(scope, it)),
  );
}

/** The texts that can reach a sensitive field, of this skill or of any version that it can lead to. */
function reachingSensitive(root: Manifest, scope: JsonObject, { catalogue }: VersionsNeed) {
  const ways = [{ manifest: root, given: scope.input, depth: 0 }];
  const seen = new Set<string>();
  const texts: string[][] = [];

  // An array's iterator also visits the ways that are added meanwhile.
  for (const { manifest, given, depth } of ways) {
    if (ways.length > MOST_WAYS) return undefined;

    const { bound, callees } = flowsOf(manifest);
    const input = { ...(isObject(given) && given), ...(sourcesOf(bound, scope) as JsonObject) };
    texts.push(sensitiveTextsIn(input, manifest));

    for (const { skill, template } of depth <= MAX_NESTING ? callees : []) {
      const passed = sourcesOf(template, { ...scope, input });
      const way = `${skill} ${canonicalJson(passed)}`;
      if (seen.has(way)) continue;

      seen.add(way);
      for (const version of catalogue?.versions(skill) ?? [])
        ways.push({ manifest: version.manifest, given: passed, depth: depth + 1 });
    }
  }
  return new Set(texts.flat());
}

/** A copy of the call whose secrets include these values of the user zone, or only the part `taken` of them. */
export function withUserValues(
  call: Call,
  { manifest, user, taken = user }: { manifest: Manifest; user: JsonObject; taken?: unknown },
  needs: VersionsNeed,
): Call {
  const values = [...(secretsOf(call)?.values ?? []), ...textsIn(taken)];
  if (values.length === 0) return call;

  const reaching = reachingSensitive(manifest, { input: call.sent.value, user }, needs);
  return withSecrets(call, { values, sensitive: values.filter((it) => reaching?.has(it) ?? true) });
}
