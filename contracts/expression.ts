import { type ASTNode, Environment } from '@marcbachmann/cel-js';
import { messageOf } from './errors.js';
import type { JsonObject } from './json.js';

/** A variable, and the fields and items below it. */
export type Path = readonly string[];

/** A piece of CEL, which can compute and nothing else. */
export interface Expression {
  readonly text: string;
  /** Set if the expression is no more than this. */
  readonly path: Path | undefined;
  /** All that it reads, as far as its text tells. */
  readonly reads: readonly Path[];
  /** Its CEL type, which is `dyn` if that depends on the values. */
  readonly type: string;
  /** Throws if it cannot, as when a field is missing. */
  evaluate(scope: JsonObject): unknown;
}

const VARIABLES = ['input', 'user', 'task', 'item', 'index', 'error'];

const ARITHMETIC: Record<string, (a: number, b: number) => number> = {
  '+': (a, b) => a + b,
  '-': (a, b) => a - b,
  '*': (a, b) => a * b,
  '/': (a, b) => a / b,
};

const cel = new Environment({ homogeneousAggregateLiterals: false });
for (const name of VARIABLES) cel.registerVariable(name, 'dyn');

// JSON has one kind of number, which CEL takes for a double and would not multiply by `2`.
for (const [sign, calculate] of Object.entries(ARITHMETIC)) {
  const mixed = (a: number | bigint, b: number | bigint) => calculate(Number(a), Number(b));
  cel.registerOperator(`double ${sign} int: double`, mixed);
  cel.registerOperator(`int ${sign} double: double`, mixed);
}

function pathOf(node: ASTNode): Path | undefined {
  if (node.op === 'id') return VARIABLES.includes(node.args) ? [node.args] : undefined;
  if (node.op !== '.' && node.op !== '[]') return undefined;

  const [whole, part] = node.args;
  const step = typeof part === 'string' ? part : part.op === 'value' ? `${part.args}` : undefined;
  const above = pathOf(whole);
  return above && step !== undefined ? [...above, step] : undefined;
}

function readsOf(part: unknown): Path[] {
  if (Array.isArray(part)) return part.flatMap(readsOf);
  if (typeof part !== 'object' || part === null || !('op' in part)) return [];

  const path = pathOf(part as ASTNode);
  return path ? [path] : readsOf((part as ASTNode).args);
}

export const firstLineOf = (error: unknown) => messageOf(error).split('\n', 1).join();

/** Throws if the text is not sound CEL. */
export function expression(text: string): Expression {
  const evaluate = cel.parse(text);
  const { valid, type = 'dyn', error } = evaluate.check();
  if (!valid) throw error;

  return { text, path: pathOf(evaluate.ast), reads: readsOf(evaluate.ast), type, evaluate };
}

/** What is wrong with a condition, if anything. */
export function conditionFault(text: string, variables = VARIABLES): string | undefined {
  try {
    const { type, reads } = expression(text);
    const [stranger] = reads.find(([name = '']) => !variables.includes(name)) ?? [];

    if (stranger) return `it cannot read ${stranger}`;
    return type === 'bool' || type === 'dyn' ? undefined : `it gives a ${type}`;
  } catch (error) {
    return firstLineOf(error);
  }
}

/** Gives undefined where it cannot tell, as when a field is missing. */
export function condition(text: string): (input: unknown) => boolean | undefined {
  const { evaluate } = expression(text);

  return (input) => {
    try {
      const result = evaluate({ input });
      return typeof result === 'boolean' ? result : undefined;
    } catch {
      return undefined;
    }
  };
}
