import { messageOf } from '../../../contracts/errors.js';
import { patternFault } from '../../../contracts/schema/patterns/pattern.js';
import { eachSchema, type Schema } from '../../../contracts/schema/walk.js';
import type { JsonObject } from '../../../util/json.js';
import { jsonCopy } from '../../../util/json-text.js';
import { arktype } from './arktype.js';
import {
  type Converter,
  isLibrarySchema,
  type Library,
  type LibrarySchema,
  type Side,
} from './library.js';
import { valibot } from './valibot.js';
import { zod } from './zod.js';

const LIBRARIES: Record<string, Library> = { arktype, valibot, zod };

/** Nothing tells which of its defaults are functions, so it applies them all itself. */
const OTHER_LIBRARY: Library = {
  correct: (schema) => eachSchema(schema, (part) => delete part.default),
};

/** Libraries add a long pattern to these formats, which would cost tokens and tell a model nothing more. */
const PLAIN_FORMATS: unknown[] = ['email', 'uuid', 'date', 'date-time', 'ipv4', 'ipv6'];

function converterOf(schema: LibrarySchema): Converter {
  const { vendor, jsonSchema } = schema['~standard'];
  const converter = jsonSchema ?? LIBRARIES[vendor]?.converterOf?.(schema);
  if (converter) return converter;

  throw new Error(
    vendor === 'zod'
      ? "this zod schema cannot give its JSON Schema; install zod 4.2 or later, and do not import from 'zod/v3'"
      : `this ${vendor} schema cannot give its JSON Schema; use a release that follows Standard JSON Schema`,
  );
}

function toJsonSchema(source: LibrarySchema, side: Side): Schema {
  const library = LIBRARIES[source['~standard'].vendor] ?? OTHER_LIBRARY;
  const options = { target: 'draft-2020-12', libraryOptions: library.options?.(side) };

  // A copy, since a library may share or keep the objects that it returns.
  const { $schema: _draft, ...schema } = jsonCopy(converterOf(source)[side](options));
  library.correct?.(schema, source);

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
      if (side === 'input') manifest.parses_input = true;
    } catch (error) {
      throw new Error(`${field}: ${messageOf(error)}`);
    }
  }
  return manifest;
}
