import type { Failure, Outcome } from './answer.js';
import { failure, isCatalogued } from './errors.js';
import { isObject } from './json.js';
import type { Manifest } from './manifest.js';
import { compile } from './schema/compile.js';
import { describeProblems, problemsFrom } from './schema/problems.js';
import { type Shape, shapeOf } from './schema/shape.js';

function dropUndeclared(value: unknown, shape: Shape): void {
  if (shape.parts.length === 0) return;

  if (Array.isArray(value)) {
    value.forEach((item, index) => {
      if (typeof item === 'object') dropUndeclared(item, shape.item(index));
    });
  } else if (isObject(value)) {
    for (const key of Object.keys(value)) {
      if (!shape.allows(key)) delete value[key];
      else if (typeof value[key] === 'object') dropUndeclared(value[key], shape.field(key));
    }
  }
}

function undeclaredError({ error }: Failure): Failure {
  const message = `${error.message} (The code ${error.code} is not among the manifest's errors.)`;
  return failure('EXECUTION_ERROR', message, { retryable: false });
}

/**
 * Holds what a skill gave to its contract. Output loses, in place, the fields that its schema does
 * not declare, and is then checked. A dry run's account is free in form.
 */
export function outputCheck(manifest: Manifest): (outcome: Outcome, dryRun?: boolean) => Outcome {
  const { output_schema: schema, errors = [] } = manifest;
  const contract = schema && { schema, validate: compile(schema), shape: shapeOf(schema) };

  return (outcome, dryRun) => {
    if (!outcome.ok) {
      const { code } = outcome.error;
      // A workflow passes on the codes of its steps.
      const isDeclared = isCatalogued(code) || errors.includes(code) || manifest.workflow;
      return isDeclared ? outcome : undeclaredError(outcome);
    }
    if (!contract || dryRun) return outcome;

    dropUndeclared(outcome.data, contract.shape);
    if (contract.validate(outcome.data)) return outcome;

    const problems = problemsFrom(contract.validate.errors, contract.schema);
    const message = `The skill's output breaks its contract. ${describeProblems(problems, 'the output')}`;
    return failure('OUTPUT_INVALID', message);
  };
}
