import { condition } from '../../contracts/expression.js';
import type { Manifest } from '../../contracts/manifest.js';

const conditions = new WeakMap<Manifest, ReturnType<typeof condition>>();

/** A condition that cannot be decided asks a person. */
export function needsApproval(manifest: Manifest, input: unknown): boolean {
  const { confirm = false } = manifest;
  if (typeof confirm === 'boolean') return confirm;

  const holds = conditions.get(manifest) ?? condition(confirm);
  conditions.set(manifest, holds);
  return holds(input) !== false;
}
