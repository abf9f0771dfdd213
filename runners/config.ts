import { SetupError } from '../contracts/errors.js';
import { isObject, type JsonObject } from '../contracts/json.js';

/** `${VAR}` or `${VAR:-default}`; `$${` stands for a literal `${`. */
const PLACEHOLDER = /\$\$\{|\$\{(\w+)(?::-([^}]*))?\}/g;

/**
 * Fills in the environment variables in a manifest's field, and lists the values that they gave.
 * Those are never expanded again, and stay on the runner.
 */
export function resolveVariables<Value>(field: string, written: Value) {
  const missing = new Set<string>();
  const values: string[] = [];

  function fill(_placeholder: string, name?: string, fallback?: string): string {
    if (name === undefined) return '${';

    const value = fallback === undefined ? process.env[name] : process.env[name] || fallback;
    if (value === undefined) missing.add(name);
    else if (value !== fallback) values.push(value);
    return value ?? '';
  }

  function resolve(value: unknown): unknown {
    if (typeof value === 'string') return value.replace(PLACEHOLDER, fill);
    if (Array.isArray(value)) return value.map(resolve);
    if (!isObject(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, resolve(inner)]));
  }

  const resolved = resolve(written) as Value;
  if (missing.size > 0) {
    throw new SetupError(`${field} needs ${[...missing].join(', ')} in the runner's environment`);
  }
  return { resolved, values };
}

export const resolveConfig = (config: JsonObject = {}): JsonObject =>
  resolveVariables('config', config).resolved;
