import type { ContentBlock } from '@modelcontextprotocol/server';
import type { Client } from '../../../agents/client.js';
import { SERVER_META } from '../../../contracts/manifest/relays.js';
import { qualified, shownInContent } from './addresses.js';
import { type Directory, directoryOf } from './directory.js';

/** A block of a server's, with the URI under which this user's client can read it. */
export function readableBlock(
  block: ContentBlock,
  server: string,
  directory: Directory | undefined,
): ContentBlock {
  // A qualified URI is right whatever the directory would have said.
  const uriOf = (own: string) =>
    directory
      ? shownInContent(directory, { server, own }, block.type === 'resource_link')
      : qualified('resources', { server, own });

  if (block.type === 'resource_link') return { ...block, uri: uriOf(block.uri) };
  if (block.type !== 'resource') return block;
  return { ...block, resource: { ...block.resource, uri: uriOf(block.resource.uri) } };
}

/** Makes the links in a tool's result readable, by the server that the runner has named in each. */
export async function withReadableLinks<Result extends object>(
  result: Result & { content?: ContentBlock[] },
  mesh: Client,
): Promise<Result> {
  if (!result.content?.some((it) => it._meta?.[SERVER_META])) return result;

  const directory = await directoryOf(mesh);
  const content = result.content.map((block) => {
    const { _meta: { [SERVER_META]: server, ...others } = {}, ...bare } = block;
    if (typeof server !== 'string') return block;

    const own = Object.keys(others).length > 0 ? { ...bare, _meta: others } : bare;
    return readableBlock(own, server, directory.ok ? directory.data : undefined);
  });
  return { ...result, content };
}
