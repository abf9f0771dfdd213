import type { Failure } from '../answer.js';
import { failure } from '../errors.js';
import { describeProblems, listed, type Problem } from '../schema/problems.js';

function codeFor(problems: Problem[]) {
  if (problems.some(({ kind }) => kind === 'missing')) return 'INPUT_MISSING_FIELD';
  if (problems.every(({ kind }) => kind === 'out_of_range')) return 'INPUT_OUT_OF_RANGE';
  return 'INPUT_INVALID_FORMAT';
}

export const inputFailure = (problems: Problem[]): Failure =>
  failure(codeFor(problems), describeProblems(problems, 'the input'), {
    details: { fields: listed(problems) },
  });
