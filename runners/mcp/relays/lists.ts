import { failure } from '../../../contracts/errors.js';
import { isObject, type JsonObject, jsonSize } from '../../../util/json.js';
import { toJson, tryParseJson } from '../../../util/json-text.js';
import { fromReturned } from '../../code/verdicts.js';
import type { Mask } from '../../config/secrets.js';
import type { Verdict } from '../../host.js';
import { tidied } from '../content.js';

/** Half of NATS's default message. Many servers give their whole list as one page. */
const PAGE_BYTES = 512 * 1024;

/** For each list: how to ask for it, where its items are, and what identifies one. */
export const LISTS = {
  resources: { method: 'resources/list', field: 'resources', key: 'uri' },
  templates: { method: 'resources/templates/list', field: 'resourceTemplates', key: 'uriTemplate' },
  prompts: { method: 'prompts/list', field: 'prompts', key: 'name' },
} as const;
export type List = (typeof LISTS)[keyof typeof LISTS];

type Method = List['method'] | 'resources/read' | 'prompts/get' | 'completion/complete';

/** Sends one request to the server, and resolves to the result as the server wrote it. */
export type Ask = (method: Method, params: JsonObject) => Promise<JsonObject>;

export class NotMcpError extends Error {
  constructor(field: string) {
    super(`The server's result is not valid MCP: it lacks ${field}.`);
  }
}

export function itemsIn(result: JsonObject, field: string): unknown[] {
  const items = result[field];

  // Go writes an empty list as null.
  if (items !== null && !Array.isArray(items)) throw new NotMcpError(field);
  return items ?? [];
}

/** A page of the server's, by its own cursor, and how many of its items have been given already. */
type Place = [cursor: unknown, given: number];

const cursorFor = (place: Place) => Buffer.from(toJson(place)).toString('base64url');

function placeIn(cursor: unknown): Place | undefined {
  if (typeof cursor !== 'string') return [null, 0];

  const place = tryParseJson(Buffer.from(cursor, 'base64url').toString());
  const isPlace = Array.isArray(place) && Number.isInteger(place[1]) && place[1] >= 0;
  return isPlace ? [place[0], place[1]] : undefined;
}

/** A server may show its own settings in what it says of an item. */
function withoutSecrets(item: unknown, mask: Mask): unknown {
  if (!isObject(item)) return item;

  const copy = { ...item };
  for (const note of ['title', 'description']) {
    if (typeof copy[note] === 'string') copy[note] = mask(copy[note]);
  }
  if (Array.isArray(copy.arguments)) {
    copy.arguments = copy.arguments.map((it) => withoutSecrets(it, mask));
  }
  return copy;
}

/** One page of a list. It is a part of the server's page, if that would not fit in a message. */
export async function pageOf(list: List, cursor: unknown, ask: Ask, mask: Mask): Promise<Verdict> {
  const place = placeIn(cursor);
  if (!place) return failure('INPUT_INVALID_FORMAT', 'cursor: expected the last nextCursor.');

  const [own, given] = place;
  const page = await ask(list.method, own ? { cursor: own } : {});
  const rest = itemsIn(page, list.field).slice(given);

  let bytes = 0;
  const end = rest.findIndex((item, index) => {
    bytes += jsonSize(item);
    return index > 0 && bytes > PAGE_BYTES;
  });

  const items = end < 0 ? rest : rest.slice(0, end);
  const next: Place | undefined =
    end >= 0 ? [own, given + end] : page.nextCursor ? [page.nextCursor, 0] : undefined;

  return fromReturned({
    [list.field]: items.map((it) => withoutSecrets(tidied(it), mask)),
    ...(next && { nextCursor: cursorFor(next) }),
  });
}
