import { createRequire } from 'node:module';
import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec';
import type { Schema } from '../../../contracts/schema/walk.js';

/** A schema of zod, Valibot, ArkType or any other library that follows Standard Schema. */
export type LibrarySchema = StandardSchemaV1 & Partial<StandardJSONSchemaV1>;

/** An ArkType schema is a function. */
export const isLibrarySchema = (value: unknown): value is LibrarySchema =>
  (typeof value === 'function' || typeof value === 'object') &&
  value !== null &&
  '~standard' in value;

/** Callers send what an input schema takes in, and get what an output schema gives out. */
export type Side = 'input' | 'output';

export type Converter = StandardJSONSchemaV1.Converter;

/**
 * How to get a JSON Schema that agrees with a library's own checks. Above all, it must not have a
 * default that is a function: libraries write down one result, which a router would give to every call.
 */
export interface Library {
  /** For a schema that has no converter of its own. */
  converterOf?(schema: LibrarySchema): Converter | undefined;
  /** The converter's options. */
  options?(side: Side): Record<string, unknown>;
  /** Changes what the converter wrote, where no option could. */
  correct?(written: Schema, source: LibrarySchema): void;
}

/** Loads a converter's package when a schema first needs it. */
export const loadPackage = createRequire(import.meta.url);

/** JSON writes a Date as ISO text. */
export const DATE_OUT = { type: 'string', format: 'date-time' };

export function refuseType(type: string, instead = 'a list, an object or a text'): never {
  throw new Error(`JSON cannot carry a ${type}; use ${instead}`);
}
