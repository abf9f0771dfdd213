import { ancestryOf, type Call, type History } from '../pipeline/call.js';
import { Secrets, secretsOf } from './secrets.js';

/** What the calls below an agent's call have bound so far, by the history of the agent's call. */
const boundBelow = new WeakMap<History, Secrets>();

const rootOf = (call: Call) => (ancestryOf(call)[0] ?? call).history;

/** A step or a nested call may return what it has bound, and its caller may pass that on. */
export function noteForRecords(call: Call, { values }: Secrets): void {
  const root = rootOf(call);
  const known = boundBelow.get(root)?.values ?? new Set<string>();

  if ([...values].some((it) => !known.has(it)))
    boundBelow.set(root, new Secrets({ values: [...known, ...values], sensitive: [] }));
}

/** A value of a call as events and the audit record may hold it, since these are not encrypted. */
export function withoutUserValues(call: Call, value: unknown): unknown {
  const shown = secretsOf(call)?.all.json(value) ?? value;
  return boundBelow.get(rootOf(call))?.all.json(shown) ?? shown;
}
