import { isObject } from '../../util/json.js';
import { messageOf } from '../errors.js';
import { callConditionFault } from '../input/condition.js';
import { reader } from '../schema/reader.js';
import { listIn } from '../schema/walk.js';
import { finderOf } from './finders.js';
import { ACTIONS, actionsOf, type MaskRule, Policy } from './policy.js';

const readPolicy = reader(Policy, 'the policy');

function maskFault(rule: MaskRule): string | undefined {
  try {
    finderOf(rule);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

function* faultsOf(value: unknown): Generator<string> {
  // A manifest's `confirm` takes a condition, so this mistake is an easy one.
  if (isObject(value) && typeof value.confirm === 'string')
    return yield 'confirm: expected true. The condition goes in when';

  const read = readPolicy(value);
  if (!read.ok) return yield read.error.message;

  const policy = read.data;
  const actions = actionsOf(policy);
  if (actions.length === 0) yield `it does nothing. Give it one of ${ACTIONS.join(', ')}`;

  const idle = policy.deny && actions.find((it) => it !== 'deny' && it !== 'audit');
  if (idle) yield `${idle}: it would never act, since deny refuses the same calls`;

  if (policy.owner && !policy.before && !policy.after)
    yield 'owner: it names the owner of a before or after skill, and there is none';

  const badCondition = policy.when && callConditionFault(policy.when);
  if (badCondition) yield `when: ${badCondition}`;

  for (const [at, rule] of (policy.mask ?? []).entries()) {
    const fault = maskFault(rule);
    if (fault) yield `mask[${at}].pattern: ${fault}`;
  }
}

/** The first fault in a list of policies, with the name of its policy and field. */
export function policiesFault(policies: unknown): string | undefined {
  const names = new Set<unknown>();

  for (const [at, policy] of listIn(policies).entries()) {
    const name = isObject(policy) ? policy.name : undefined;
    const [fault] = names.has(name) ? ['name: an earlier policy has it too'] : faultsOf(policy);

    if (fault)
      return `policies[${at}]${typeof name === 'string' ? ` (${name.slice(0, 64)})` : ''}: ${fault}`;
    names.add(name);
  }
  return undefined;
}
