import { isObject, MAX_DEPTH, pathText } from '../../util/json.js';
import { isApproximate, isLong, looksRounded } from '../../util/numbers.js';
import { messageOf } from '../errors.js';
import { compile, metaErrors } from './compile.js';
import { patternFault } from './patterns/pattern.js';
import { describeProblems, problemsFrom } from './problems.js';
import { eachSchema, pointerSteps, type Schema } from './walk.js';

/** Keywords that hold values and no schemas. */
const DATA = ['default', 'examples', 'const', 'enum'];

/**
 * Finds a schema object of a library such as zod. Read as JSON Schema it has no rules, and would
 * accept anything.
 */
export function libraryObjectIn(value: unknown, path: string[]): string | undefined {
  const isComposite = typeof value === 'function' || (typeof value === 'object' && value !== null);
  if (!isComposite || isLong(value) || value instanceof Date || path.length > MAX_DEPTH)
    return undefined;

  const prototype = Object.getPrototypeOf(value);
  const isPlain = Array.isArray(value) || prototype === null || !Object.getPrototypeOf(prototype);
  const isCode = typeof value === 'function' || '~run' in value;

  if (!isPlain || isCode) {
    const { vendor } = (value as { '~standard'?: { vendor?: unknown } })['~standard'] ?? {};
    const got =
      typeof vendor === 'string' ? `a ${vendor} schema` : 'a function or a class instance';
    return `${pathText(path)}: expected plain JSON Schema, got ${got}; defineSkill takes a library's schema only as the whole of input_schema or output_schema, such as z.object({ … })`;
  }

  for (const [key, part] of Object.entries(value)) {
    const holdsData = DATA.includes(key) && path.at(-1) !== 'properties' && path.length > 1;
    const found = holdsData ? undefined : libraryObjectIn(part, [...path, key]);
    if (found) return found;
  }
  return undefined;
}

const HOLD_A_SCHEMA = `items additionalItems unevaluatedItems contains additionalProperties
  unevaluatedProperties propertyNames not if then else contentSchema`.split(/\s+/);

const isField = (value: unknown) =>
  isObject(value) &&
  (typeof (value.type ?? value.typeName) === 'string' || Array.isArray(value.enum));

/** `{id: {type: 'string'}}` has no keyword that a validator knows, and would take anything. */
function strayFields(schema: Schema): string[] {
  if ('properties' in schema || (schema.type ?? 'object') !== 'object') return [];

  return Object.keys(schema)
    .filter((key) => ![...HOLD_A_SCHEMA, ...DATA, 'example'].includes(key) && !key.startsWith('x-'))
    .filter((key) => isField(schema[key]))
    .map((key) => `.${key}: no such keyword; fields go under "properties"`);
}

const patternFaults = ({ pattern, patternProperties }: Schema): string[] =>
  [pattern ?? [], Object.keys(patternProperties ?? {})]
    .flat()
    .flatMap((source) => patternFault(`${source}`) ?? [])
    .map((fault) => `: ${fault}`);

/**
 * Finds ids that were written as JavaScript numbers past 2^53, and so have been rounded to other
 * ids.
 */
function roundedIds(schema: Schema): string[] {
  const isId = (it: unknown) =>
    isApproximate(it) && (schema.type === 'integer' || looksRounded(it));

  return ['default', 'const', 'enum']
    .filter((keyword) => [schema[keyword]].flat().some(isId))
    .map((keyword) => `.${keyword}: a number past 2^53 may have lost digits; write it as a bigint`);
}

/** The faults of every subschema, each prefixed with its path. */
function faultsOfParts(field: string, schema: Schema): string[] {
  const faults: string[] = [];

  eachSchema(schema, (part, pointer) => {
    const found = [...strayFields(part), ...patternFaults(part), ...roundedIds(part)];
    faults.push(...found.map((it) => pathText([field, ...pointerSteps(pointer)]) + it));
  });
  return faults;
}

/** Why a schema of our own would not check what its author means. */
export function schemaFaults(field: string, schema: Schema | undefined): string[] {
  if (!schema) return [];

  try {
    const problems = problemsFrom(metaErrors(schema), {});
    if (problems.length > 0) {
      const inField = problems.map((it) => ({ ...it, field: `${field}.${it.field}` }));
      return [describeProblems(inField, field)];
    }

    const faults = faultsOfParts(field, schema);
    if (faults.length === 0) compile(schema);
    return faults;
  } catch (error) {
    return [`${field}: ${messageOf(error)}`];
  }
}
