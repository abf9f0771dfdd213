import { listIn, type Schema } from '../../../contracts/schema/walk.js';
import { canonicalJson, isObject, type JsonObject, jsonFlaw } from '../../../util/json.js';
import { isNumber } from '../../../util/numbers.js';
import { isTrue, textIn, textsIn } from '../document/values.js';

const TYPES = ['string', 'integer', 'number', 'boolean', 'array', 'object', 'null'];
const COUNTS = ['minLength', 'maxLength', 'minItems', 'maxItems'];
const FLAGS = ['readOnly', 'writeOnly', 'deprecated'];
const BOUNDS = { minimum: 'exclusiveMinimum', maximum: 'exclusiveMaximum' };

/** Swagger has a type for bytes, OpenAPI 3.0 a format, and 3.1 a media type with no encoding. */
const isBytes = ({ type, format, contentEncoding, contentMediaType }: JsonObject) =>
  type === 'file' ||
  format === 'binary' ||
  contentEncoding === 'binary' ||
  (!contentEncoding && /^(image|audio|video)\/|octet-stream|pdf|zip/.test(`${contentMediaType}`));

function hasType(value: unknown, type: string): boolean {
  if (isNumber(value)) return type === 'number' || type === 'integer';
  if (value === null || Array.isArray(value)) return type === (value ? 'array' : 'null');
  return type === typeof value;
}

/**
 * Documents list `1` or `true` for a string where YAML wanted quotes, and the choices of an item
 * for its array. Taken as written, these would refuse every value.
 */
function choicesOf(schema: JsonObject, types: string[]): unknown[] | undefined {
  const fits = (value: unknown) =>
    value === null || types.length === 0 || types.some((type) => hasType(value, type));

  const values = ('const' in schema ? [schema.const] : listIn(schema.enum)).map((it) =>
    !fits(it) && types.includes('string') && !isObject(it) ? `${it}` : it,
  );
  if (values.length === 0 || !values.every(fits)) return undefined;
  return [...new Map(values.map((it) => [canonicalJson(it), it])).values()];
}

function boundsOf(schema: JsonObject): [string, unknown][] {
  return Object.entries(BOUNDS).flatMap(([bound, exclusive]): [string, unknown][] =>
    schema[exclusive] === true
      ? [[exclusive, schema[bound]]]
      : [
          [bound, schema[bound]],
          [exclusive, schema[exclusive]],
        ],
  );
}

/** The keywords that hold no schema and that the mesh or a model has a use for. */
export function keywordsOf(schema: JsonObject): Schema {
  const types = textsIn(schema.type === 'file' ? 'string' : schema.type).map((it) =>
    it.toLowerCase(),
  );
  const known = types.every((it) => TYPES.includes(it)) ? [...new Set(types)] : [];
  const { pattern } = schema;

  const entries: [string, unknown][] = [
    ['type', known.length > 1 ? known : known[0]],
    ['title', textIn(schema.title)],
    ['description', textIn(schema.description)],
    ['format', isBytes(schema) ? 'binary' : textIn(schema.format)],
    ['enum', choicesOf(schema, known)],
    ['default', schema.default ?? undefined],
    ...boundsOf(schema).filter(([, it]) => isNumber(it)),
    ...COUNTS.map((it): [string, unknown] => [it, schema[it]]).filter(([, it]) => isCount(it)),
    // A pattern in slashes, as JavaScript and Ruby write one, would match nothing.
    [
      'pattern',
      typeof pattern === 'string' && !/^\/.*\/[a-z]*$/s.test(pattern) ? pattern : undefined,
    ],
    ...FLAGS.map((it): [string, unknown] => [it, isTrue(schema[it]) || undefined]),
  ];

  return Object.fromEntries(
    entries.filter(([, it]) => it !== undefined && !jsonFlaw(it, { exact: false })),
  );
}

const isCount = (value: unknown) => Number.isSafeInteger(value) && Number(value) > 0;
