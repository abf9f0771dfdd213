import { isObject } from '../../util/json.js';
import { jsonCopy } from '../../util/json-text.js';
import { isNumber } from '../../util/numbers.js';
import { compile, draftNamed, metaErrors } from './compile.js';
import { certainShapeOf, shapeOf } from './shape.js';
import { eachSchema, listIn, pointersIn, referenced, type Schema } from './walk.js';

// Another service's schema describes what that service does. The mesh reads what it can of it, and
// leaves the rest to the service.

const DRAFT_7 = 'http://json-schema.org/draft-07/schema#';

/** Stands in place of a default that may not be published. */
export const HIDDEN_DEFAULT = 'x-hidden-default';

function partsOf(root: Schema): Schema[] {
  const parts: Schema[] = [];
  eachSchema(root, (part) => void parts.push(part));
  return parts;
}

/** In draft 4 and OpenAPI 3.0, `exclusiveMinimum: true` is about the `minimum` beside it. */
function respellBounds(part: Schema): void {
  for (const [flag, bound] of [
    ['exclusiveMinimum', 'minimum'],
    ['exclusiveMaximum', 'maximum'],
  ] as const) {
    if (part[flag] !== true || !isNumber(part[bound])) continue;
    part[flag] = part[bound];
    delete part[bound];
  }
}

const REFUSE_NULL = ['$ref', 'allOf', 'anyOf', 'oneOf', 'not', 'enum', 'const'];

/** OpenAPI's `nullable` lets null in, whatever stands beside it. */
function respellNullable(part: Schema): void {
  const { nullable } = part;
  delete part.nullable;
  if (nullable !== true) return;

  if (part.type) part.type = [...new Set([part.type, 'null'].flat())];
  const strict = REFUSE_NULL.filter((keyword) => keyword in part).map((it) => [it, part[it]]);
  if (strict.length === 0) return;

  for (const keyword of REFUSE_NULL) delete part[keyword];
  part.anyOf = [Object.fromEntries(strict), { type: 'null' }];
}

export function respellTuple(part: Schema): void {
  if (!Array.isArray(part.items)) return;

  const { items, additionalItems } = part;
  delete part.items;
  delete part.additionalItems;
  Object.assign(
    part,
    { prefixItems: items },
    additionalItems !== undefined && { items: additionalItems },
  );
}

/** Repairs single bad members, so that one of them does not get the whole keyword dropped. */
function tidyMembers(part: Schema): void {
  for (const members of [part.properties, part.$defs, part.definitions].filter(isObject)) {
    for (const [name, member] of Object.entries(members)) {
      if (!isObject(member) && typeof member !== 'boolean') members[name] = {};
    }
  }
  for (const keyword of ['required', 'enum']) {
    if (Array.isArray(part[keyword])) part[keyword] = [...new Set(part[keyword])];
  }
  if (Array.isArray(part.enum) && part.enum.length === 0) delete part.enum;
}

/**
 * Drops the keywords that are invalid. It goes from the inside out, so that an inner fault does not
 * get the enclosing keyword dropped too.
 */
function dropInvalidKeywords(root: Schema): void {
  const dialect = { $schema: root.$schema };

  for (const part of partsOf(root).reverse()) {
    if (metaErrors({ ...part, ...dialect }).length === 0) continue;

    for (const [keyword, value] of Object.entries(part)) {
      if (metaErrors({ [keyword]: value, ...dialect }).length > 0) delete part[keyword];
    }
  }
}

export const NAMING = [
  '$id',
  '$anchor',
  '$dynamicAnchor',
  '$dynamicRef',
  '$recursiveAnchor',
  '$recursiveRef',
];

