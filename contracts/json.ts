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

interface Flaw {
  what: string;
  path: (string | number)[];
}

/**
 * Says why a value cannot travel as JSON, unchanged and safely; undefined if it can.
 * A `toJSON` method is honoured and an undefined property is absent, as `JSON.stringify` has it.
 */
export function jsonFlaw(value: unknown): string | undefined {
  const flaw = findFlaw(value, 0);
  if (!flaw) return undefined;

  return flaw.path.length > 0 ? `${flaw.what} at ${pathText(flaw.path.slice(0, 8))}` : flaw.what;
}

function findFlaw(value: unknown, depth: number): Flaw | undefined {
  switch (typeof value) {
    case 'object':
      return value === null ? undefined : findFlawInside(value, depth + 1);
    case 'number':
      return Number.isFinite(value) ? undefined : { what: `the number ${value}`, path: [] };
    case 'bigint':
    case 'function':
    case 'symbol':
      return { what: `a ${typeof value}`, path: [] };
    default:
      return undefined;
  }
}

function findFlawInside(value: object, depth: number): Flaw | undefined {
  if (depth > MAX_DEPTH) return { what: `a cycle, or nesting past ${MAX_DEPTH} levels,`, path: [] };

  if (Array.isArray(value)) {
    for (let index = 0; index < value.length; index++) {
      const flaw = findFlaw(value[index], depth);
      if (flaw) return { what: flaw.what, path: [index, ...flaw.path] };
    }
    return undefined;
  }

  if ('toJSON' in value && typeof value.toJSON === 'function')
    return findFlaw(value.toJSON(), depth);

  if (Object.getPrototypeOf(value) !== Object.prototype) {
    // A Map, Set, Promise or Error would silently become {}.
    const kind = Object.prototype.toString.call(value).slice('[object '.length, -1);
    if (kind !== 'Object') return { what: `a value of type ${kind}`, path: [] };
  }

  for (const key of Object.keys(value)) {
    if (key === '__proto__') return { what: 'a "__proto__" key', path: [] };

    const flaw = findFlaw((value as JsonObject)[key], depth);
    if (flaw) return { what: flaw.what, path: [key, ...flaw.path] };
  }
  return undefined;
}
