import { expression } from '../contracts/cel/expression.js';
import { expressionsIn, parseTemplate, render } from '../contracts/workflow/template.js';
import type { Step, StepCall, Workflow } from '../contracts/workflow/workflow.js';
import { isObject } from '../util/json.js';
import { toJson } from '../util/json-text.js';
import { clip } from '../util/text.js';
import type { Scope } from './scope.js';

const MOST_INPUT_CHARACTERS = 300;

type IsKnown = (path: readonly string[]) => boolean;

const isKnownAtFirst: IsKnown = ([variable = '']) => ['input', 'user', 'caller'].includes(variable);

/** Fills in what is known before any step has run, and leaves the other placeholders as they are. */
function filled(source: unknown, scope: Scope, isKnown: IsKnown): unknown {
  if (Array.isArray(source)) return source.map((it) => filled(it, scope, isKnown));
  if (isObject(source)) {
    return Object.fromEntries(
      Object.entries(source).map(([key, it]) => [key, filled(it, scope, isKnown)]),
    );
  }

  try {
    const template = parseTemplate(source);
    const canFill = expressionsIn(template).every(({ reads }) => reads.every(isKnown));
    return canFill ? render(template, scope) : source;
  } catch {
    return source;
  }
}

function decided(when: string, scope: Scope, isKnown: IsKnown): unknown {
  try {
    const { reads, evaluate } = expression(when);
    return reads.every(isKnown) ? evaluate(scope) : undefined;
  } catch {
    return undefined;
  }
}

const indented = (lines: string[]) => lines.map((line) => `  ${line}`);

/** What a run would do, a line for each step. Nothing is called. */
export function planOf(
  { steps }: Workflow,
  scope: Scope,
  isKnown = isKnownAtFirst,
): { summary: string; plan: string[] } {
  const shown = (source: unknown) =>
    clip(toJson(filled(source, scope, isKnown)) ?? 'nothing', MOST_INPUT_CHARACTERS);
  const callText = ({ skill, input = {} }: Partial<StepCall>) => `${skill} ${shown(input)}`;
  const under = (heading: string, inner: Step[] = []) =>
    inner.length > 0 ? [heading, ...indented(inner.flatMap(linesOf))] : [];

  function actionOf(step: Step): string[] {
    const { id, skill, steps, parallel, fail, undo } = step;

    if (steps) return under('in order:', steps);
    if (parallel) return under('at once:', parallel);
    if (fail) return [`fail with ${fail.code}`];
    if (!skill) return [`${id} = ${shown(step.value)}`];
    return [`${id} = ${callText(step)}`, ...indented(undo ? [`to undo: ${callText(undo)}`] : [])];
  }

  function linesOf(step: Step): string[] {
    const { when, for_each, on_error, else: otherwise = [] } = step;

    const heading = `on ${on_error?.codes?.join(' or ') ?? 'an error'}:`;
    const once = [...actionOf(step), ...indented(under(heading, on_error?.steps))];
    const lines =
      'for_each' in step ? [`for each of ${shown(for_each)}:`, ...indented(once)] : once;

    const holds = when ? decided(when, scope, isKnown) : true;
    if (typeof holds === 'boolean') return holds ? lines : otherwise.flatMap(linesOf);
    return [`when ${when}:`, ...indented(lines), ...under('else:', otherwise)];
  }

  const plan = steps.flatMap(linesOf);
  return { summary: plan.join('\n'), plan };
}
