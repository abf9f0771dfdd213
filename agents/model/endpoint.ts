import { request } from 'undici';
import type { Failure, Outcome } from '../../contracts/answer.js';
import { cancelled, failure, messageOf } from '../../contracts/errors.js';
import { sharedDispatchers } from '../../platform/outbound.js';
import { isObject, type JsonObject, jsonFlaw } from '../../util/json.js';
import { toJson, tryParseJson } from '../../util/json-text.js';
import { MASK } from '../../util/mask.js';
import { clip } from '../../util/text.js';
import { holdsLogin, httpUrl } from '../../util/urls.js';

const DEFAULT_TIMEOUT_MS = 120_000;
const MOST_REPLY_BYTES = 8 * 2 ** 20;
/** Request fields that the conversation sets, and `extraBody` may not. */
const OWN_FIELDS = ['model', 'messages', 'tools', 'stream'];

export interface ModelOptions {
  /** The base of an OpenAI-compatible API, such as `http://127.0.0.1:11434/v1`. Default: `SKILLMESH_MODEL_URL`. */
  url?: string;
  /** Default: `SKILLMESH_MODEL`. */
  name?: string;
  /** Default: `SKILLMESH_MODEL_API_KEY`. */
  apiKey?: string;
  /** More fields for each request, such as `reasoning_effort`. Default: `SKILLMESH_MODEL_EXTRA_BODY`. */
  extraBody?: JsonObject;
  /** For one reply. Default: two minutes. */
  timeoutMs?: number;
  signal?: AbortSignal;
}

export interface Endpoint extends Pick<ModelOptions, 'signal'> {
  url: URL;
  name: string;
  key: string | undefined;
  extraBody: JsonObject;
  timeoutMs: number;
}

// undici's own timeouts are off, so that only `timeoutMs` applies.
const dispatcherFor = sharedDispatchers({
  headersTimeout: 0,
  bodyTimeout: 0,
  maxResponseSize: MOST_REPLY_BYTES,
});

const unusable = (message: string) => failure('MODEL_NOT_CONFIGURED', message);

function extraBodyOf(options: ModelOptions): Outcome<JsonObject> {
  const data = options.extraBody ?? tryParseJson(process.env.SKILLMESH_MODEL_EXTRA_BODY || '{}');
  if (!isObject(data) || jsonFlaw(data)) {
    return unusable("The model's extra body (SKILLMESH_MODEL_EXTRA_BODY) must be a JSON object.");
  }

  const own = OWN_FIELDS.find((field) => data[field]);
  return own ? unusable(`The model's extra body may not set "${own}".`) : { ok: true, data };
}

/**
 * Reads the model's settings. There is no default URL, so that no request or key goes to an address
 * that the user did not give.
 */
export function endpointOf(options: ModelOptions = {}): Outcome<Endpoint> {
  const { env } = process;
  const base = (options.url ?? env.SKILLMESH_MODEL_URL)?.trim();
  const name = (options.name ?? env.SKILLMESH_MODEL)?.trim();
  const key = (options.apiKey ?? env.SKILLMESH_MODEL_API_KEY)?.trim();

  if (!base || !name) {
    return unusable(
      'Set SKILLMESH_MODEL_URL to an OpenAI-compatible API, such as http://127.0.0.1:11434/v1, and SKILLMESH_MODEL to the name of a model there. A key goes in SKILLMESH_MODEL_API_KEY.',
    );
  }

  const url = httpUrl(base);
  if (!url || holdsLogin(url)) {
    return unusable("The model's URL must start with http:// or https://, and hold no password.");
  }
  if (/[^!-~]/.test(key ?? ''))
    return unusable("The model's key holds a space or an odd character.");

  const extra = extraBodyOf(options);
  if (!extra.ok) return extra;

  url.pathname = url.pathname.replace(/(\/chat\/completions)?\/*$/, '/chat/completions');
  const { timeoutMs = DEFAULT_TIMEOUT_MS, signal } = options;
  return { ok: true, data: { url, name, key, extraBody: extra.data, timeoutMs, signal } };
}

function refusal({ key }: Endpoint, status: number, text: string, retryAfter: unknown): Failure {
  const [body] = [tryParseJson(text)].flat() as ({ error?: unknown } | undefined)[];
  const said = body?.error ? messageOf(body.error) : text.trim();
  const cause = clip(key ? said.replaceAll(key, MASK) : said, 500);

  const passing = status === 408 || status === 429 || status >= 500;
  const seconds = /^\d{1,6}$/.test(`${retryAfter}`) ? Number(retryAfter) : undefined;

  return failure(
    passing ? 'MODEL_UNAVAILABLE' : 'MODEL_FAILED',
    `The model's endpoint answered with status ${status}${cause ? `: ${cause}` : '.'}`,
    { retry_after_ms: seconds && seconds * 1000, details: { status } },
  );
}

/** Redirects are not followed, since the key would go along. */
export async function post(endpoint: Endpoint, body: object): Promise<Outcome> {
  const { url, name, key, extraBody, timeoutMs, signal } = endpoint;
  const deadline = AbortSignal.timeout(timeoutMs);

  try {
    const response = await request(url, {
      dispatcher: await dispatcherFor(url),
      method: 'POST',
      headers: {
        'content-type': 'application/json',
        ...(key && { authorization: `Bearer ${key}` }),
      },
      body: toJson({ ...extraBody, model: name, ...body }),
      signal: AbortSignal.any(signal ? [deadline, signal] : [deadline]),
    });
    const text = await response.body.text();

    return response.statusCode === 200
      ? { ok: true, data: tryParseJson(text) }
      : refusal(endpoint, response.statusCode, text, response.headers['retry-after']);
  } catch (error) {
    if (signal?.aborted) return cancelled();

    const { code } = error as { code?: string };
    if (code === 'UND_ERR_RES_EXCEEDED_MAX_SIZE') {
      return failure('MODEL_FAILED', `The model's reply is larger than ${MOST_REPLY_BYTES} bytes.`);
    }

    const cause = deadline.aborted ? `none came in ${timeoutMs} ms` : (code ?? messageOf(error));
    return failure('MODEL_UNAVAILABLE', `No reply from the model at ${url.origin}: ${cause}.`);
  }
}
