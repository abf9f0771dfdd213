import type { Outcome } from '../../contracts/answer.js';
import { type ErrorCode, type ErrorOptions, failure } from '../../contracts/errors.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { parseJson } from '../../util/json-text.js';
import { utf8 } from '../../util/text.js';
import { fromReturned } from '../code/verdicts.js';
import type { Mask } from '../config/secrets.js';
import { needsToken } from '../credentials/as-user.js';
import { unstarted, type Verdict } from '../host.js';
import { readErrorBody } from './error-body.js';
import { MAX_RESPONSE_BYTES, type NoReply, type Reply } from './poster.js';
import { REFUSAL_PAUSE_MS, retryAfterMs } from './retry-after.js';

const CODES: Record<number, ErrorCode> = {
  400: 'INPUT_INVALID_FORMAT',
  401: 'FORBIDDEN',
  403: 'FORBIDDEN',
  408: 'EXECUTION_TIMEOUT',
  413: 'PAYLOAD_TOO_LARGE',
  422: 'INPUT_INVALID_FORMAT',
  429: 'RATE_LIMITED',
  502: 'OUTCOME_UNKNOWN',
  503: 'SKILL_UNAVAILABLE',
  504: 'EXECUTION_TIMEOUT',
};

/**
 * This status promises that nothing was done, as does 401 for a user's token. Frameworks and proxies
 * also send 408 and 503 after work has begun.
 */
const REFUSAL = 429;

const PERMANENT: ErrorOptions = {
  retryable: false,
  suggestion: 'The same call will fail again. Change it, or tell the user.',
};

/**
 * Parses a body as JSON whatever its content type, since services often get that wrong. Other text
 * is accepted only as plain text.
 */
function contentOf({ body, headers }: Reply): unknown {
  if (typeof body === 'string') return undefined;
  if (body.length === 0) return null;

  let text: string | undefined;
  try {
    text = utf8.decode(body);
    return parseJson(text);
  } catch {
    return /^text\/plain/i.test(headers['content-type'] ?? '') ? text : undefined;
  }
}

function fromSuccess(reply: Reply): Outcome {
  if (reply.body === 'cut off') {
    return failure('OUTCOME_UNKNOWN', "The connection broke during the service's answer.");
  }
  if (reply.body === 'too large') {
    return failure(
      'PAYLOAD_TOO_LARGE',
      `The service's answer is over ${MAX_RESPONSE_BYTES} bytes.`,
    );
  }

  const content = contentOf(reply);
  return content === undefined
    ? failure('OUTPUT_INVALID', "The service's answer is not JSON in UTF-8.")
    : fromReturned(content);
}

export function fromReply(reply: Reply, manifest: Manifest, mask: Mask): Verdict {
  const { status } = reply;
  const answered = `The service answered with HTTP ${status}`;

  if (status >= 200 && status < 300) return fromSuccess(reply);
  if (status < 400) {
    return failure('EXECUTION_ERROR', `${answered}, and redirects are not followed.`, {
      retryable: false,
      suggestion: "Tell the user that this skill's endpoint needs correcting.",
      details: { status },
    });
  }

  const refused = status === REFUSAL;
  const retry_after_ms = retryAfterMs(reply.headers) ?? (refused ? REFUSAL_PAUSE_MS : undefined);
  const { code, message, options } = readErrorBody(contentOf(reply), mask);
  const said = answered + (message ? `: ${message}` : '.');
  if (status === 401 && manifest.credential) return needsToken(said, { status });

  const failed =
    code && manifest.errors?.includes(code)
      ? failure(code, message ?? `${answered}.`, { ...options, retry_after_ms })
      : failure(CODES[status] ?? 'EXECUTION_ERROR', said, {
          ...(status < 500 && !CODES[status] && PERMANENT),
          retry_after_ms,
          details: { status },
        });

  return refused ? unstarted(failed) : failed;
}

export function fromNoReply({ connected, cause }: NoReply): Verdict {
  return connected
    ? failure('OUTCOME_UNKNOWN', `The connection broke before the service answered (${cause}).`)
    : unstarted(failure('SKILL_UNAVAILABLE', `The service could not be reached (${cause}).`));
}
