import type { Failure, MeshError } from './answer.js';

const final = (suggestion: string) => ({ retryable: false, suggestion });
const passing = (suggestion: string) => ({ retryable: true, suggestion });

/** Every code of the mesh. Suggestions are written for a model that must decide what to do next. */
export const ERROR_CATALOGUE = {
  REQUEST_INVALID: final('Correct the request as the message says, then send it again.'),
  PAYLOAD_TOO_LARGE: final('Send or ask for less data at a time.'),
  SKILL_NOT_FOUND: final('Use the exact name of a listed skill.'),
  SKILL_UNAVAILABLE: passing('Try again in a few seconds, or use another skill.'),
  SKILL_DISABLED: final('An operator has switched this skill off. Use another, or tell the user.'),
  INPUT_MISSING_FIELD: final('Add the missing fields. Ask the user for values you do not have.'),
  INPUT_INVALID_FORMAT: final('Correct the listed fields, then call again.'),
  INPUT_OUT_OF_RANGE: final('Choose values within the stated limits, then call again.'),
  CONTEXT_MISSING: final(
    'The application has not said who the user is. Do not supply it yourself.',
  ),
  CONTEXT_CONFLICT: final('Read the context again, and then decide what to write.'),
  WORKFLOW_FAILED: final('The workflow is faulty. Tell the user that it could not finish.'),
  OUTPUT_INVALID: final('The skill is faulty. Tell the user that it gave no usable result.'),
  EXECUTION_ERROR: passing('Try once more, then tell the user that the skill failed.'),
  SKILL_CRASHED: final('This input brings the skill down. Do not send it again. Tell the user.'),
  EXECUTION_TIMEOUT: passing('Try once more, asking for less if you can.'),
  OUTCOME_UNKNOWN: final('The call may have taken effect. Check before you repeat it.'),
  CANCELLED: final('The call was cancelled. Do not repeat it unless the user asks.'),
  CIRCUIT_OPEN: passing('This skill keeps failing and is resting. Wait, or use another.'),
  CONFIRMATION_REQUIRED: final(
    'Tell the user that a person must approve this. Once they have, repeat the same call.',
  ),
  APPROVAL_DENIED: final('A person refused this. Do not try again. Tell the user.'),
  APPROVAL_EXPIRED: final('If it is still wanted, call again without approval_id to ask anew.'),
  IDEMPOTENCY_CONFLICT: final('Use a new idempotency key for a different call.'),
  JOB_NOT_FOUND: final('Use the job_id from the answer to the call that started the job.'),
  RATE_LIMITED: passing('Wait, then try again.'),
  OVERLOADED: passing('Wait a moment, then try again.'),
  QUOTA_EXCEEDED: passing('Free room as the message says, or tell the user. Do not retry at once.'),
  STORE_FULL: passing('Tell the user that the mesh is out of storage. Do not retry at once.'),
  MODEL_NOT_CONFIGURED: final('This needs a language model. Tell the user to set one up.'),
  MODEL_UNAVAILABLE: passing('Try again in a moment.'),
  MODEL_FAILED: final('The language model gave nothing usable. Tell the user why.'),
  MANIFEST_INVALID: final('Correct the manifest as the message says.'),
  VERSION_CONFLICT: final('Give the changed skill a new version number.'),
  FORBIDDEN: final('Do not try again. Tell the user that this is not allowed.'),
  POLICY_DENIED: final('A rule forbids this call. Do not look for a way round it. Tell the user.'),
  UNAUTHENTICATED: final('Sign in, and send the request again with a valid token.'),
  AUTHORIZATION_REQUIRED: final(
    'Tell the user to connect their account as the message says. Once they have, repeat the call.',
  ),
  CANNOT_ISOLATE: passing('Send the request again without isolate.'),
  RUNNER_UNKNOWN: passing('Announce the runner and its skills again.'),
} as const;

export type ErrorCode = keyof typeof ERROR_CATALOGUE;

/** A code from the catalogue, or one that a skill declares in its manifest's `errors`. */
export type AnyErrorCode = ErrorCode | (string & {});

export type ErrorOptions = Partial<Omit<MeshError, 'code' | 'message'>>;

const SKILLS_OWN = final('Tell the user what went wrong. The same call will fail again.');

