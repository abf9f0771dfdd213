import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { tempFolder, writeFiles } from '../../support/folders.js';
import { tool } from '../../support/mcp-servers.js';
import type { Json } from '../../support/wire.js';

export const resource = (uri: string, fields: Json = {}) => ({ uri, name: 'item', ...fields });

/** An entry for `library.mjs`. `says` is the text of whatever it is asked for. */
export function library(says: string, offers: Json, fields: Json = {}) {
  const dir = tempFolder({ 'stock.json.reads': '' });
  const file = join(dir, 'stock.json');
  const tools = [tool('query', { inputSchema: { properties: { table: { type: 'string' } } } })];

  const restock = (changes: Json = {}) =>
    writeFiles(dir, { 'stock.json': JSON.stringify({ says, tools, ...offers, ...changes }) });
  restock();

  return {
    entry: {
      command: process.execPath,
      args: [join(import.meta.dirname, 'library.mjs'), file],
      ...fields,
    },
    restock,
    reads: () => readFileSync(`${file}.reads`, 'utf8'),
  };
}

export const entriesOf = (servers: Record<string, { entry: Json }>) =>
  Object.fromEntries(Object.entries(servers).map(([name, { entry }]) => [name, entry]));

/** The URIs or names in a list, through all its pages. */
export async function listed(client: Json, what: 'resources' | 'prompts'): Promise<string[]> {
  const keys: string[] = [];
  let cursor: string | undefined;

  do {
    const page = await client[what === 'prompts' ? 'listPrompts' : 'listResources']({ cursor });
    keys.push(...page[what].map((it: Json) => it.uri ?? it.name));
    cursor = page.nextCursor;
  } while (cursor);

  return keys.sort();
}

/** A resource's text, or the message of the error. */
export const read = (client: Json, uri: string): Promise<string> =>
  client.readResource({ uri }).then(
    ({ contents }: Json) => contents[0].text,
    ({ message }: Error) => message,
  );
