import { SetupError } from '../contracts/errors.js';
import { isObject, type JsonObject } from '../contracts/json.js';

/** `${VAR}` or `${VAR:-default}`; `$${` stands for a literal `${`. */
const PLACEHOLDER = /\$\$\{|\$\{(\w+)(?::-([^}]*))?\}/g;

/** Fills in environment variables. What they hold is never expanded again, and stays on the runner. */
export function resolveConfig(config: JsonObject = {}): JsonObject {
  const missing = new Set<string>();

  function fill(_placeholder: string, name?: string, fallback?: string): string {
    if (name === undefined) return '${';

    const value = fallback === undefined ? process.env[name] : process.env[name] || fallback;
    if (value === undefined) missing.add(name);
    return value ?? '';
  }

  function resolve(value: unknown): unknown {
    if (typeof value === 'string') return value.replace(PLACEHOLDER, fill);
    if (Array.isArray(value)) return value.map(resolve);
    if (!isObject(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, resolve(inner)]));
  }

  const resolved = resolve(config) as JsonObject;
  if (missing.size > 0) {
    throw new SetupError(`config needs ${[...missing].join(', ')} in the runner's environment`);
  }
  return resolved;
}
