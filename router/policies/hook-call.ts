import type { Policy } from '../../contracts/policies/policy.js';
import { Attachment } from '../pipeline/attachment.js';
import { ancestryOf, type Call, primaryOf } from '../pipeline/call.js';
import { matchesOf } from './matches.js';

export type HookPhase = 'before' | 'after';

/** Marks the call of a hook with the name of its policy. Only the router can set it. */
export const HOOK_OF = new Attachment<string>();

/** No policy applies to a hook's own call, nor to a fallback that answers for it. */
export function isHookCall(call: Call): boolean {
  const primary = primaryOf(call);
  return primary ? isHookCall(primary) : HOOK_OF.of(call) !== undefined;
}

/**
 * The policies that hand this call to a hook, in order. The calls that a hook makes skip the hooks of its
 * own policy, which would never end. Every other policy and action holds for them.
 */
export function hookedBy(call: Call, phase: HookPhase): Policy[] {
  // A shadow copies a call that has passed its hooks, and nobody gets its answer.
  if (call.isShadow) return [];

  const running = ancestryOf(call).map((it) => HOOK_OF.of(it));

  return matchesOf(call).flatMap(({ policy }) =>
    policy[phase] && !running.includes(policy.name) ? policy : [],
  );
}

/** Each input that a `before` hook has replaced. */
export const REPLACED_INPUT = new Attachment<unknown>();
