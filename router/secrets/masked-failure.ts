import type { Failure, MeshError } from '../../contracts/answer.js';
import { eachSchema, propertiesOf } from '../../contracts/schema/walk.js';
import type { JsonObject } from '../../util/json.js';
import { maskAround } from '../../util/mask.js';
import { reportIn, reportTextIn } from '../../workflows/report.js';
import { detailsForOnError, UNMASKED } from '../../workflows/unmasked.js';
import { omit, pick } from '../context/reads.js';
import { linkIn } from '../credentials/link-in.js';
import type { Call } from '../pipeline/call.js';
import { textsIn } from './mask.js';
import { Secrets, secretsOf } from './secrets.js';

/** The details that the mesh writes and acts on. A user's value may equal one by chance. */
const OWN_DETAILS = ['approval_id', 'job_id', 'key_id', 'run_id', 'expires_at'];
const LINK_DETAILS = ['url', 'credential'];
const ID_OR_TIME = /^([\dA-Z]{26}|[\da-f]{32,}|[\d-]{10}T[\d:.]+Z)$/;

/** Who gave an error. The router gives its refusals, a workflow's error and a kept result. */
type Source = 'skill' | 'router';

const NO_SECRETS = new Secrets({ values: [], sensitive: [] });

/**
 * The names of the skill's fields and credential, which stay unmasked unless a sensitive value equals one.
 * A caller could not mend "***: missing" just because its user prefers to be reached by "email".
 */
function declaredNamesOf({ skill }: Call): string[] {
  const { input_schema = {}, credential } = skill?.manifest ?? {};
  const names = credential ? [[credential]] : [];

  eachSchema(input_schema, (it) => names.push(Object.keys(propertiesOf(it))));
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

/**
 * The names of the details that stay unmasked. A skill may use the same names, so in its error the
 * value must be an id, a time or the link, and hold nothing sensitive.
 */
function ownDetailsOf(
  error: MeshError,
  { skill }: Call,
  { marked }: Secrets,
  source: Source,
): string[] {
  const { details = {} } = error;
  const link = linkIn(error) ? LINK_DETAILS : [];
  const ids = OWN_DETAILS.filter((it) => ID_OR_TIME.test(`${details[it]}`));

  const isClean = (name: string) => !marked || marked.json(details[name]) === details[name];
  if (source === 'skill') return [...ids, ...link].filter(isClean);

  // The router has made this link or checked it, and it must still work.
  if (!skill?.manifest.workflow) return [...link, ...ids.filter(isClean)];

  // The rest of a workflow's details come from the step that failed, as does all after a slash in `step`.
  const step = `${details.step}`.includes('/') ? [] : ['step'];
  const fates = Object.keys(reportIn({ ok: false, error }).counts);
  return [...link, ...ids, ...step, ...(fates.length > 0 ? ['counts', ...fates] : [])];
}

function maskedDetails(
  details: JsonObject,
  own: string[],
  call: Call,
  secrets: Secrets,
  names: string[],
) {
  const mask = secrets.allBut(new Set([...names, ...givenToCaller(call)]));

  const given = omit(details, [...own, UNMASKED]);
  const hidden = mask.json(given);
  const masked = { ...hidden, ...pick(details, own) };
  if (!isOfStep(call) || (hidden === given && !details[UNMASKED])) return masked;

  const unmasked = omit(detailsForOnError(details) ?? {}, own);
  return { ...masked, [UNMASKED]: secrets.marked?.json(unmasked) ?? unmasked };
}

/** The failure with `***` in place of the secrets. */
export function maskedFailure(failed: Failure, call: Call, source: Source): Failure {
  const { error } = failed;
  const { message, suggestion, details } = error;

  // A workflow with no secrets of its own may still be passing on a step's.
  const secrets = secretsOf(call) ?? (details?.[UNMASKED] ? NO_SECRETS : undefined);
  if (!secrets) return failed;

  const names = declaredNamesOf(call);
  const mask = secrets.allBut(new Set(names));
  const own = ownDetailsOf(error, call, secrets, source);
  const link = own.includes('url') ? linkIn(error) : undefined;
  const report = own.includes('counts') ? reportTextIn(failed) : undefined;

  const masked = {
    ...error,
    message: maskAround(link, message, (rest) => maskAround(report, rest, (it) => mask.text(it))),
    suggestion: mask.text(suggestion),
  };
  if (details) masked.details = maskedDetails(details, own, call, secrets, names);
  return { ok: false, error: masked };
}

/** A step's error for any reader but its workflow. */
export const withoutUnmasked = (error: MeshError): MeshError =>
  error.details ? { ...error, details: omit(error.details, [UNMASKED]) } : error;
