import { MCP_CONTENT } from '../../../contracts/manifest/mcp.js';
import { SERVER_META } from '../../../contracts/manifest/relays.js';
import { isObject } from '../../../util/json.js';
import type { Verdict } from '../../host.js';

function blockFrom(server: string, block: unknown): unknown {
  if (!isObject(block) || (block.type !== 'resource_link' && block.type !== 'resource')) {
    return block;
  }
  return { ...block, _meta: { ...(isObject(block._meta) && block._meta), [SERVER_META]: server } };
}

function contentFrom<Holder>(server: string, holder: Holder): Holder {
  const blocks = isObject(holder) && holder[MCP_CONTENT];
  if (!Array.isArray(blocks)) return holder;

  return { ...holder, [MCP_CONTENT]: blocks.map((it) => blockFrom(server, it)) };
}

/**
 * Names the server in each link and resource of a result, over whatever the server wrote
 * there. A URI means something only to its own server, and the result may pass through a job or a
 * workflow before anyone follows it.
 */
export function withServerNamed(server: string, verdict: Verdict): Verdict {
  if (verdict.ok) return { ...verdict, data: contentFrom(server, verdict.data) };

  const { error } = verdict;
  if (!error.details) return verdict;
  return { ...verdict, error: { ...error, details: contentFrom(server, error.details) } };
}
