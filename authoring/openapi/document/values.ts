// Real documents break the specification in small ways, so a member of the wrong type counts as absent.

import { isObject, type JsonObject } from '../../../util/json.js';

export const objectIn = (value: unknown): JsonObject => (isObject(value) ? value : {});

export const objectsIn = (value: unknown): JsonObject[] =>
  Array.isArray(value) ? value.filter(isObject) : [];

/** Undefined for a blank text too. YAML reads a name or a tag such as `2024` as a number. */
export const textIn = (value: unknown): string | undefined =>
  typeof value === 'string' || typeof value === 'number'
    ? `${value}`.trim() || undefined
    : undefined;

export const textsIn = (value: unknown): string[] =>
  [value].flat().flatMap((it) => textIn(it) ?? []);

/** Some generators write a boolean as text. */
export const isTrue = (value: unknown): boolean => value === true || value === 'true';
