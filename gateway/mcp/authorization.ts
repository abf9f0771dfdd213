import {
  type InputRequiredResult,
  inputRequired,
  inputResponse,
  type ServerContext,
} from '@modelcontextprotocol/server';
import type { Answer, Failure, Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import { httpUrl } from '../../util/urls.js';
import { writeCallState } from './call-state.js';

const QUESTION = 'authorization';

const responseIn = ({ mcpReq }: ServerContext) => inputResponse(mcpReq.inputResponses, QUESTION);

/**
 * Has the client offer its user the page where they connect an account. It then repeats the call,
 * under the same `key` in case the first try had an effect. A user is asked once: if they have not
 * finished by then, the model gets the error with its URL.
 */
export function askToAuthorize(
  answer: Outcome,
  key: string | undefined,
  context: ServerContext,
): InputRequiredResult | undefined {
  if (answer.ok || answer.error.code !== 'AUTHORIZATION_REQUIRED') return undefined;

  const { details } = answer.error;
  const url = typeof details?.url === 'string' ? httpUrl(details.url)?.href : undefined;
  if (!url || responseIn(context).kind === 'elicit') return undefined;

  // Routers vouch for the link and the credential's name, but the error's message may be a skill's.
  const message = `Connect your account for ${details?.credential} to go on.`;

  return inputRequired({
    inputRequests: { [QUESTION]: inputRequired.elicitUrl({ message, url }) },
    requestState: writeCallState({ key }),
  });
}

/** The error for a repeated call whose user would not open that page. */
export function refusalToAuthorize(context: ServerContext): Failure | undefined {
  const response = responseIn(context);
  if (response.kind !== 'elicit' || response.action === 'accept') return undefined;

  return failure('AUTHORIZATION_REQUIRED', 'The user chose not to connect their account.', {
    suggestion: 'Do not repeat the call unless the user asks.',
  });
}

/**
 * If a skill had started before it needed the account, the repeat only replays its error. The link
 * in that error may be used up by now, so the model is told what happened instead.
 */
export function afterAuthorizing(answer: Answer, context: ServerContext): Answer {
  const isReplay = answer.warnings?.some(({ code }) => code === 'IDEMPOTENT_REPLAY');
  const wasAsked = responseIn(context).kind === 'elicit';
  if (answer.ok || answer.error.code !== 'AUTHORIZATION_REQUIRED' || !isReplay || !wasAsked)
    return answer;

  const message =
    'The user has been asked to connect their account. The call had started before that, so it was not run again.';
  const suggestion = 'Make the call anew, if what it did before it stopped may be done twice.';
  return { ...answer, ...failure('AUTHORIZATION_REQUIRED', message, { suggestion }) };
}
