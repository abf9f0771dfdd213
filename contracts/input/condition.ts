import { pathText } from '../../util/json.js';
import { condition, conditionFault, type Expression, expression } from '../cel/expression.js';
import { timestampAt } from '../cel/time.js';
import { Caller } from '../messages/user.js';
import { didYouMean } from '../names.js';
import { valueAt } from '../schema/walk.js';
import type { InputDescription } from './contract.js';
import { withDecimals } from './decimals.js';
import { guardView, withServiceDefaults } from './guard-view.js';

const CALLER_FIELDS = Object.keys(Caller.properties);

/** Whether a condition holds, or why nobody can tell. The reason names fields, and never their values. */
export type Truth = boolean | { doubt: string };

export type CallCondition = (
  skill: InputDescription,
  input: unknown,
  caller: Partial<Caller>,
) => Truth;

/** The paths below `input` that an expression reads or looks for, each starting with `input`. */
export const inputPathsOf = ({ reads, sought }: Expression) =>
  [...reads, ...sought].filter(([variable]) => variable === 'input');

/** What is wrong with a condition on a call, if anything. */
export function callConditionFault(text: string): string | undefined {
  const fault = conditionFault(text, ['input', 'caller', 'now']);
  if (fault) return fault;

  const [, unknown] =
    expression(text).reads.find(
      ([variable, field]) => variable === 'caller' && field && !CALLER_FIELDS.includes(field),
    ) ?? [];
  return unknown && `caller has no ${unknown}${didYouMean(unknown, CALLER_FIELDS)}`;
}

/**
 * A condition over `input`, `caller` and `now`. It takes an input that has been checked, and judges it
 * as the skill will use it, so that no default, alias or JSON text takes a call past it.
 */
export function callCondition(text: string): CallCondition {
  const holds = condition(text);
  const parsed = expression(text);
  const fields = inputPathsOf(parsed).map((path) => path.slice(1));

  function whyUndecided(scope: object): string {
    const missing = parsed.reads.find((path) => valueAt(scope, path) === undefined);
    return missing
      ? `${pathText(missing)} is missing`
      : 'a value is not of the kind that it expects, or it takes too long';
  }

  return (skill, sent, caller) => {
    const input = fields.length > 0 ? withDecimals(skill, sent) : sent;
    const now = timestampAt(Date.now());
    const filled = withServiceDefaults(skill, input);
    const { completed, doubts } = guardView(skill, input, fields);
    if (doubts[0]) return { doubt: `the service may read ${doubts[0].field} in another way` };

    const scope = { input: filled, caller, now };
    const truth = holds(scope);
    if (truth === undefined) return { doubt: whyUndecided(scope) };

    // `has` may answer differently before the defaults, or with an object from a factory.
    return (
      truth || [input, completed].some((it) => it !== filled && holds({ ...scope, input: it }))
    );
  };
}
