import type { ErrorOptions } from '../../contracts/errors.js';
import { isObject, type JsonObject, jsonFlaw } from '../../util/json.js';
import { toJson } from '../../util/json-text.js';
import { clip } from '../../util/text.js';
import { type Mask, maskJson } from '../config/secrets.js';
import { jsonIn, textIn } from './content.js';
import type { Reply } from './sender.js';

const LONGEST_LINE = 300;
const LONGEST_PARTICULARS = 1000;

/** What the body of an error response says, with no secret left in it. */
export interface ErrorBody {
  /** Not masked, so it may be passed on only if the manifest declares this code. */
  code?: string;
  /** One line: the rest may be a stack trace. */
  message?: string;
  /** What a refusal says besides, such as which fields were wrong. */
  particulars?: string;
  options: ErrorOptions;
}

const firstText = (...values: unknown[]) =>
  values.find((value): value is string => typeof value === 'string' && value.trim() !== '');

const isFilled = (value: unknown) =>
  (isObject(value) || Array.isArray(value)) && Object.keys(value).length > 0;

/** An error response's body as JSON, or else as text. A web page says too little to be worth its size. */
export function errorContentOf({ body, headers }: Reply): unknown {
  if (typeof body === 'string') return undefined;

  const json = jsonIn(body);
  if (json !== undefined) return json;

  const { 'content-type': type = '' } = headers;
  const text = textIn(body, type)?.trim();
  if (!text?.startsWith('<')) return text;

  // The first line of XML is only its declaration.
  const isXml = /^(application|text)\/(problem\+)?xml/i.test(type);
  return isXml ? text.replace(/^<\?xml[^>]*>/, '').replace(/>\s+</g, '><') : undefined;
}

/** Reads `{error: {code, message}}`, `{code, message}`, `{error}`, `{detail}` or plain text. */
export function readErrorBody(given: unknown, mask: Mask): ErrorBody {
  const content = jsonFlaw(given) ? undefined : given;
  const body: JsonObject = isObject(content) ? content : {};
  const error = isObject(body.error) ? body.error : body;

  function line(text: string | undefined) {
    const [first = ''] = mask(text ?? '')
      .trim()
      .split(/\r?\n/, 1);
    return clip(first, LONGEST_LINE) || undefined;
  }

  // FastAPI's `detail` is a list of the bad fields.
  const detail = Array.isArray(body.detail) ? toJson(body.detail) : body.detail;
  const message = line(
    firstText(content, error.message, detail, body.error_description, body.error, body.title),
  );

  // APIs list the bad fields under these names. A body of an unknown shape is passed on whole.
  const listed = [error.errors, body.errors, error.details, error.message];
  const rest = (message ? listed : [content]).find(isFilled);

  return {
    code: firstText(error.code, body.error),
    message,
    particulars: rest ? clip(toJson(maskJson(rest, mask)), LONGEST_PARTICULARS) : undefined,
    options: {
      retryable: typeof error.retryable === 'boolean' ? error.retryable : undefined,
      suggestion: line(firstText(error.suggestion)),
      details: isObject(error.details) ? (maskJson(error.details, mask) as JsonObject) : undefined,
    },
  };
}
