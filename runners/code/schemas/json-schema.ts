import { toStandardJsonSchema } from '@valibot/to-json-schema';
import { messageOf } from '../../../contracts/errors.js';
import { patternFault } from '../../../contracts/schema/patterns/pattern.js';
import { eachSchema, type Schema } from '../../../contracts/schema/walk.js';
import type { JsonObject } from '../../../util/json.js';
import { jsonCopy } from '../../../util/json-text.js';
import { arktypeOptions } from './arktype.js';
import { withConstantDefaults } from './defaults.js';
import {
  type ConversionOptions,
  isLibrarySchema,
  type LibrarySchema,
  type Side,
} from './library.js';
import { valibotOptions } from './valibot.js';
import { zodOptions } from './zod.js';

const OPTIONS: Record<string, ConversionOptions> = {
  arktype: arktypeOptions,
  valibot: valibotOptions,
  zod: zodOptions,
};

/** Libraries add a long pattern to these formats, which would cost tokens and tell a model nothing more. */
const PLAIN_FORMATS: unknown[] = ['email', 'uuid', 'date', 'date-time', 'ipv4', 'ipv6'];

function converterOf(schema: LibrarySchema) {
  const { vendor, jsonSchema } = schema['~standard'];
  if (jsonSchema) return jsonSchema;
  if (vendor === 'valibot') return toStandardJsonSchema(schema as never)['~standard'].jsonSchema;

  throw new Error(
    vendor === 'zod'
      ? "this zod schema cannot give its JSON Schema; install zod 4.2 or later, and import from 'zod', not 'zod/mini' or 'zod/v3'"
      : `this ${vendor} schema cannot give its JSON Schema; use a release that follows Standard JSON Schema`,
  );
}

function toJsonSchema(source: LibrarySchema, side: Side): Schema {
  const converter = converterOf(source);
  const optionsFor = OPTIONS[source['~standard'].vendor];

  // A copy, since a library may share or keep the objects that it returns.
  const { $schema: _draft, ...schema } = withConstantDefaults(() =>
    jsonCopy(converter[side]({ target: 'draft-2020-12', libraryOptions: optionsFor?.(side) })),
  );

  // The library still checks any pattern that is left out.
  eachSchema(schema, (part) => {
    if (typeof part.pattern !== 'string') return;
    if (PLAIN_FORMATS.includes(part.format) || patternFault(part.pattern)) delete part.pattern;
  });
  return schema;
}

/** The manifest with JSON Schema in place of a library's schemas. Throws with the field and the cause. */
export function withJsonSchemas(written: JsonObject): JsonObject {
  const manifest = { ...written };

  for (const side of ['input', 'output'] as const) {
    const field = `${side}_schema`;
    const schema = written[field];
    if (!isLibrarySchema(schema)) continue;

    try {
      if (written.workflow) {
        throw new Error(
          'a workflow runs in a router, where no refinement could run; give it JSON Schema',
        );
      }
      manifest[field] = toJsonSchema(schema, side);
    } catch (error) {
      throw new Error(`${field}: ${messageOf(error)}`);
    }
  }
  return manifest;
}
