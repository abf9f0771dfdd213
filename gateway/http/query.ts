import type { Static, TObject, TSchema } from '@sinclair/typebox';
import type { Outcome } from '../../contracts/answer.js';
import { reader } from '../../contracts/schema/reader.js';

const SWITCH = new Map([
  ['', true],
  ['true', true],
  ['false', false],
]);

/** What does not fit the field's type is left as it is, for the check to name. */
function typed(texts: string[], field: TSchema | undefined): unknown {
  const [text = ''] = texts;

  if (field?.type === 'array' || texts.length > 1) return texts;
  if (field?.type === 'boolean') return SWITCH.get(text) ?? text;
  return field?.type === 'integer' && /^\d+$/.test(text) ? Number(text) : text;
}

/** Reads a request's query parameters by a schema, which also describes them in OpenAPI. */
export function queryReader<Query extends TObject>(schema: Query) {
  const read = reader(schema, 'the query');

  return ({ url }: Request): Outcome<Static<Query>> => {
    const given = new URL(url).searchParams;
    const fields = [...new Set(given.keys())].map((name) => [
      name,
      typed(given.getAll(name), schema.properties[name]),
    ]);
    return read(Object.fromEntries(fields));
  };
}
