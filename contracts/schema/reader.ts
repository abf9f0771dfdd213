import type { Static, TSchema } from '@sinclair/typebox';
import type { Outcome } from '../answer.js';
import { type ErrorCode, failure } from '../errors.js';
import { compile, type Validator } from './compile.js';
import { describeProblems, problemsFrom } from './problems.js';

export type Reader<Value> = (value: unknown) => Outcome<Value>;

/** Turns an unknown value into a typed one, or into a failure that names each wrong field. */
export function reader<Shape extends TSchema>(
  schema: Shape,
  whole: string,
  code: ErrorCode = 'REQUEST_INVALID',
): Reader<Static<Shape>> {
  let validate: Validator | undefined;

  return (value) => {
    validate ??= compile(schema);
    if (validate(value)) return { ok: true, data: value as Static<Shape> };

    return failure(code, describeProblems(problemsFrom(validate.errors, schema), whole));
  };
}
