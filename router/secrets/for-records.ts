import { ancestryOf, type Call, type History } from '../pipeline/call.js';
import { Mask } from './mask.js';
import { secretsOf, withSecrets } from './secrets.js';

/** For each call of an agent, the values that the calls below it have bound or marked as sensitive. */
const secretsBelow = new WeakMap<History, Mask>();

/** Maps a set of values to the agent's call that has it, so that the steps of a loop do not add it again. */
const noted = new WeakMap<object, History>();

const rootOf = (call: Call) => (ancestryOf(call)[0] ?? call).history;

/** A step or a nested call may return what it has bound, and its caller may pass that on. */
export function noteForRecords(call: Call, values: ReadonlySet<string> | string[]): void {
  const root = rootOf(call);
  if (noted.get(values) === root) return;
  noted.set(values, root);

  const mask = secretsBelow.get(root) ?? new Mask([]);

  mask.add(values);
  if (mask.secrets.size > 0) secretsBelow.set(root, mask);
}

/** A copy of an agent's call that also has the secrets of the calls below it. */
export function withSecretsBelow(call: Call): Call {
  const below = call.parent ? undefined : secretsBelow.get(call.history);
  return below ? withSecrets(call, { values: [...below.secrets] }) : call;
}

/** The masks for the call's own secrets, and for those of the other calls under the same agent's call. */
export const secretMasksOf = (call: Call) =>
  [secretsOf(call)?.all, secretsBelow.get(rootOf(call))].filter((it) => it !== undefined);

/** A value of a call as events and the audit record may hold it, since these are not encrypted. */
export const withoutUserValues = <Value>(call: Call, value: Value): Value =>
  secretMasksOf(call).reduce((it, mask) => mask.json(it), value);
