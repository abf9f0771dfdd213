// The SDK rounds long numbers, and refuses a whole result or list for one null or one odd tool.
// So the transports show it a placeholder for each result, which carries the server's own text.

import { asList, isObject, type JsonObject } from '../../../util/json.js';
import { parseJson, toJson, toMarked } from '../../../util/json-text.js';

const ORIGINAL = 'skillmesh/original';

/** Valid as the result of each request that the runner sends, in every revision. */
const PLACEHOLDER = {
  resultType: 'complete',
  content: [],
  tools: [],
  resources: [],
  resourceTemplates: [],
  contents: [],
  prompts: [],
  messages: [],
  completion: { values: [] },
  ttlMs: 0,
  cacheScope: 'private',
};

/** Some languages write a field that is absent as null. */
export const withoutNulls = (fields: JsonObject): JsonObject =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null));

const withoutAnyNulls = (text: string): JsonObject =>
  JSON.parse(text, (_key, value: unknown) => (isObject(value) ? withoutNulls(value) : value));

/** The kinds of result that the runner reads by itself. */
const RESULT_TYPES: unknown[] = ['complete', 'task'];

/** Whether the SDK must see the real result: a handshake, or a result that asks for more input. */
const isForSdk = (result: unknown) =>
  isObject(result) &&
  ('protocolVersion' in result ||
    'supportedVersions' in result ||
    !RESULT_TYPES.includes(result.resultType ?? 'complete'));

/** What the SDK is given for a text from a server. Throws if it is not JSON. */
export function incoming(text: string): unknown {
  const message: unknown = JSON.parse(text);

  if (Array.isArray(message)) return asList(parseJson(text)).map((it) => incoming(toJson(it)));
  if (!isObject(message)) return message;

  const { jsonrpc, id, result, error } = message;
  if (result === undefined || error || isForSdk(result)) return withoutAnyNulls(text);
  return { jsonrpc, id, result: { ...PLACEHOLDER, [ORIGINAL]: text } };
}

/** The result that a placeholder stands for, as the server wrote it. */
export function originalOf(placeholder: JsonObject): unknown {
  const text = placeholder[ORIGINAL];
  return typeof text === 'string' ? parseJson<JsonObject>(text).result : placeholder;
}

/** Arguments whose long numbers are marked strings. The transports unmark them as they send. */
export const outgoing = (input: unknown): JsonObject => JSON.parse(JSON.stringify(input, toMarked));
