import type { Failure, MeshError } from '../../contracts/answer.js';
import { REMAINING } from '../../contracts/messages/effect.js';
import { eachSchema, propertiesOf } from '../../contracts/schema/walk.js';
import type { JsonObject } from '../../util/json.js';
import { detailsForOnError, UNMASKED } from '../../workflows/unmasked.js';
import { omit, pick } from '../context/reads.js';
import type { Call } from '../pipeline/call.js';
import { textsIn } from './mask.js';
import { Secrets, secretsOf } from './secrets.js';

/** The details that the mesh writes and acts on. A user's value may equal one by chance. */
const OWN_DETAILS = ['approval_id', 'job_id', 'key_id', 'run_id', 'expires_at', 'step'];
const REPORT_DETAILS = [...OWN_DETAILS, 'counts', 'undone', ...REMAINING];

const NO_SECRETS = new Secrets({ values: [], sensitive: [] });

/** A caller could not mend "***: missing" just because its user prefers to be reached by "email". */
function fieldNamesOf({ skill }: Call): string[] {
  const names: string[][] = [];

  eachSchema(skill?.manifest.input_schema ?? {}, (it) => names.push(Object.keys(propertiesOf(it))));
  return names.flat();
}

/** A step's error goes on to its `on_error`, also from the step's fallback. */
const isOfStep = ({ step, isFallback, parent }: Call): boolean =>
  step !== undefined || Boolean(isFallback && parent && isOfStep(parent));

/** The values that a calling skill has in its input. It may act on them, and its own error hides them. */
function givenToCaller({ parent, step, isFallback }: Call): string[] {
  const values = step === undefined && !isFallback && secretsOf(parent)?.values;
  return values ? textsIn(parent?.sent.value).filter((it) => values.has(it)) : [];
}

function maskedDetails(details: JsonObject, call: Call, secrets: Secrets, names: string[]) {
  const own = details.counts ? REPORT_DETAILS : OWN_DETAILS;
  const mask = secrets.allBut(new Set([...names, ...givenToCaller(call)]));

  const given = omit(details, [...own, UNMASKED]);
  const hidden = mask.json(given);
  const masked = { ...hidden, ...pick(details, own) };
  if (!isOfStep(call) || (hidden === given && !details[UNMASKED])) return masked;

  const unmasked = omit(detailsForOnError(details) ?? {}, own);
  return { ...masked, [UNMASKED]: secrets.marked?.json(unmasked) ?? unmasked };
}

/** The failure with `***` in place of the secrets. */
export function maskedFailure(failed: Failure, call: Call): Failure {
  const { error } = failed;
  const { message, suggestion, details } = error;

  // A workflow with no secrets of its own may still be passing on a step's.
  const secrets = secretsOf(call) ?? (details?.[UNMASKED] ? NO_SECRETS : undefined);
  if (!secrets) return failed;

  const names = fieldNamesOf(call);
  const mask = secrets.allBut(new Set(names));
  const masked = { ...error, message: mask.text(message), suggestion: mask.text(suggestion) };

  if (details) masked.details = maskedDetails(details, call, secrets, names);
  return { ok: false, error: masked };
}

/** A step's error for any reader but its workflow. */
export const withoutUnmasked = (error: MeshError): MeshError =>
  error.details ? { ...error, details: omit(error.details, [UNMASKED]) } : error;
