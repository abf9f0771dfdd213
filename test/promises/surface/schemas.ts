import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Json } from '../../support/wire.js';
import { grouped, type Names, named } from './names.js';

/** The schema and all that describes the same value, or each item of it. */
const partsOf = (schema: Json): Json[] =>
  schema instanceof Object
    ? [
        schema,
        ...[schema.anyOf, schema.oneOf, schema.allOf, schema.items, schema.additionalProperties]
          .concat(Object.values(schema.patternProperties ?? {}))
          .flat()
          .flatMap(partsOf),
      ]
    : [];

/** The fields of a value, or the words that it can be. A field that may be left out ends in "?". */
function namesIn(schemas: Json[]): Names {
  const parts = schemas.flatMap(partsOf);
  const words = parts.flatMap((it) => it.enum ?? it.const).filter((it) => typeof it === 'string');
  const fields = parts.flatMap((it) => Object.keys(it.properties ?? {}));

  const described = [...new Set(fields)].map((field) => {
    const holders = parts.filter((it) => it.properties?.[field]);
    const isRequired = holders.every((it) => it.required?.includes(field));

    return named(
      isRequired ? field : `${field}?`,
      namesIn(holders.map((it) => it.properties[field])),
    );
  });
  return [...new Set(words), ...described];
}

export function schemasIn(folder: string): Names {
  const read = (name: string) =>
    namesIn([JSON.parse(readFileSync(join(folder, `${name}.json`), 'utf8'))]);
  const ofEveryAnswer = read('heartbeat-answer');

  return readdirSync(folder)
    .map((file) => basename(file, '.json'))
    .sort()
    .map((name) => named(name, name === 'event' ? [] : grouped(read(name), ofEveryAnswer)));
}
