import { Ajv2020 } from 'ajv/dist/2020.js';
import type { Json } from './wire.js';

const ajv = new Ajv2020({ strict: false, logger: false });

function* partsOf(schema: Json): Generator<Json> {
  yield schema;
  const { properties = {}, anyOf = [], items, additionalProperties } = schema;
  for (const part of [...Object.values(properties), ...anyOf, items, additionalProperties]) {
    if (part) yield* partsOf(part);
  }
}

const REFUSED = /^(\$.*|oneOf|allOf|not|if|const|prefixItems|patternProperties|definitions)$/;

/** Why OpenAI, Anthropic or Gemini would refuse a tool, by the errors that their users report. */
export function refusalsOf(name: string, schema: Json): string[] {
  const parts = [...partsOf(schema)];
  const fields = Object.keys(schema.properties ?? {});

  return [
    !/^[a-zA-Z][\w-]{0,63}$/.test(name) && 'a name with odd characters, or past 64',
    !ajv.validateSchema({ ...schema, $schema: undefined }) && 'not draft 2020-12',
    (schema.type !== 'object' || !schema.properties) &&
      'a root that is not an object with properties',
    (schema.anyOf || schema.enum) && 'a choice at the root',
    schema.required?.some((it: string) => !fields.includes(it)) &&
      'a required field that is not declared',
    fields.some((it) => !/^[a-zA-Z_]\w{0,63}$/.test(it)) && 'a field name with odd characters',
    parts.some((it) => [it.type].flat().includes('array') && !it.items) && 'an array without items',
    ...parts.flatMap(Object.keys).filter((keyword) => REFUSED.test(keyword)),
  ].filter((it) => typeof it === 'string');
}
