import type { Failure, Warning } from '../answer.js';
import type { Manifest } from '../manifest.js';
import { compileWithDefaults } from '../schema/defaults.js';
import { type Problem, problemsFrom } from '../schema/problems.js';
import { inputFailure } from './failure.js';
import { mendQuotedValues } from './mend.js';
import { brokenRules, truncateFields } from './rules.js';

/** Completes and mends the input in place, adding to `warnings` whatever it changed. */
export type InputCheck = (input: unknown, warnings: Warning[]) => Failure | undefined;

export function inputCheck(manifest: Manifest): InputCheck {
  const { input_schema: schema, input_rules: rules } = manifest;
  const validate = compileWithDefaults(schema);

  return (input, warnings) => {
    let problems: Problem[] = [];

    if (rules) warnings.push(...truncateFields(input, rules));

    if (!validate(input)) {
      warnings.push(...mendQuotedValues(input, validate));
      problems = problemsFrom(validate.errors, schema);
    }

    if (rules) {
      const reported = new Set(problems.map(({ field }) => field));
      const broken = brokenRules(input, rules, Date.now());
      problems = problems.concat(broken.filter(({ field }) => !reported.has(field)));
    }

    return problems.length > 0 ? inputFailure(problems) : undefined;
  };
}