export function isCatalogued(code: string): code is ErrorCode {
  return Object.hasOwn(ERROR_CATALOGUE, code);
}

export function failure(code: AnyErrorCode, message: string, options: ErrorOptions = {}): Failure {
  const defaults = isCatalogued(code) ? ERROR_CATALOGUE[code] : SKILLS_OWN;
  const { retryable = defaults.retryable, suggestion = defaults.suggestion } = options;
  const error: MeshError = { code, message, retryable, suggestion };

  if (options.retry_after_ms !== undefined) error.retry_after_ms = options.retry_after_ms;
  if (options.details !== undefined) error.details = options.details;
  return { ok: false, error };
}

export const cancelled = () => failure('CANCELLED', 'The call was cancelled.');

/**
 * For a delayed call, when the router cannot tell whether its caller still waits. A client that is
 * still waiting sends it again.
 */
export const stalled = (details = {}) =>
  failure('OVERLOADED', 'The call was held up on its way, and was not started.', {
    retry_after_ms: 100,
    details: { stalled: true, ...details },
  });

/** Makes a failure not retryable, for a call that may have had its effect. */
export function unsafeToRepeat(failed: Failure): Failure {
  // The usual suggestion for PAYLOAD_TOO_LARGE is to ask again for less, so it is replaced too.
  if (!failed.error.retryable && failed.error.code !== 'PAYLOAD_TOO_LARGE') return failed;

  const { suggestion } = ERROR_CATALOGUE.OUTCOME_UNKNOWN;
  return { ok: false, error: { ...failed.error, retryable: false, suggestion } };
}

/** Marks a failure after which nobody knows how far the skill had got. */
export const asInterrupted = ({ error }: Failure): Failure => ({
  ok: false,
  error: { ...error, details: { ...error.details, interrupted: true } },
});

const UNHEARD = [
  'OUTCOME_UNKNOWN',
  'EXECUTION_TIMEOUT',
  'SKILL_CRASHED',
  'CANCELLED',
  'OUTPUT_INVALID',
  'PAYLOAD_TOO_LARGE',
];

/** Whether this failure of a call that has started leaves it unknown if the call had its effect. */
export const isUnheard = ({ error }: Failure): boolean =>
  UNHEARD.includes(error.code) || error.details?.interrupted === true;

const EFFECT_HAPPENED = 'The skill ran and its effect happened, so the call must not be repeated.';

/** The failure of a call that had its effect, and whose result could not be handed over. */
export function afterEffect({ error }: Failure): Failure {
  const message = error.message.startsWith(EFFECT_HAPPENED)
    ? error.message
    : `${EFFECT_HAPPENED} ${error.message}`;
  const suggestion =
    'Do not repeat the call. Tell the user that it ran, but gave no usable result.';

  return { ok: false, error: { ...error, message, retryable: false, suggestion } };
}

// A skill with its own node_modules throws another copy's class, which `instanceof` would miss.
const SKILL_ERROR = Symbol.for('skillmesh.SkillError');

/** A failure that is meant for the caller. Anything else that a skill throws is a crash. */
export class SkillError extends Error {
  override readonly name = 'SkillError';
  readonly code: AnyErrorCode;
  readonly options: ErrorOptions;

  constructor(
    code: AnyErrorCode,
    message: string,
    options: ErrorOptions & { cause?: unknown } = {},
  ) {
    super(message, 'cause' in options ? { cause: options.cause } : undefined);
    this.code = code;
    this.options = options;
    Object.defineProperty(this, SKILL_ERROR, { value: true });
  }
}

export function isSkillError(thrown: unknown): thrown is SkillError {
  return thrown instanceof Error && SKILL_ERROR in thrown;
}

/**
 * A problem with the settings or the environment that the user can fix. Its message says how, and
 * no stack is shown.
 */
export class SetupError extends Error {
  override readonly name = 'SetupError';
}

/** JavaScript can throw anything, even a value that cannot be turned into text. */
export function messageOf(thrown: unknown): string {
  if (typeof thrown === 'string') return thrown;

  try {
    const { message } = thrown as { message?: unknown };
    if (typeof message === 'string' && message) return message;
  } catch {
    // It was null, or reading it threw again.
  }
  return 'an error without a message';
}
