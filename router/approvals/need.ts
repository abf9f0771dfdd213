import { type CallCondition, callCondition } from '../../contracts/input/condition.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { callerOf } from '../../contracts/messages/user.js';
import type { Call } from '../pipeline/call.js';
import type { PolicyLookup } from '../policies/policies.js';

const conditions = new WeakMap<Manifest, CallCondition>();

/** Whether the manifest's own `confirm` asks about this input. A condition that cannot be decided does. */
export function needsApproval(manifest: Manifest, input: unknown, call: Call): boolean {
  const { confirm = false } = manifest;
  if (typeof confirm === 'boolean') return confirm;

  const holds = conditions.get(manifest) ?? callCondition(confirm);
  conditions.set(manifest, holds);
  return holds(manifest, input, callerOf(call)) !== false;
}

/** Whether any call of this version may need approval, by its manifest or by a policy. */
export const mayNeedApproval = ({ name, confirm }: Manifest, policies: PolicyLookup): boolean =>
  Boolean(confirm) || policies.covering(name).some((it) => it.confirm);
