import { hash } from 'node:crypto';
import { stringify } from 'safe-stable-stringify';
import { MAX_DEPTH } from './limits.js';
import { clip } from './text.js';

export type JsonObject = Record<string, unknown>;

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const asList = (value: unknown): unknown[] => (Array.isArray(value) ? value : [value]);

/** The same text for the same value, whatever the order of its keys. */
export const canonicalJson = (value: unknown): string => stringify(value) ?? 'null';

export const sha256 = (text: string): string => hash('sha256', text);

export const jsonSize = (value: unknown): number => Buffer.byteLength(JSON.stringify(value) ?? '');

/** `['items', 0, 'name']` reads as `items[0].name`. */
export function pathText(path: readonly (string | number)[]): string {
  const steps = path.map((step) =>
    /^\d+$/.test(`${step}`) ? `[${step}]` : `.${clip(`${step}`, 64)}`,
  );
  return clip(steps.join('').replace(/^\./, ''), 200);
}

const INEXACT = 'an integer past 2^53, which loses digits unless it is sent as a string,';

/** Round numbers, and those so large that they are written with an exponent, are nobody's id. */
function hasLostDigits(number: number): boolean {
  const size = Math.abs(number);
  return size > Number.MAX_SAFE_INTEGER && size < 1e21 && Number(size.toPrecision(12)) !== size;
}

interface Flaw {
  what: string;
  path: (string | number)[];
}

/**
 * Says why a value cannot travel as JSON, unchanged and safely; undefined if it can.
 * A `toJSON` method is honoured and an undefined property is absent, as `JSON.stringify` has it.
 * Numbers need not be `exact` in a schema, whose bounds often are those of 64-bit integers.
 */
export function jsonFlaw(value: unknown, { exact = true } = {}): string | undefined {
  const flaw = findFlaw(value, 0, exact);
  if (!flaw) return undefined;

  return flaw.path.length > 0 ? `${flaw.what} at ${pathText(flaw.path.slice(0, 8))}` : flaw.what;
}

function findFlaw(value: unknown, depth: number, exact: boolean): Flaw | undefined {
  switch (typeof value) {
    case 'object':
      return value === null ? undefined : findFlawInside(value, depth + 1, exact);
    case 'number':
      if (!Number.isFinite(value)) return { what: `the number ${value}`, path: [] };
      return exact && hasLostDigits(value) ? { what: INEXACT, path: [] } : undefined;
    case 'bigint':
    case 'function':
    case 'symbol':
      return { what: `a ${typeof value}`, path: [] };
    default:
      return undefined;
  }
}

function findFlawInside(value: object, depth: number, exact: boolean): Flaw | undefined {
  if (depth > MAX_DEPTH) return { what: `a cycle, or nesting past ${MAX_DEPTH} levels,`, path: [] };

  if (Array.isArray(value)) {
    for (let index = 0; index < value.length; index++) {
      const flaw = findFlaw(value[index], depth, exact);
      if (flaw) return { what: flaw.what, path: [index, ...flaw.path] };
    }
    return undefined;
  }

  if ('toJSON' in value && typeof value.toJSON === 'function')
    return findFlaw(value.toJSON(), depth, exact);

  if (Object.getPrototypeOf(value) !== Object.prototype) {
    // A Map, Set, Promise or Error would silently become {}.
    const kind = Object.prototype.toString.call(value).slice('[object '.length, -1);
    if (kind !== 'Object') return { what: `a value of type ${kind}`, path: [] };
  }

  for (const key of Object.keys(value)) {
    if (key === '__proto__') return { what: 'a "__proto__" key', path: [] };

    const flaw = findFlaw((value as JsonObject)[key], depth, exact);
    if (flaw) return { what: flaw.what, path: [key, ...flaw.path] };
  }
  return undefined;
}
