import { branchesOf } from '../../contracts/schema/branches.js';
import { listIn, propertiesOf, type Schema, schemasIn } from '../../contracts/schema/walk.js';

const MOST_LEVELS = 4;
const MOST_ITEMS = 10;
const MOST_CHARACTERS = 1000;

const BY_FORMAT = new Map([
  ['date', '2025-01-01'],
  ['date-time', '2025-01-01T00:00:00Z'],
  ['email', 'ada@example.com'],
  ['uri', 'https://example.com/'],
  ['uuid', '00000000-0000-4000-8000-000000000000'],
]);

/** A small value that is likely to fit a schema. It knows nothing of patterns, so check it. */
export function sampleOf(written: unknown, root: Schema, level = 0): unknown {
  const [schema = {}] = schemasIn(written).flatMap((it) => branchesOf(it, root));
  const given =
    schema.const ??
    listIn(schema.enum)[0] ??
    listIn(schema.examples)[0] ??
    schema.default ??
    undefined;
  if (given !== undefined || level > MOST_LEVELS) return given;

  const inner = (part: unknown) => sampleOf(part, root, level + 1);
  const least = (keyword: string, most: number) => Math.min(Number(schema[keyword] ?? 1), most);

  switch (schema.type) {
    case 'object':
      return Object.fromEntries(
        listIn(schema.required).map((key) => [key, inner(propertiesOf(schema)[`${key}`])]),
      );
    case 'array':
      return new Array(least('minItems', MOST_ITEMS)).fill(inner(schema.items));
    case 'integer':
    case 'number':
      return schema.minimum ?? schema.maximum ?? Number(schema.exclusiveMinimum ?? 0) + 1;
    case 'boolean':
      return true;
    case 'null':
      return null;
    default:
      return BY_FORMAT.get(`${schema.format}`) ?? 'a'.repeat(least('minLength', MOST_CHARACTERS));
  }
}
