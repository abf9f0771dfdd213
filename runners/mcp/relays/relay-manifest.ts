import type { Outcome } from '../../../contracts/answer.js';
import type { Manifest } from '../../../contracts/manifest/manifest.js';
import { TOOL_ERROR } from '../../../contracts/manifest/mcp.js';
import {
  LISTING,
  type Listing,
  RELAY_TAG,
  RENAMED_TOOLS,
  RESOURCE_NOT_FOUND,
  type Relay,
  relayName,
} from '../../../contracts/manifest/relays.js';
import type { Entry } from '../file/entry.js';
import { manifestOf } from '../tool-manifest.js';
import { REQUESTS } from './requests.js';
import { needsApproval, sharedSettings } from './settings.js';

/** A relay is made like a read-only tool, so that it gets its server's rights in the same way. */
export function relayManifest(
  server: string,
  relay: Relay,
  entry: Entry,
  listing?: Listing,
): Outcome<Manifest> {
  const { description, input } = REQUESTS[relay];
  const { tags = [], tools = {}, confirm_ttl_ms } = entry.settings;
  const renamed = Object.values(tools).flatMap(({ name }) => name ?? []);
  const givesContent = relay === 'resources.read' || relay === 'prompts.get';

  const tool = {
    name: relay,
    description: description.replace('{server}', server),
    inputSchema: input,
    annotations: { readOnlyHint: true },
  };
  const settings = {
    ...sharedSettings(entry.settings),
    tags: [...tags, RELAY_TAG],
    errors: relay === 'resources.read' ? [TOOL_ERROR, RESOURCE_NOT_FOUND] : [TOOL_ERROR],
    // A condition is about a tool's input, so here every call is asked about.
    ...(givesContent &&
      needsApproval(entry.settings) && {
        confirm: true,
        ...(confirm_ttl_ms && { confirm_ttl_ms }),
      }),
    ...(renamed.length > 0 && { [RENAMED_TOOLS]: renamed }),
    ...(listing && { [LISTING]: listing }),
  };
  return manifestOf(relayName(server, relay), tool, { ...entry, settings }, () => {});
}
