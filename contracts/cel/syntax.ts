import { createRequire } from 'node:module';
import type * as Cel from '@marcbachmann/cel-js';
import { SIGNS } from './doubles.js';

// The library parses an expression and checks its types. Its evaluator is not used: it has
// JavaScript's patterns, dates and text indexes, and no way to replace them or to keep long numbers.

export const VARIABLES = ['input', 'user', 'task', 'item', 'index', 'error', 'caller', 'now'];

let checker: Cel.Environment | undefined;

/** Loads the library, which most processes never need. It uses `require`, since `parse` is synchronous. */
function createChecker(): Cel.Environment {
  const { Environment }: typeof Cel = createRequire(import.meta.url)('@marcbachmann/cel-js');
  const environment = new Environment({ homogeneousAggregateLiterals: false });
  const neverRun = () => undefined;

  for (const name of VARIABLES)
    environment.registerVariable(name, name === 'now' ? 'google.protobuf.Timestamp' : 'dyn');
  for (const sign of SIGNS) {
    environment.registerOperator(`double ${sign} int: double`, neverRun);
    environment.registerOperator(`int ${sign} double: double`, neverRun);
  }
  environment.registerOperator('double % double: double', neverRun);
  environment.registerFunction('matches(string, string): bool', neverRun);
  return environment;
}

/** The tree of an expression and its CEL type. Throws if the text is not sound CEL. */
export function parse(text: string): { ast: Cel.ASTNode; type: string } {
  checker ??= createChecker();
  const parsed = checker.parse(text);
  const { valid, type = 'dyn', error } = parsed.check();

  if (!valid) throw error;
  return { ast: parsed.ast, type };
}
