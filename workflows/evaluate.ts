import { type Expression, expression } from '../contracts/expression.js';
import { parseTemplate, render, type Template } from '../contracts/template.js';
import { faulty } from './halt.js';
import type { Scope } from './ports.js';

/** Parses each template and condition of a workflow once. What cannot be evaluated halts its step. */
export class Evaluator {
  readonly #templates = new Map<unknown, Template>();
  readonly #conditions = new Map<string, Expression>();

  fill(source: unknown, scope: Scope, label: string): unknown {
    const template = this.#templates.get(source) ?? parseTemplate(source);
    this.#templates.set(source, template);

    try {
      return render(template, scope);
    } catch (error) {
      throw faulty(label, error);
    }
  }

  holds(text: string, scope: Scope, label: string): boolean {
    const condition = this.#conditions.get(text) ?? expression(text);
    this.#conditions.set(text, condition);

    try {
      const result = condition.evaluate(scope);
      if (typeof result === 'boolean') return result;
      throw new Error('it gives neither true nor false');
    } catch (error) {
      throw faulty(label, `The condition "${text}" cannot be decided: ${(error as Error).message}`);
    }
  }
}
