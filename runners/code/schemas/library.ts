import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec';

/** A schema of zod, Valibot, ArkType or any other library that follows Standard Schema. */
export type LibrarySchema = StandardSchemaV1 & Partial<StandardJSONSchemaV1>;

/** An ArkType schema is a function. */
export const isLibrarySchema = (value: unknown): value is LibrarySchema =>
  (typeof value === 'function' || typeof value === 'object') &&
  value !== null &&
  '~standard' in value;

/** Callers send what an input schema takes in, and get what an output schema gives out. */
export type Side = 'input' | 'output';

/** Gives a library's options for writing JSON Schema, which correct where it departs from its own checks. */
export type ConversionOptions = (side: Side) => Record<string, unknown>;

/** JSON writes a Date as ISO text. */
export const DATE_OUT = { type: 'string', format: 'date-time' };

export function refuseType(type: string, instead = 'a list, an object or a text'): never {
  throw new Error(`JSON cannot carry a ${type}; use ${instead}`);
}
