import {
  claimOf,
  type Listing,
  type Offering,
  schemeOf,
} from '../../../contracts/manifest/relays.js';
import { isObject, sha256 } from '../../../util/json.js';
import { toJson } from '../../../util/json-text.js';
import { type Ask, itemsIn, LISTS, type List } from './lists.js';

/**
 * What lies past these is still served, under a qualified URI or name. A survey is made each minute,
 * and each page may count towards a service's quota.
 */
const MOST_PAGES = 10;
const MOST_CLAIMS = 2000;

async function itemsOf({ method, field }: List, ask: Ask): Promise<unknown[]> {
  const pages: unknown[][] = [];
  let cursor: unknown;

  do {
    const page = await ask(method, cursor ? { cursor } : {});
    pages.push(itemsIn(page, field));
    cursor = page.nextCursor;
  } while (cursor && pages.length < MOST_PAGES);

  return pages.flat();
}

/** Lists a server's resources or prompts, and sums them up for the registry. */
export async function survey(offering: Offering, ask: Ask, last?: Listing): Promise<Listing> {
  const isPrompts = offering === 'prompts';
  // A scheme stays the server's while it lists nothing under it, since clients may hold such URIs.
  const claims = new Set(isPrompts ? [] : last?.claims);
  let digest = '';

  for (const list of isPrompts ? [LISTS.prompts] : [LISTS.resources, LISTS.templates]) {
    const items = await itemsOf(list, ask);
    digest = sha256(digest + toJson(items));

    for (const item of items) {
      const key = isObject(item) && item[list.key];
      const claimed = typeof key === 'string' && (isPrompts ? key : schemeOf(key));
      if (claimed && claims.size < MOST_CLAIMS) claims.add(claimOf(claimed));
    }
  }
  return { claims: [...claims].sort(), digest };
}
