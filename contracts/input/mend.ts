import type { ErrorObject } from 'ajv';
import type { Warning } from '../answer.js';
import { type JsonObject, pathText } from '../json.js';
import type { Validator } from '../schema/compile.js';
import { pointerSteps, valueAt } from '../schema/walk.js';
import { clip } from '../text.js';

/** The number that the text spells, unless a digit would be lost, as in "007" or a long id. */
function exactNumber(text: string): number | undefined {
  if (text.length > 32 || !/^-?(0|[1-9]\d*)(\.\d+)?$/.test(text)) return undefined;

  const number = Number(text);
  const plain = text.includes('.') ? text.replace(/\.?0*$/, '') : text;
  return `${number}` === plain && Math.abs(number) <= Number.MAX_SAFE_INTEGER ? number : undefined;
}

function wantedTypes({ keyword, params }: ErrorObject): unknown[] {
  if (keyword === 'type') return [params.type].flat();
  if (keyword !== 'enum' && keyword !== 'const') return [];

  const choices: unknown[] = params.allowedValues ?? [params.allowedValue];
  const types = choices.map((choice) => typeof choice);
  return types.includes('string') ? [] : types;
}

function mended(text: string, types: unknown[]): number | boolean | undefined {
  if (types.includes('boolean') && (text === 'true' || text === 'false')) return text === 'true';

  const number = exactNumber(text);
  if (types.includes('number')) return number;
  return types.includes('integer') && Number.isInteger(number) ? number : undefined;
}

function put(input: unknown, pointer: string, value: unknown): void {
  const steps = pointerSteps(pointer);
  (valueAt(input, steps.slice(0, -1)) as JsonObject)[steps.at(-1) as string] = value;
}

/**
 * Models often quote numbers and booleans. After `validate` has failed, this unquotes them in
 * place where nothing is lost, and leaves `validate.errors` with what is still wrong.
 */
export function mendQuotedValues(input: unknown, validate: Validator): Warning[] {
  const originals = new Map<string, string>();

  for (const error of validate.errors ?? []) {
    if (typeof error.data !== 'string' || !error.instancePath || error.propertyName) continue;

    const value = mended(error.data, wantedTypes(error));
    if (value === undefined) continue;

    originals.set(error.instancePath, error.data);
    put(input, error.instancePath, value);
  }
  if (originals.size === 0) return [];

  if (!validate(input)) {
    // One branch of a union asked for a number where another was content with the text.
    for (const error of validate.errors ?? []) {
      const original = originals.get(error.instancePath);
      if (original === undefined || !wantedTypes(error).includes('string')) continue;

      originals.delete(error.instancePath);
      put(input, error.instancePath, original);
    }
    validate(input);
  }

  const fields = [...originals.keys()].slice(0, 20).map((it) => pathText(pointerSteps(it)));
  const message = `Quoted values were read as numbers or booleans: ${clip(fields.join(', '), 500)}.`;
  return [{ code: 'INPUT_COERCED', message }];
}
