// A relay is a skill that passes one kind of MCP request, other than a tool call, to a hosted server.
// Runners make them, and the gateway serves them as resources and prompts.

import { sha256 } from '../../util/json.js';

export const RELAY_TAG = 'mcp-relay';

export const OFFERINGS = ['resources', 'prompts'] as const;
/** What a server may offer besides tools. */
export type Offering = (typeof OFFERINGS)[number];

export const RELAYS = [
  'resources.list',
  'resources.templates',
  'resources.read',
  'resources.complete',
  'prompts.list',
  'prompts.get',
  'prompts.complete',
] as const;
export type Relay = (typeof RELAYS)[number];

export const RESOURCE_NOT_FOUND = 'RESOURCE_NOT_FOUND';

/** The key in a content block's `_meta` that names the server whose resource it holds or links to. */
export const SERVER_META = 'skillmesh/server';

/** The manifest field in which a relay names those of its server's tools that the operator has renamed. */
export const RENAMED_TOOLS = 'x-mcp-renamed';

/** The manifest field in which `resources.list` and `prompts.list` have their `Listing`. */
export const LISTING = 'x-mcp-listing';

/**
 * What a server last listed. It is kept in the registry, so that a gateway knows whose a URI or a
 * prompt is without asking any server, and also while that server is down.
 */
export interface Listing {
  /** The `claimOf` each URI scheme or prompt name that it uses. */
  claims: string[];
  /** Changes whenever the list does. */
  digest: string;
}

/** A digest, since whoever may describe a skill can read its manifest, whatever the policies say. */
export const claimOf = (name: string): string => sha256(name).slice(0, 16);

export const schemeOf = (uri: string): string | undefined =>
  /^[a-z][a-z\d+.-]*(?=:)/i.exec(uri)?.[0].toLowerCase();

/** `server` is the prefix of the server's skills. */
export const relayName = (server: string, relay: Relay): string => `${server}.mcp.${relay}`;

/** Undefined for an ordinary skill. */
export function relayOf({ name, tags }: { name: string; tags: readonly string[] }) {
  const relay = tags.includes(RELAY_TAG) && RELAYS.find((it) => name.endsWith(relayName('', it)));
  return relay ? { server: name.slice(0, -relayName('', relay).length), relay } : undefined;
}
