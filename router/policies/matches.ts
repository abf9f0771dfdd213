import { expression } from '../../contracts/cel/expression.js';
import { callCondition, inputPathsOf, type Truth } from '../../contracts/input/condition.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { AUDIT_LEVELS } from '../../contracts/messages/audit-level.js';
import { callerOf } from '../../contracts/messages/user.js';
import { finderOf } from '../../contracts/policies/finders.js';
import type { Search } from '../../contracts/policies/mask.js';
import { actionsOf, type Policy } from '../../contracts/policies/policy.js';
import { AUDIT_LEVEL } from '../audit/level.js';
import { Attachment } from '../pipeline/attachment.js';
import type { Call } from '../pipeline/call.js';

/** A policy that applies to a call. */
export interface Match {
  readonly policy: Policy;
  /** Why its condition could not be decided, if it could not. */
  readonly doubt: string | undefined;
  readonly searches: readonly Search[];
}

export const MATCHES = new Attachment<readonly Match[]>();

export const matchesOf = (call: Call): readonly Match[] => MATCHES.of(call) ?? [];

const NO_POLICY: readonly Policy[] = [];

/** The policies that want a person to approve the call. */
export const askingPolicies = (call: Call): readonly Policy[] =>
  MATCHES.of(call)?.flatMap(({ policy }) => (policy.confirm ? policy : [])) ?? NO_POLICY;

function compile(policy: Policy) {
  const { name, when, mask = [] } = policy;

  return {
    holds: when === undefined ? undefined : callCondition(when),
    readsInput: when !== undefined && inputPathsOf(expression(when)).length > 0,
    searches: mask.map((rule) => ({ policy: name, find: finderOf(rule) })),
  };
}

const compiled = new WeakMap<Policy, ReturnType<typeof compile>>();

function compiledOf(policy: Policy) {
  const known = compiled.get(policy) ?? compile(policy);
  compiled.set(policy, known);
  return known;
}

export const readsInput = (policy: Policy): boolean => compiledOf(policy).readsInput;

export const searchesOf = (policy: Policy): readonly Search[] => compiledOf(policy).searches;

/** Stands for an input that has failed its check. */
export const INVALID_INPUT = Symbol('invalid input');

/** The policies whose conditions hold for a checked input, or cannot be decided. */
export function match(
  policies: readonly Policy[],
  manifest: Manifest,
  input: unknown,
  call: Call,
): Match[] {
  const caller = callerOf(call);

  function truthOf(policy: Policy): Truth {
    const { holds, readsInput } = compiledOf(policy);
    if (!holds) return true;
    if (!readsInput) return holds(manifest, {}, caller);

    return input === INVALID_INPUT
      ? { doubt: 'the input is invalid' }
      : holds(manifest, input, caller);
  }

  return policies.flatMap((policy) => {
    const truth = truthOf(policy);
    if (truth === false) return [];

    const doubt = truth === true ? undefined : truth.doubt;
    return { policy, doubt, searches: searchesOf(policy) };
  });
}

/** For a policy that is known to apply, since it did to an earlier call. */
export const sureMatch = (policy: Policy): Match => ({
  policy,
  doubt: undefined,
  searches: searchesOf(policy),
});

/** A copy of the call that has these matches, and the highest audit level that they set. */
export function withMatches(call: Call, matches: readonly Match[]): Call {
  if (call.op === 'dry_run') {
    call.history.policies = matches.map(({ policy }) => ({
      name: policy.name,
      actions: actionsOf(policy),
    }));
  }

  // A condition that cannot be decided must not take a call off the record.
  const level = AUDIT_LEVELS.findLast((it) =>
    matches.some(({ policy, doubt }) => policy.audit === it && (!doubt || it === 'full')),
  );
  return MATCHES.attach(level ? AUDIT_LEVEL.attach(call, level) : call, matches);
}
