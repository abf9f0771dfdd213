import type { Outcome } from '../../contracts/answer.js';
import { type ErrorCode, type ErrorOptions, failure } from '../../contracts/errors.js';
import { type Endpoint, endpointOf } from '../../contracts/manifest/endpoint.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { fromReturned } from '../code/verdicts.js';
import type { Mask } from '../config/secrets.js';
import { needsToken } from '../credentials/as-user.js';
import { unstarted, type Verdict } from '../host.js';
import { READERS } from './content.js';
import { errorContentOf, readErrorBody } from './error-body.js';
import { REFUSAL_PAUSE_MS, retryAfterMs } from './retry-after.js';
import { MAX_RESPONSE_BYTES, type NoReply, type Reply } from './sender.js';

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

function fromSuccess(reply: Reply, endpoint: Endpoint, mask: Mask): Outcome {
  if (reply.body === 'cut off') {
    return failure('OUTCOME_UNKNOWN', "The connection broke during the service's answer.");
  }
  if (reply.body === 'too large') {
    return failure(
      'PAYLOAD_TOO_LARGE',
      `The service's answer is over ${MAX_RESPONSE_BYTES} bytes.`,
    );
  }

  const { status, headers } = reply;
  const { method, response_format = 'json', response_headers } = endpoint;
  const hasContent = method !== 'HEAD' && status !== 204 && status < 300;
  const body = hasContent
    ? READERS[response_format](reply.body, headers['content-type'] ?? '')
    : null;

  if (body === undefined) {
    const expected = response_format === 'json' ? 'JSON in UTF-8' : 'text';
    return failure('OUTPUT_INVALID', `The service's answer is not ${expected}.`);
  }
  if (!response_headers) return fromReturned(body);

  // A `Link` or a `Location` often repeats the query, and with it an API key.
  const wanted = Object.entries(headers)
    .filter(([name]) => asksFor(endpoint, name))
    .map(([name, value = '']) => [name, mask(value)]);
  return fromReturned({ status, headers: Object.fromEntries(wanted), body });
}

const asksFor = ({ response_headers = [] }: Endpoint, header: string) =>
  response_headers.some((name) => name.toLowerCase() === header);

/** A 3xx is a result if the caller gets the header that gives it its meaning. */
const isResult = (status: number, endpoint: Endpoint) =>
  status < 300 || (status < 400 && asksFor(endpoint, status === 304 ? 'etag' : 'location'));

export function fromReply(reply: Reply, manifest: Manifest, mask: Mask): Verdict {
  const { status } = reply;
  const endpoint = endpointOf(manifest);
  const answered = `The service answered with HTTP ${status}`;

  if (isResult(status, endpoint)) return fromSuccess(reply, endpoint, mask);
  if (status === 304) {
    const unchanged = `${answered}: nothing has changed since the version that the call named.`;
    return failure('EXECUTION_ERROR', unchanged, { ...PERMANENT, details: { status } });
  }
  if (status < 400) {
    return failure('EXECUTION_ERROR', `${answered}, and this redirect is not followed.`, {
      retryable: false,
      suggestion: "Tell the user that this skill's endpoint needs correcting.",
      details: { status },
    });
  }

  const refused = status === REFUSAL;
  const retry_after_ms = retryAfterMs(reply.headers) ?? (refused ? REFUSAL_PAUSE_MS : undefined);
  const { code, message, particulars, options } = readErrorBody(errorContentOf(reply), mask);
  // The rest of a 5xx tells a caller nothing to correct, and may show the service's insides.
  const cause = [message, status < 500 && particulars].filter(Boolean).join(' ');
  const said = answered + (cause ? `: ${cause}` : '.');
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
