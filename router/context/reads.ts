import type { Manifest } from '../../contracts/manifest/manifest.js';
import { expressionsIn, parseTemplate } from '../../contracts/workflow/template.js';
import type { JsonObject } from '../../util/json.js';
import { readsOf } from '../../workflows/reads.js';
import type { Call } from '../pipeline/call.js';

/** Some keys of a zone, or all of them, as for an expression such as `user[input.key]`. */
export type Keys = readonly string[] | 'all';

/** The keys of the user zone and of the task that a call can read. */
export interface Reads {
  user: Keys;
  task: readonly string[];
}

export const includes = (keys: Keys, key: string) => keys === 'all' || keys.includes(key);

export const isEmpty = (keys: Keys) => keys !== 'all' && keys.length === 0;

export function pick<Value>(values: Record<string, Value>, keys: Keys): Record<string, Value> {
  return Object.fromEntries(Object.entries(values).filter(([key]) => includes(keys, key)));
}

export function omit(values: JsonObject, keys: Keys): JsonObject {
  return Object.fromEntries(Object.entries(values).filter(([key]) => !includes(keys, key)));
}

function userKeysIn(paths: readonly (readonly string[])[]): Keys {
  const keys = paths.filter(([zone]) => zone === 'user').map(([, key]) => key);
  return keys.every((key) => key !== undefined) ? [...new Set(keys)] : 'all';
}

const known = new WeakMap<Manifest, { bound: Keys; inWorkflow: Keys }>();

/** The keys of the user zone that a manifest's `bind` reads, and those that its workflow reads. */
export function userKeysOf(manifest: Manifest) {
  const { bind = {}, workflow } = manifest;
  const keys = known.get(manifest) ?? {
    bound: userKeysIn(expressionsIn(parseTemplate(bind)).flatMap(({ reads }) => reads)),
    inWorkflow: workflow ? userKeysIn(readsOf(workflow)) : [],
  };

  known.set(manifest, keys);
  return keys;
}

/**
 * All that a call of this version can read, itself or through the skills that are `reachableFrom` it.
 * The call's own `bind` does not count, since those values are part of its input.
 */
export function reachableReads(root: Manifest, below: Manifest[]): Reads {
  const user = [
    userKeysOf(root).inWorkflow,
    ...below.map(userKeysOf).flatMap(({ bound, inWorkflow }) => [bound, inWorkflow]),
  ];

  return {
    user: user.includes('all') ? 'all' : [...new Set(user.flat())],
    task: [...new Set([root, ...below].flatMap(({ context }) => context?.reads ?? []))],
  };
}

/** The session and the task, for a skill whose nested calls could read their context. */
export const zoneIdsOf = ({ skill, request }: Call) =>
  skill?.manifest.calls ? [request.session_id, request.task_id] : undefined;
