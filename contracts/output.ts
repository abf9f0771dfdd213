import type { ErrorObject } from 'ajv';
import { canonicalJson } from '../util/json.js';
import { clip } from '../util/text.js';
import type { Failure, Outcome, Warning } from './answer.js';
import { afterEffect, failure, isCatalogued } from './errors.js';
import { isImported } from './manifest/imported.js';
import type { Manifest } from './manifest/manifest.js';
import { compile, matcher } from './schema/compile.js';
import { lenient } from './schema/external.js';
import { withPatternBudget } from './schema/patterns/budget.js';
import { describeProblems, problemsFrom } from './schema/problems.js';
import { pruner } from './schema/prune.js';
import { listIn, pointerSteps, type Schema, valueAt } from './schema/walk.js';

type Errors = ErrorObject[] | null | undefined;
type Passed = { ok: true; data: unknown; mismatch?: Warning };
type Checked = Passed | Failure;

const inWords = (errors: Errors, schema: Schema) =>
  describeProblems(problemsFrom(errors, schema), 'the output');

const mismatchOf = (errors: Errors, schema: Schema): Warning => ({
  code: 'OUTPUT_MISMATCH',
  message: clip(`The output is not quite as its schema says. ${inWords(errors, schema)}`, 500),
});

const tooSlow = () =>
  failure('OUTPUT_INVALID', "The output takes too long to match against the schema's patterns.");

/**
 * Checks the output of an external service. The output is passed on whole, even if it misses its
 * schema.
 */
function externalCheck(described: Schema): (data: unknown) => Checked {
  const schema = lenient(described);
  const validate = compile(schema, { external: true });
  const isValid = withPatternBudget(validate, tooSlow);

  return (data) =>
    isValid(data) === false
      ? { ok: true, data, mismatch: mismatchOf(validate.errors, schema) }
      : { ok: true, data };
}

const KEPT_UNDECLARED: Warning = {
  code: 'OUTPUT_MISMATCH',
  message:
    'The output keeps fields that its schema does not declare, since it is invalid without them.',
};

/** The parts of the whole output that an error in the pruned one is about. */
function partsBlamedBy({ keyword, instancePath, data: pruned }: ErrorObject, whole: unknown) {
  const part = valueAt(whole, pointerSteps(instancePath));
  if (keyword !== 'uniqueItems') return [part];

  const texts = listIn(pruned).map(canonicalJson);
  const counts = new Map<string | undefined, number>();
  for (const text of texts) counts.set(text, (counts.get(text) ?? 0) + 1);

  return listIn(part).filter((_, at) => counts.get(texts[at]) !== 1);
}

/** Our own output loses the fields that its schema does not declare, and must then be valid. */
function ownCheck(schema: Schema): (data: unknown) => Checked {
  const validate = compile(schema);
  const matchesButForFormats = matcher(schema, { anyFormat: true });
  const prune = pruner(schema);

  function accepted(data: unknown): Passed | undefined {
    if (validate(data)) return { ok: true, data };

    const { errors } = validate;
    const missesFormat = errors?.some(({ keyword }) => keyword.startsWith('format'));
    return missesFormat && matchesButForFormats(schema, data)
      ? { ok: true, data, mismatch: mismatchOf(errors, schema) }
      : undefined;
  }

  return withPatternBudget((data: unknown) => {
    const checked = accepted(prune(data));
    if (checked) return checked;

    // Dropping fields may itself have caused the error, as when it makes two items of a set equal.
    // Try again with those parts left whole.
    const { errors } = validate;
    const spared = new Set(errors?.flatMap((it) => partsBlamedBy(it, data)));
    const whole = accepted(prune(data, spared)) ?? accepted(data);
    if (whole) return { ...whole, mismatch: whole.mismatch ?? KEPT_UNDECLARED };

    const message = `The skill's output breaks its contract. ${inWords(errors, schema)}`;
    return failure('OUTPUT_INVALID', message);
  }, tooSlow);
}

function undeclaredError({ error }: Failure): Failure {
  const message = `${error.message} (The code ${error.code} is not among the manifest's errors.)`;
  return failure('EXECUTION_ERROR', message, { retryable: false });
}

/**
 * Mismatches that it lets through are added to `warnings`. A dry run's output is not checked
 * against the schema.
 */
export type OutputCheck = (outcome: Outcome, warnings: Warning[], dryRun?: boolean) => Outcome;

/** Holds what a skill gave to its contract. */
export function outputCheck(manifest: Manifest): OutputCheck {
  const { output_schema: schema, errors = [], read_only, workflow } = manifest;
  const check = schema && (manifest.external_schemas ? externalCheck(schema) : ownCheck(schema));

  /**
   * For output that cannot be handed over. The skill has finished, so unless it is read-only, the
   * error tells the caller not to repeat the call.
   */
  const withheld = (failed: Failure) => (read_only ? failed : afterEffect(failed));

  return (outcome, warnings, dryRun) => {
    if (!outcome.ok) {
      // A workflow passes on the codes of its steps, and an imported skill may be a workflow.
      if (workflow || isImported(manifest)) return outcome;

      const { code } = outcome.error;
      if (code === 'OUTPUT_INVALID' && !dryRun) return withheld(outcome);
      return isCatalogued(code) || errors.includes(code) ? outcome : undeclaredError(outcome);
    }
    if (!check || dryRun) return outcome;

    const checked = check(outcome.data);
    if (!checked.ok) return withheld(checked);

    // The mesh that an imported skill comes from has checked the same schema, and has warned already.
    const { mismatch } = checked;
    if (mismatch && warnings.every((it) => it.message !== mismatch.message))
      warnings.push(mismatch);
    return { ok: true, data: checked.data };
  };
}
