import type { JsonObject } from '../../util/json.js';
import { failure, messageOf } from '../errors.js';
import { limited } from '../time-limit.js';
import { compile } from './compile.js';
import {
  type Path,
  passesOf,
  pathOf,
  pathsTestedWithIn,
  readsOf,
  sourcesOf,
} from './expression-tree.js';
import { checkLiterals } from './literals.js';
import { parse, VARIABLES } from './syntax.js';

export type { Path };

/** A piece of CEL, which can compute and nothing else. */
export interface Expression {
  readonly text: string;
  /** Set if the whole expression is just a path, such as `input.order.id`. */
  readonly path: Path | undefined;
  /** Every path that it reads, as far as its text shows. */
  readonly reads: readonly Path[];
  /** The paths whose values can be part of its result. They may have `ANY_STEP`. */
  readonly sources: readonly Path[];
  /**
   * The paths that it tests with `in`: `'id' in input.order` gives `input.order.id`. Each is a
   * field, unless the right side is a list.
   */
  readonly sought: readonly Path[];
  /** Its CEL type, which is `dyn` if that depends on the values. */
  readonly type: string;
  readonly passes: number;
  /** Gives a CEL value. Throws if it cannot, as when a field is missing. */
  evaluate(scope: JsonObject): unknown;
  /**
   * Throws for a pattern or time literal that can never work. It is separate from parsing, so that
   * a manifest that is already stored still loads, and fails only when that literal is evaluated.
   */
  checkLiterals(): void;
}

const NAMES = new Map(VARIABLES.map((name) => [name, [name]]));

const MOST_QUICK_PASSES = 100;

export const firstLineOf = (error: unknown) => messageOf(error).split('\n', 1).join();

function withHint(error: unknown): unknown {
  const message = firstLineOf(error);
  const hint =
    "input is the call's, caller who made it, user the session's, and task.<id> a step's result";

  return message.startsWith('Unknown variable') ? new Error(`${message} (${hint})`) : error;
}

/** Throws if the text is not sound CEL. */
export function expression(text: string): Expression {
  try {
    const { ast, type } = parse(text);

    return {
      text,
      type,
      path: pathOf(ast, NAMES),
      reads: readsOf(ast, NAMES),
      sources: sourcesOf(ast, NAMES),
      sought: pathsTestedWithIn(ast, NAMES),
      passes: passesOf(ast),
      evaluate: compile(ast),
      checkLiterals: () => checkLiterals(ast),
    };
  } catch (error) {
    throw withHint(error);
  }
}

/**
 * Whether the expressions need a time limit, which costs more than a plain expression does. If in
 * doubt, it says yes.
 */
export const mayBeSlow = (expressions: Expression[]): boolean =>
  expressions.reduce((sum, { passes }) => sum + passes, 0) > MOST_QUICK_PASSES;

export const tooSlow = () =>
  failure('PAYLOAD_TOO_LARGE', "This skill's expressions take too long on these values.");

/** What is wrong with a condition, if anything. */
export function conditionFault(text: string, variables = VARIABLES): string | undefined {
  try {
    const { type, reads, checkLiterals } = expression(text);
    checkLiterals();

    const [forbidden] = reads.find(([name = '']) => !variables.includes(name)) ?? [];
    if (forbidden) return `it cannot read ${forbidden}`;
    return type === 'bool' || type === 'dyn' ? undefined : `it gives a ${type}`;
  } catch (error) {
    return firstLineOf(error);
  }
}

/** Gives undefined where it cannot tell, as when a field is missing or it takes too long. */
export function condition(text: string): (scope: JsonObject) => boolean | undefined {
  const parsed = expression(text);
  const evaluate = mayBeSlow([parsed]) ? limited(parsed.evaluate, tooSlow) : parsed.evaluate;

  return (scope) => {
    try {
      const result = evaluate(scope);
      return typeof result === 'boolean' ? result : undefined;
    } catch {
      return undefined;
    }
  };
}
