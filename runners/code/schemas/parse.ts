import type { StandardSchemaV1 } from '@standard-schema/spec';
import type { Outcome } from '../../../contracts/answer.js';
import { failure } from '../../../contracts/errors.js';
import { listed, type Problem } from '../../../contracts/schema/problems.js';
import { pathText } from '../../../util/json.js';
import { clip } from '../../../util/text.js';
import type { LibrarySchema } from './library.js';

type Issue = StandardSchemaV1.Issue;

interface ZodParser {
  safeParseAsync?(value: unknown): Promise<{ data?: unknown; error?: { issues: Issue[] } }>;
}

async function parse(
  schema: LibrarySchema & ZodParser,
  value: unknown,
): Promise<StandardSchemaV1.Result<unknown>> {
  const { vendor, validate } = schema['~standard'];
  if (vendor !== 'zod' || !schema.safeParseAsync) return validate(value);

  // zod's `validate` starts over when it meets an async refinement, and so would run it twice.
  const { data, error } = await schema.safeParseAsync(value);
  return error ? { issues: error.issues } : { value: data };
}

/** Valibot ends its own messages with the value, which the mesh keeps out of errors. */
const QUOTED_VALUE = /^(Invalid .*?)(: Received| but received) .*$/s;

function toProblem({ message, path = [] }: Issue): Problem {
  const steps = Array.from(path, (step) => String(typeof step === 'object' ? step.key : step));
  const expected = clip(message.replace(QUOTED_VALUE, '$1'), 1000);
  return { field: pathText(steps), kind: 'invalid', expected };
}

const inWords = (problems: Problem[], whole: string) =>
  problems.map(({ field, expected }) => `${field || whole}: ${expected}`).join('; ');

/** Applies the refinements and transforms that a router could not. Rejects if one of them throws. */
export async function parseInput(schema: LibrarySchema, input: unknown): Promise<Outcome> {
  const result = await parse(schema, input);
  if (!result.issues) return { ok: true, data: result.value };

  const fields = listed(Array.from(result.issues, toProblem));
  return failure('INPUT_INVALID_FORMAT', inWords(fields, 'the input'), { details: { fields } });
}

export async function parseOutput(schema: LibrarySchema, output: unknown): Promise<Outcome> {
  const result = await parse(schema, output);
  if (!result.issues) return { ok: true, data: result.value };

  const problems = inWords(listed(Array.from(result.issues, toProblem)), 'the output');
  return failure('OUTPUT_INVALID', `The skill's output breaks its contract. ${problems}`);
}