/** Makes each reference a pointer, and drops those that lead nowhere or outside the document. */
function simplifyReferences(root: Schema): void {
  const [parts, pointers] = [partsOf(root), pointersIn(root)];
  const targets = parts.map((part) =>
    /^[^#]+#\//.test(`${part.$ref}`) ? undefined : referenced(part, root),
  );

  parts.forEach((part, at) => {
    const pointer = pointers.get(targets[at] ?? {});
    for (const keyword of ['$ref', ...NAMING]) delete part[keyword];
    if (pointer !== undefined)
      part.$ref = `#${pointer.split('/').map(encodeURIComponent).join('/')}`;
  });
}

function compiles(schema: Schema): boolean {
  try {
    return Boolean(compile(schema, { external: true }));
  } catch {
    return false;
  }
}

/**
 * Simplifies the references of a schema that does not compile. If it still does not, returns the
 * empty schema.
 */
function withSoundReferences(schema: Schema): Schema {
  if (compiles(schema)) return schema;

  simplifyReferences(schema);
  return compiles(schema) ? schema : {};
}

/** A valid JSON Schema with as much of the meaning as can be read. One that is valid stays as it is. */
export function repaired(written: Schema): Schema {
  const schema = jsonCopy(written);

  if (/draft-0[34]/.test(`${schema.$schema}`)) schema.$schema = DRAFT_7;

  // A schema that names no draft is read by the latest.
  const needsLatest = !draftNamed(schema) || partsOf(schema).some((it) => 'prefixItems' in it);
  if (needsLatest && draftNamed(schema) !== '2020-12') delete schema.$schema;

  eachSchema(schema, (part) => {
    delete part.id;
    delete part.$async;
    tidyMembers(part);
    respellBounds(part);
    if (draftNamed(schema) === '2020-12') respellTuple(part);
  });
  dropInvalidKeywords(schema);

  // ajv reads `nullable` only beside a `type` that it agrees with.
  eachSchema(schema, (part) => {
    const types = [part.type ?? []].flat();
    const agrees = part.nullable === true || (part.nullable === false && !types.includes('null'));
    if (types.length === 0 || !agrees) respellNullable(part);
  });

  return withSoundReferences(schema);
}

/**
 * Keywords that the mesh does not check for an external schema. A service may accept more than they
 * say, as a set accepts repeats. Some, such as `not`, would also make the whole stricter when their
 * parts are loosened.
 */
const LEFT_TO_THE_SERVICE = `not if then else maxContains uniqueItems patternProperties
  propertyNames unevaluatedProperties unevaluatedItems $dynamicRef $recursiveRef`.split(/\s+/);

/** Up to draft 7, a `$ref` overrules these where they stand beside it. */
const OVERRULED_BY_REF =
  `type enum const required additionalProperties pattern multipleOf minimum maximum
  exclusiveMinimum exclusiveMaximum minLength maxLength minItems maxItems`.split(/\s+/);

/**
 * Lets a value match several branches. Apply it to every part of a schema, since it also rewrites
 * the references that point into a `oneOf`.
 */
export function oneOfToAnyOf(part: Schema): void {
  if (part.oneOf) part.anyOf ??= part.oneOf;
  delete part.oneOf;
  if (typeof part.$ref === 'string') part.$ref = part.$ref.replaceAll('/oneOf/', '/anyOf/');
}

/**
 * Loosens a repaired schema, so that the mesh refuses nothing that the service itself would accept.
 */
export function lenient(external: Schema): Schema {
  const schema = jsonCopy(external);
  const targets = new Map(partsOf(schema).map((part) => [part, referenced(part, schema)]));

  for (const [part, target] of targets) {
    // A reference that comes back to the same value would be followed for ever.
    if (target && shapeOf(schema, target).parts.includes(part)) delete part.$ref;

    // Do not require a field that has a default, which the service fills in, or a `readOnly` one,
    // which OpenAPI requires only in output.
    if (Array.isArray(part.required)) {
      const shape = certainShapeOf(schema, part);
      const isGiven = (name: unknown) =>
        shape
          .field(`${name}`)
          .parts.some((it) => 'default' in it || it[HIDDEN_DEFAULT] || it.readOnly === true);
      part.required = listIn(part.required).filter((name) => !isGiven(name));
    }
  }

  const isOldDraft = draftNamed(schema)?.startsWith('draft-');

  eachSchema(schema, (part) => {
    if (part.patternProperties) delete part.additionalProperties;
    for (const keyword of LEFT_TO_THE_SERVICE) delete part[keyword];

    if (part.$ref && isOldDraft) for (const keyword of OVERRULED_BY_REF) delete part[keyword];

    // Swagger 2 has no `nullable`, and its tools agree on this extension.
    if (part['x-nullable'] === true) part.nullable = true;

    oneOfToAnyOf(part);
    respellNullable(part);
  });

  return withSoundReferences(schema);
}
