import type { Outcome } from '../../../contracts/answer.js';
import type { Offering, Relay } from '../../../contracts/manifest/relays.js';
import { isObject } from '../../../util/json.js';
import { toJson, tryParseJson } from '../../../util/json-text.js';
import { shown } from './addresses.js';
import { type ClientRequest, callRelay, errorOf, invalidParams } from './request.js';

/** A server that takes longer is left out, so that it does not hold up the others. */
const LIST_MS = 5000;
const LEFT_OUT = 'skillmesh/left_out';

interface List<Key extends string, Item> {
  offering: Offering;
  relay: Relay;
  /** Where a page has its items. */
  field: string;
  /** The field of an item that a client asks for it by. */
  key: Key;
  isItem(item: unknown): item is Item;
}

/** The servers that have more to list, each with its own cursor. */
type Cursors = [server: string, cursor?: unknown][];

function cursorsIn(cursor: string): Cursors {
  const cursors = tryParseJson(Buffer.from(cursor, 'base64url').toString());
  if (!isObject(cursors)) throw invalidParams('The cursor is not one that this server gave.');

  return Object.entries(cursors);
}

/**
 * The next page of every server's list, as one page. It holds all the state in its cursor, so any
 * gateway can give the next.
 */
export async function listPage<Key extends string, Item extends Record<Key, string>>(
  { offering, relay, field, key, isItem }: List<Key, Item>,
  cursor: string | undefined,
  made: Outcome<ClientRequest>,
) {
  if (!made.ok) {
    if (cursor) throw errorOf(made);

    // A client may start before the mesh. It is told to list again once the mesh is there.
    const { code, message } = made.error;
    return { items: [], _meta: { [LEFT_OUT]: [{ code, message }] } };
  }

  const request = made.data;
  const { directory } = request;
  const wanted: Cursors = cursor
    ? cursorsIn(cursor)
    : directory.servers(offering).map((it) => [it]);

  const pages = await Promise.all(
    wanted
      .filter(([server]) => directory.has(server, relay))
      .map(async ([server, own]) => ({
        server,
        answer: await callRelay(request, [server, relay], { cursor: own }, LIST_MS),
      })),
  );

  // A list that broke off halfway must not pass for a whole one.
  for (const { answer } of pages) if (cursor && !answer.ok) throw errorOf(answer);

  const items = pages.flatMap(({ server, answer }) => {
    const listed = answer.ok && answer.data[field];

    // Clients refuse a whole list for one item that they cannot read.
    return (Array.isArray(listed) ? listed : [])
      .filter(isItem)
      .map((it) => ({ ...it, [key]: shown(directory, offering, { server, own: it[key] }) }));
  });

  const next = pages.flatMap(({ server, answer }) =>
    answer.ok && answer.data.nextCursor ? [[server, answer.data.nextCursor]] : [],
  );
  const leftOut = pages.flatMap(({ server, answer }) =>
    answer.ok ? [] : { server, code: answer.error.code, message: answer.error.message },
  );

  return {
    items,
    ...(next[0] && {
      nextCursor: Buffer.from(toJson(Object.fromEntries(next))).toString('base64url'),
    }),
    ...(leftOut[0] && { _meta: { [LEFT_OUT]: leftOut } }),
  };
}
